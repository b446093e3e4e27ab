// The options for encoding PNG, in the form that both engines use.
#pragma once

#include <optional>

#include "pixrush/encoding.hpp"

namespace pixrush::png {

struct Settings {
  // Throws `invalid_argument` for an option that is out of range or does not apply to PNG.
  explicit Settings(const EncodeOptions& options);

  bool operator==(const Settings&) const = default;

  // A file's depth is that of the samples' type.
  static int depth(DType dtype) { return 8 * static_cast<int>(size_of(dtype)); }
  [[nodiscard]] int precision(DType dtype) const { return bits.value_or(depth(dtype)); }
  [[nodiscard]] bool scales(DType dtype) const { return precision(dtype) < depth(dtype); }

  Effort effort;
  std::optional<int> bits;
};

// Throws if no engine can write the image as a PNG.
void check_encodable(const Image& image, const Settings& settings);

}  // namespace pixrush::png
