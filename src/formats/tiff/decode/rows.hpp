// Turns a chunk's data into rows of samples on the host.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "formats/tiff/decode/libtiff.hpp"
#include "formats/tiff/parse/region.hpp"

struct libdeflate_decompressor;

namespace pixrush::tiff {

class RowDecoder {
 public:
  explicit RowDecoder(const Page& page) : page_(&page) {}

  // Returns the chunk's rows, which last until the next call. Those that the region shows are
  // without a predictor, and their samples of whole bytes are in the host's order. Throws if the
  // data is damaged. An uncompressed chunk that is cut ends in zeros.
  const u8* decode(const Chunk& chunk);

 private:
  void inflate(Bytes data, size_t needed_bytes);
  void restore_row(std::span<u8> row);

  const Page* page_;
  std::optional<Decompressor> libtiff_;
  std::shared_ptr<libdeflate_decompressor> inflater_;
  std::vector<u8> data_;
  std::vector<u8> rows_;
  std::vector<u8> planes_;
};

}  // namespace pixrush::tiff
