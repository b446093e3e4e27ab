// What an encode asks of JPEG, in the form that both engines follow.
#pragma once

#include <vector>

#include "core/metadata.hpp"
#include "jpeg/format.hpp"
#include "pixrush/encoding.hpp"
#include "pixrush/info.hpp"

namespace pixrush::jpeg {

// The most that one segment holds after its label, and for ICC its number and the count.
constexpr size_t kMostExifBytes = 65533 - 6;
constexpr size_t kIccChunkBytes = 65533 - 14;
constexpr size_t kMostIccBytes = 255 * kIccChunkBytes;

// The samples that a file keeps: one channel for grey, three for YCbCr and four for CMYK.
struct Original {
  // From 8-bit pixels in any mode.
  Original(const ImageView& pixels, Mode mode);

  ImageView view;
  bool blue_first;
};

struct Settings {
  // Throws `invalid_argument`.
  explicit Settings(const EncodeOptions& options);

  // The first component's factors. Those of the others are 1.
  [[nodiscard]] Sampling sampling(int components) const;
  [[nodiscard]] int quantizer_slot(int component, int components) const;

  std::vector<QuantizationTable> quantizers;
  bool own_quantizers;
  std::optional<Subsampling> subsampling;
  bool optimize;
  bool progressive;
  u32 restart_interval;
};

// Throws if no engine can write this as a JPEG.
void check_encodable(const ImageView& pixels, const Metadata& metadata);

}  // namespace pixrush::jpeg
