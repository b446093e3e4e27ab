// Decoded pixels as a source of a load.
#pragma once

#include "pipeline/decode/item.hpp"

namespace pixrush::pipeline {

// Stands in for a parsed file, so that the CPU engine converts the pixels as it converts a file's.
// Pixels that need no conversion and are where the load resizes them are not copied at all.
class PixelSource final : public codec::ParsedImage {
 public:
  // Throws if a load cannot take the image. The arguments must outlive this object.
  PixelSource(const Image& image, gpu::Resources& resources, const Limits& limits);

  // Returns the region that a target shows, if it has the target's samples and is on that side.
  [[nodiscard]] std::optional<ImageView> in_place_of(const pixel::Target& target,
                                                     bool on_gpu) const;

  [[nodiscard]] const codec::Kind& kind() const override;
  [[nodiscard]] const pixel::StoredImage& stored() const override { return stored_; }
  [[nodiscard]] ImageInfo describe(const Limits& /*limits*/) const override {
    return pixel::describe(stored_);
  }
  [[nodiscard]] size_t pixel_weight() const override { return view_.packed_bytes(); }
  [[nodiscard]] Work work(size_t /*file_bytes*/, const ImageView& /*pixels*/) const override {
    return {&kTransferTask};
  }
  std::string decode_on_cpu(Bytes file, const pixel::Target& target, const DecodeOptions& options,
                            const Limits& limits, CancelToken& cancel) const override;

 private:
  const Image* image_;
  gpu::Resources* resources_;
  ImageView view_;  // The channels of a BGR image are reversed here.
  MemoryKind memory_;
  pixel::StoredImage stored_;
};

}  // namespace pixrush::pipeline
