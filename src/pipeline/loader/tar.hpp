// Lists the files in a tar archive of the ustar, pax or GNU format, without reading their contents.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/bytes.hpp"
#include "core/cancel_token.hpp"

namespace pixrush::pipeline {

struct TarMember {
  std::string_view name;
  u64 offset_bytes;
  u64 bytes;
  Bytes start;  // Up to the first 512 bytes.
};

// Visits the regular files in order. A hard link is visited as a file with its target's contents.
// Throws if the archive is damaged, cut or compressed.
void for_each_tar_member(const std::string& path, CancelToken& cancel,
                         const std::function<void(const TarMember&)>& visit);

}  // namespace pixrush::pipeline
