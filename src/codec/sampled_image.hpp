// The part of a ParsedImage that is the same for every format whose decoder gives plain samples.
#pragma once

#include "codec/decoder.hpp"
#include "pixel/fill_from_samples.hpp"

namespace pixrush::codec {

// The work of decoding a photograph whose file has `bytes_per_byte` for each byte of its pixels.
Work estimated_work(const TaskSpec& task, const ImageView& pixels, double bytes_per_byte);

// A subclass reads the headers, calls set_samples(), and implements decode_samples(). This class
// does modes, types, orientation and crop.
class SampledImage : public ParsedImage {
 public:
  [[nodiscard]] const Kind& kind() const override { return *kind_; }
  [[nodiscard]] const pixel::StoredImage& stored() const final { return stored_; }
  // A subclass that has metadata, frames or levels adds them to this.
  [[nodiscard]] ImageInfo describe(const Limits& limits) const override;

  void select(const Selection& selection) final;
  void prepare(const DecodeOptions& options) override;
  [[nodiscard]] size_t pixel_weight() const override;
  [[nodiscard]] Work work(size_t file_bytes, const ImageView& pixels) const override;
  std::string decode_on_cpu(Bytes file, const pixel::Target& target, const DecodeOptions& options,
                            const Limits& limits, CancelToken& cancel) const override;

  [[nodiscard]] const pixel::SampleFormat& sample_format() const { return format_; }
  [[nodiscard]] pixel::Form form() const { return form_; }

 protected:
  explicit SampledImage(const Kind& kind) : kind_(&kind) {}

  void set_kind(const Kind& kind) { kind_ = &kind; }
  // Throws `malformed` for a size of 0, and `too_large` for sizes that an image cannot have. The
  // subclass checks the limit of pixels, with check_size().
  void set_samples(u64 width, u64 height, const pixel::SampleFormat& format, int orientation = 1);
  // Throws `too_large` if the samples take more memory than the limit of pixels allows.
  void check_size(const Limits& limits) const;
  // For narrow(): makes stored() the region that the target shows, and returns that region.
  Crop narrow_to_region(pixel::Target& target) { return pixel::narrow_to_region(stored_, target); }

  // Goes to a frame and a level, or to a palette's indices, and calls set_samples() if those
  // differ.
  virtual void choose(const Selection& selection) { ParsedImage::select(selection); }
  // Writes all samples, unscaled and interleaved, into a view of the type that
  // SampleFormat::dtype() names, whose rows may have gaps between them. Returns the warning, if
  // any.
  virtual std::string decode_samples(Bytes file, const ImageView& samples,
                                     const DecodeOptions& options, const Limits& limits,
                                     CancelToken& cancel) const = 0;

 private:
  const Kind* kind_;
  pixel::StoredImage stored_;
  pixel::SampleFormat format_;
  pixel::Form form_ = pixel::Form::samples;
};

}  // namespace pixrush::codec
