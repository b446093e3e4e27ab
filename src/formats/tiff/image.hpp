// TIFF's side of the decoder interface.
#pragma once

#include "codec/sampled_image.hpp"
#include "formats/tiff/parse/document.hpp"
#include "formats/tiff/parse/region.hpp"

namespace pixrush::tiff {

class TiffImage final : public codec::SampledImage {
 public:
  TiffImage(Bytes file, const Limits& limits);
  TiffImage(codec::FileReader& file, std::shared_ptr<Document> document, const Limits& limits);

  [[nodiscard]] ImageInfo describe(const Limits& limits) const override;
  void prepare(const DecodeOptions& options) override;
  size_t narrow(pixel::Target& target, size_t file_bytes) override;
  [[nodiscard]] size_t pixel_weight() const override;
  [[nodiscard]] Work work(size_t file_bytes, const ImageView& pixels) const override;
  [[nodiscard]] std::optional<Error> unsupported_reason(Engine engine,
                                                        const pixel::Target& target) const override;

  [[nodiscard]] std::string_view warning() const {
    return lacks_pages_ ? "the directory of a later page is missing or damaged" : "";
  }
  [[nodiscard]] const Page& page() const { return *page_; }
  // The chunks are known once narrow() has run.
  [[nodiscard]] std::span<const Chunk> chunks() const { return region_.chunks; }
  // Whether the stored samples are indices, and the image is their colours.
  [[nodiscard]] bool expands_palette() const { return expands_palette_; }
  [[nodiscard]] bool inverts_inks() const { return stored().mode == Mode::cmyk; }

 private:
  void choose(const codec::Selection& selection) override;
  std::string decode_samples(Bytes file, const ImageView& samples, const DecodeOptions& options,
                             const Limits& limits, CancelToken& cancel) const override;

  MemoryReader memory_{Bytes()};
  codec::FileReader* file_;  // This is null once narrow() has run.
  std::shared_ptr<Document> document_;
  Parser parser_;
  Limits limits_;
  int frame_ = 0;
  std::shared_ptr<const Page> page_;
  bool expands_palette_ = false;
  bool lacks_pages_ = false;
  bool is_partial_ = false;
  Region region_;
  Bytes whole_file_;  // Only libtiff's RGBA interface needs this.
};

}  // namespace pixrush::tiff
