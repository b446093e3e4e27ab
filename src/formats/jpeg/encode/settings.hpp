// The image and the JPEG options of an encode, in the form that both engines use.
#pragma once

#include <vector>

#include "core/exif.hpp"
#include "formats/jpeg/format.hpp"
#include "pixel/placement.hpp"
#include "pixrush/encoding.hpp"
#include "pixrush/image.hpp"
#include "pixrush/info.hpp"

namespace pixrush::jpeg {

constexpr int kDefaultQuality = 75;  // The default of libjpeg-turbo and Pillow.

// The samples of an image that its file keeps.
struct SourceImage {
  // `pixels` is the image's view, or a copy of it. Only a lossless file keeps alpha.
  SourceImage(const ImageView& pixels, const Image& image, bool lossless);
  // Describes 8-bit pixels that are not planar, for a lossy file.
  SourceImage(const ImageView& pixels, Mode pixel_mode)
      : SourceImage(pixels, Image({.view = pixels, .mode = pixel_mode, .warning = {}}, nullptr),
                    false) {}

  [[nodiscard]] bool is_subsampled() const { return geometry.components > 0; }
  // Returns the view of one component.
  [[nodiscard]] ImageView plane(int component) const;

  // The view has a channel for each component. For a subsampled image it is the buffer of planes.
  ImageView view;
  int width;
  int height;
  int components;
  int bits;
  Mode mode;
  ColorSpace space;  // The samples' colour space. A lossy file turns RGB into YCbCr.
  bool blue_first;   // This is never set for a lossless file.
  PlaneGeometry geometry{};
  // The pixels as they were given if they have alpha that the file drops, and otherwise empty.
  ImageView with_alpha{};
};

struct Settings {
  // Throws `invalid_argument`.
  explicit Settings(const EncodeOptions& options);

  bool operator==(const Settings&) const = default;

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

// Appends the segments before the scan of a baseline or lossless file. Returns the offset among
// them at which the caller inserts any optimised Huffman tables.
size_t write_header(const SourceImage& source, const Settings& settings, const Metadata& metadata,
                    std::vector<u8>& out);

}  // namespace pixrush::jpeg
