// The JPEG options of an encode, in the form that both engines use.
#pragma once

#include <vector>

#include "core/exif.hpp"
#include "formats/jpeg/encode/source_image.hpp"
#include "pixel/placement.hpp"
#include "pixrush/encoding.hpp"
#include "pixrush/info.hpp"

namespace pixrush::jpeg {

struct Settings {
  // Throws `invalid_argument`.
  explicit Settings(const EncodeOptions& options);

  [[nodiscard]] bool is_lossless() const { return predictor != 0; }
  [[nodiscard]] SourceImage source_image(const ImageView& pixels, const Image& image) const {
    return {pixels, image, is_lossless()};
  }
  // Returns the colour space of the file's components.
  [[nodiscard]] ColorSpace space(const SourceImage& source) const;
  // Without chroma tables, all components share their Huffman tables.
  [[nodiscard]] bool has_chroma_tables(const SourceImage& source) const {
    return source.components == 3 && !is_lossless();
  }
  // Returns the colour on which alpha is composited. For a grey image R, G and B are equal.
  [[nodiscard]] pixel::Background background_for(const SourceImage& source) const;
  [[nodiscard]] int precision(const SourceImage& source) const;
  [[nodiscard]] Sampling sampling(const SourceImage& source, int component) const;
  [[nodiscard]] int quantizer_slot(int component, int components) const;

  std::vector<QuantizationTable> quantizers;
  bool has_custom_quantizers;
  std::optional<Subsampling> subsampling;
  bool optimize;
  bool progressive;
  u32 restart_interval;
  int predictor;  // The predictor is 0 for a lossy file.
  std::optional<int> bits;
  std::optional<Color> background;
};

// Throws if no engine can write the image as a JPEG.
void check_encodable(const SourceImage& source, const Settings& settings, const Metadata& metadata);

}  // namespace pixrush::jpeg
