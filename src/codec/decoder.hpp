// The interface through which the pipeline parses and decodes the files of any format.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "codec/file_reader.hpp"
#include "core/bytes.hpp"
#include "core/cancel_token.hpp"
#include "core/work.hpp"
#include "gpu/memory/layout.hpp"
#include "gpu/transfer/staging.hpp"
#include "pixel/placement.hpp"
#include "pixel/target.hpp"

namespace pixrush::codec {

// One way in which a format codes its files.
struct Kind {
  FileKind id;
  std::string_view name;  // What to_string(id) returns.
  const TaskSpec* decode_task;
  bool has_quality = false;   // Whether a quality setting decides the size of its files.
  bool wants_native = false;  // Whether users decode such files in mode `native`, as in medicine.
  bool kernels_crop = false;  // Whether the kernels take less time for a crop.
  // A sub-batch lasts as long as the serial pass through its longest file, however few files it
  // has. The sub-batches of a kind with long passes are therefore larger, by this factor.
  size_t sub_batch_scale = 1;
  bool reads_regions = false;  // Whether every engine decodes only what a crop touches.
};

// Which of a file's images a call wants, and in which form.
struct Selection {
  int frame = 0;
  int level = 0;
  Mode mode = Mode::native;
  std::optional<DType> dtype{};
};

// Throws `invalid_argument` unless the index is under `count`. `what` is "frame" or "level".
inline void check_selected(std::string_view what, int index, size_t count) {
  if (index < 0 || std::cmp_greater_equal(index, count)) {
    fail(ErrorKind::invalid_argument, "there is no ", what, " ", index, ", since the file has ",
         count, " ", what, count == 1 ? "" : "s");
  }
}

// A file whose headers have been parsed. It may point into the file's bytes.
class ParsedImage : public Polymorphic {
 public:
  [[nodiscard]] virtual const Kind& kind() const = 0;
  [[nodiscard]] virtual const pixel::StoredImage& stored() const = 0;
  [[nodiscard]] virtual ImageInfo describe(const Limits& limits) const = 0;

  // Chooses the image that stored() describes. A decode calls this once, before it plans a target.
  virtual void select(const Selection& selection) {
    check_selected("frame", selection.frame, 1);
    check_selected("level", selection.level, 1);
  }
  // Applies a decode's options, before any of the following is called. Throws if no engine can
  // decode the file with them.
  virtual void prepare(const DecodeOptions& /*options*/) {}
  // Lets the format narrow stored() to the region that the target shows. Returns the number of the
  // file's bytes that the decode needs.
  virtual size_t narrow(pixel::Target& /*target*/, size_t file_bytes) { return file_bytes; }
  // The most pixels that one byte of a valid file can hold, if the coding has such a bound.
  [[nodiscard]] virtual std::optional<u64> max_pixels_per_byte() const { return std::nullopt; }
  // The time that the pixels take on any engine, as the number of the file's bytes that take as
  // long. The engines order and group images by it.
  [[nodiscard]] virtual size_t pixel_weight() const = 0;
  // Whether the kernels may take several times as long as for most files of this kind and size.
  [[nodiscard]] virtual bool may_be_slow() const { return false; }

  // The work of decoding the file into `pixels`. The pipeline fills in the supported engines.
  [[nodiscard]] virtual Work work(size_t file_bytes, const ImageView& pixels) const = 0;

  // Fills a target in host memory, and returns the warning, if any. Missing or damaged pixel data
  // throws, or with the option `partial` becomes the warning.
  virtual std::string decode_on_cpu(Bytes file, const pixel::Target& target,
                                    const DecodeOptions& options, const Limits& limits,
                                    CancelToken& cancel) const = 0;

  // Says why a GPU engine does not take this file. The pipeline asks only about engines that the
  // Codec has.
  [[nodiscard]] virtual std::optional<Error> unsupported_reason(
      Engine /*engine*/, const pixel::Target& /*target*/) const {
    return std::nullopt;
  }
};

// A format with the options of one call. Any thread may use it.
class Decoder : public Polymorphic {
 public:
  // Parses a file that has the format's signature, or throws what is wrong with it.
  [[nodiscard]] virtual std::unique_ptr<ParsedImage> parse(Bytes file,
                                                           const Limits& limits) const = 0;
  // A format with Codec::reads_parts implements this too. The image may use `file` until narrow()
  // has returned.
  [[nodiscard]] virtual std::unique_ptr<ParsedImage> parse_parts(FileReader& /*file*/,
                                                                 const Limits& /*limits*/) const {
    return nullptr;
  }
};

// The Decoder of a format that needs none of a call's options to parse a file.
template <class Image>
class PlainDecoder final : public Decoder {
 public:
  // Implements Codec::make_decoder.
  static std::shared_ptr<const Decoder> make(const DecodeOptions& /*options*/) {
    return std::make_shared<PlainDecoder>();
  }

  [[nodiscard]] std::unique_ptr<ParsedImage> parse(Bytes file,
                                                   const Limits& limits) const override {
    return std::make_unique<Image>(file, limits);
  }
};

// One image of a GpuBatch. The image is of the class that the same Codec's Decoder makes.
using GpuInput = pixel::DecodeInput<ParsedImage>;

// The launches that decode some files of one format.
class GpuBatch : public Polymorphic {
 public:
  [[nodiscard]] virtual size_t workspace_bytes() const = 0;
  [[nodiscard]] virtual size_t status_bytes() const = 0;
  // Enqueues the kernels after the upload, and returns where they leave the images' statuses.
  virtual const void* launch(gpu::Workspace workspace, Stream stream) = 0;
  // Reads one image's status from the host's copy of them all, and returns its warning, if any.
  // Throws if the kernels' pixels may differ from the CPU engine's.
  [[nodiscard]] virtual std::string check_status(const void* statuses, size_t index) const = 0;
};

// A GpuBatch for kernels that leave one `Plan::Report` for each image. `Image` is the format's
// ParsedImage, with a member `header`.
template <class Image, class Plan, auto kCheckStatus>
class PlannedBatch : public GpuBatch {
 public:
  // Implements Codec::plan_gpu.
  static std::unique_ptr<GpuBatch> make(std::span<const GpuInput> inputs, gpu::Layout layout,
                                        int multiprocessors, gpu::Upload& upload) {
    return std::make_unique<PlannedBatch>(inputs, std::move(layout), multiprocessors, upload);
  }

  PlannedBatch(std::span<const GpuInput> inputs, gpu::Layout layout, int multiprocessors,
               gpu::Upload& upload)
      : images_(with_headers(inputs)), plan_(images_, std::move(layout), multiprocessors, upload) {}

  [[nodiscard]] size_t workspace_bytes() const override { return plan_.workspace_bytes(); }
  [[nodiscard]] size_t status_bytes() const override { return images_.size() * sizeof(Report); }
  const void* launch(gpu::Workspace workspace, Stream stream) override {
    plan_.launch(workspace, stream);
    return workspace[plan_.reports()];
  }
  [[nodiscard]] std::string check_status(const void* statuses, size_t index) const override {
    return kCheckStatus(*images_[index].header, static_cast<const Report*>(statuses)[index]);
  }

 private:
  using Report = typename Plan::Report;
  using Images = std::vector<typename Plan::Image>;

  static Images with_headers(std::span<const GpuInput> inputs) {
    Images images;
    images.reserve(inputs.size());
    for (const auto& [image, output, pinned] : inputs) {
      images.push_back({&static_cast<const Image*>(image)->header, output, pinned});
    }
    return images;
  }

  Images images_;
  Plan plan_;
};

// A whole file, and interleaved rows of its stored size on the GPU.
struct HardwareInput {
  Bytes file;
  ImageView pixels;
};

// The interface to a GPU's fixed-function decoder, which the engine `hardware` uses. One thread at
// a time may use a session, with the session's GPU current.
class HardwareSession : public Polymorphic {
 public:
  // Returns the part of a file that the hardware may be given, and sets the image's warning. The
  // driver parses the file again and writes a picture of the size that it finds, so `file` must be
  // memory that cannot change. Throws unless the file still holds just the picture of `image`.
  // Unlike the other methods, this one is thread-safe.
  virtual Bytes check(Bytes file, const ParsedImage& image, const pixel::Target& target,
                      const Limits& limits, std::string& warning) const = 0;
  // Asks the driver about a file that check() has passed.
  virtual bool takes(Bytes file) = 0;
  // Decodes to `rgb`, `bgr` or `luma`. The hardware does not wait for the stream's earlier work. If
  // one file fails, this throws for all.
  virtual void enqueue(std::span<const HardwareInput> inputs, Mode mode, Stream stream) = 0;
};

}  // namespace pixrush::codec
