// The option `partial`, for decoders that stop at the first damage.
#pragma once

#include <cstring>
#include <string>

#include "core/fail.hpp"
#include "core/views.hpp"

namespace pixrush::codec {

// Sets all samples of a view with interleaved rows to zero.
inline void clear_samples(const ImageView& view) {
  for (int y = 0; y < view.height; ++y) {
    std::memset(moved_by(view, y * view.pitch_bytes).data, 0, view.row_bytes());
  }
}

// Runs `decode`, and returns the warning, if any. With `partial`, an error for missing or damaged
// data becomes that warning, so the caller must leave no sample unwritten in that case.
template <class Decode>
std::string damage_as_warning(bool partial, const Decode& decode) {
  try {
    decode();
    return "";
  } catch (const Error& error) {
    if (!partial ||
        (error.kind() != ErrorKind::truncated && error.kind() != ErrorKind::malformed)) {
      throw;
    }
    return std::string(error.cause());
  }
}

}  // namespace pixrush::codec
