// What an encode asks of JPEG, in the form that both engines follow.
#pragma once

#include <vector>

#include "core/metadata.hpp"
#include "formats/jpeg/encode/original.hpp"
#include "pixel/placement.hpp"
#include "pixrush/encoding.hpp"
#include "pixrush/info.hpp"

namespace pixrush::jpeg {

struct Settings {
  // Throws `invalid_argument`.
  explicit Settings(const EncodeOptions& options);

  [[nodiscard]] bool is_lossless() const { return predictor != 0; }
  [[nodiscard]] Original original(const ImageView& pixels, const Image& image) const {
    return {pixels, image, is_lossless()};
  }
  // What a file's components hold.
  [[nodiscard]] ColorSpace space(const Original& original) const;
  // Otherwise all components share their Huffman tables.
  [[nodiscard]] bool has_chroma_tables(const Original& original) const {
    return original.components == 3 && !is_lossless();
  }
  // What its alpha is laid on, as red, green and blue. For a grey image they are equal.
  [[nodiscard]] pixel::Background background_for(const Original& original) const;
  [[nodiscard]] int precision(const Original& original) const;
  [[nodiscard]] Sampling sampling(const Original& original, int component) const;
  [[nodiscard]] int quantizer_slot(int component, int components) const;

  std::vector<QuantizationTable> quantizers;
  bool own_quantizers;
  std::optional<Subsampling> subsampling;
  bool optimize;
  bool progressive;
  u32 restart_interval;
  int predictor;  // 0 for a lossy file.
  std::optional<int> bits;
  std::optional<Color> background;
};

// Throws if no engine can write this as a JPEG.
void check_encodable(const Original& original, const Settings& settings, const Metadata& metadata);

}  // namespace pixrush::jpeg
