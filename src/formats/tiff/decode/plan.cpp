// The host side of the CUDA engine's TIFF decoder. Chunks that are files of another format go to
// that format's own GpuBatch, which shares the workspace and the upload.
#include "formats/tiff/decode/plan.hpp"

#include <algorithm>

#include "deflate/plan.hpp"
#include "formats/tiff/codec.hpp"

namespace pixrush::tiff {
namespace {

constexpr size_t kVectorBytes = 16;

// Whether the embedded files' own decoder can write their parts of the target.
bool decodes_into_target(const TiffImage& image) {
  const Page& page = image.page();
  const pixel::SampleFormat& format = page.format;
  return page.embedded.codec != nullptr && page.planes == 1 && format.is_picture() &&
         page.palette.empty() && (format.mode == Mode::gray || format.mode == Mode::rgb) &&
         std::ranges::all_of(image.chunks(), [&](const Chunk& chunk) {
           return chunk.embedded && chunk.embedded->stored().bits == format.bits;
         });
}

// Returns the part of the output that shows a chunk, with the chunk as its stored image.
pixel::Output part_for(const Chunk& chunk, pixel::Output output) {
  pixel::Placement& placement = output.target.placement;
  // The steps are unit vectors at right angles, so projecting onto them inverts the placement.
  const auto output_of = [&](int x, int y) {
    const pixel::Point from{x - placement.origin.x, y - placement.origin.y};
    return pixel::Point{from.x * placement.across.x + from.y * placement.across.y,
                        from.x * placement.down.x + from.y * placement.down.y};
  };
  const auto [left, top, right, bottom] = chunk.shown;
  const pixel::Point a = output_of(chunk.at.x, chunk.at.y);
  const pixel::Point b = output_of(chunk.at.x + right - left - 1, chunk.at.y + bottom - top - 1);
  const pixel::Point first{std::min(a.x, b.x), std::min(a.y, b.y)};
  const pixel::Point source = placement.source_of(first.x, first.y);
  placement.origin = {source.x - chunk.at.x + left, source.y - chunk.at.y + top};
  ImageView& view = output.target.view;
  view.width = std::abs(a.x - b.x) + 1;
  view.height = std::abs(a.y - b.y) + 1;
  const std::ptrdiff_t offset = first.y * view.pitch_bytes + first.x * view.pixel_stride_bytes;
  view.data = view.data != nullptr ? static_cast<u8*>(view.data) + offset : nullptr;
  output.staged.bytes += offset;
  return output;
}

// The embedded files of one format.
struct EmbeddedBatch {
  const codec::Codec* codec;
  std::vector<codec::GpuInput> inputs{};
  std::unique_ptr<codec::GpuBatch> batch{};
  size_t status_offset = 0;
};

class CudaPlan final : public codec::GpuBatch {
 public:
  CudaPlan(std::span<const codec::GpuInput> inputs, gpu::Layout layout, int multiprocessors,
           gpu::Upload& upload)
      : layout_(std::move(layout)) {
    for (const codec::GpuInput& input : inputs) {
      add_image(input);
    }
    // What is uploaded lies close together, so that the staged data goes in few copies.
    size_t end = layout_.bytes();
    if (!chunks_.empty()) {
      place_data(upload, end);
      if (!tasks_.streams.empty()) {
        reserve_up_to(end);
        plan_inflating();
        end = layout_.bytes();
      }
      place_tables(upload, end);
    }
    if (!embedded_.empty()) {
      reserve_up_to(end);
    }
    for (EmbeddedBatch& embedded : embedded_) {
      embedded.batch = embedded.codec->plan_gpu(embedded.inputs, layout_, multiprocessors, upload);
      reserve_up_to(embedded.batch->workspace_bytes());
      // An upload would overwrite a smaller gap, which may hold a guard.
      end = layout_.bytes() + gpu::Layout::kAlignment;
    }
    place_statuses(upload, end);
    reserve_up_to(end);
  }

  [[nodiscard]] size_t workspace_bytes() const override { return layout_.bytes(); }
  [[nodiscard]] size_t status_bytes() const override { return status_bytes_; }

  const void* launch(gpu::Workspace workspace, Stream stream) override {
    job_.workspace = workspace;
    layout_.guard(workspace);
    u8* statuses = workspace.base + job_.statuses.bytes;
    for (const EmbeddedBatch& embedded : embedded_) {
      const void* own = embedded.batch->launch(workspace, stream);
      if (has_only_embedded_statuses()) {
        return own;
      }
      gpu::driver::copy_one(
          {statuses + embedded.status_offset, own, embedded.batch->status_bytes()}, stream);
    }
    if (inflate_) {
      inflate_->clear(workspace, stream);
      pad_streams(job_, stream);
      inflate_->launch(stream);
    }
    decode_lzw(job_, stream);
    decode_packbits(job_, stream);
    place_rows(job_, stream);
    compose(job_, stream);
    return statuses;
  }

  [[nodiscard]] std::string check_status(const void* statuses, size_t index) const override {
    if (!has_only_embedded_statuses()) {
      tiff::check_status(static_cast<const Status*>(statuses)[index]);
    }
    const auto [image, batch, first_input] = images_[index];
    std::string warning;
    for (size_t input = first_input; const Chunk& chunk : image->chunks()) {
      if (!chunk.embedded) {
        continue;
      }
      const EmbeddedBatch& embedded = embedded_[batch];
      const void* own = static_cast<const u8*>(statuses) + embedded.status_offset;
      if (const auto error =
              failure_of([&] { warn(warning, embedded.batch->check_status(own, input++)); })) {
        throw error_in(image->page(), chunk, *error);
      }
    }
    warn(warning, image->warning());
    return warning;
  }

 private:
  struct Image {
    const TiffImage* image;
    size_t batch = 0;  // Where its embedded files are, if it has any.
    size_t first_input = 0;
  };

  struct Data {
    size_t chunk;
    Bytes bytes;
    bool pinned;
    Scheme scheme;
  };

  [[nodiscard]] bool has_only_embedded_statuses() const {
    return chunks_.empty() && embedded_.size() == 1;
  }

  void reserve_up_to(size_t end) { layout_.reserve<u8>(end - layout_.bytes()); }

  void add_image(const codec::GpuInput& input) {
    const auto& image = static_cast<const TiffImage&>(*input.header);
    Image& added = images_.emplace_back(&image);
    frames_.emplace_back();
    const codec::Codec* codec = image.page().embedded.codec;
    if (std::ranges::any_of(image.chunks(),
                            [](const Chunk& chunk) { return chunk.embedded != nullptr; })) {
      added.batch = std::ranges::find(embedded_, codec, &EmbeddedBatch::codec) - embedded_.begin();
      if (added.batch == embedded_.size()) {
        embedded_.push_back({codec});
      }
      added.first_input = embedded_[added.batch].inputs.size();
    }
    if (decodes_into_target(image)) {
      for (const Chunk& chunk : image.chunks()) {
        embedded_[added.batch].inputs.push_back(
            {chunk.embedded.get(), part_for(chunk, input.output), input.pinned});
      }
      return;
    }
    describe_frame(image, input.output);
    for (const Chunk& chunk : image.chunks()) {
      add_chunk(image.page(), chunk, input.pinned);
    }
  }

  void describe_frame(const TiffImage& image, const pixel::Output& output) {
    const Page& page = image.page();
    const size_t region_sample_bytes = size_of(page.format.dtype());
    Frame& frame = frames_.back();
    frame.chunk_samples = page.chunk_samples;
    frame.sample_bytes =
        page.embedded.codec != nullptr ? region_sample_bytes : page.format.bits / 8;
    if (frame.sample_bytes < region_sample_bytes) {
      frame.widening = frame.sample_bytes == 1 ? Widening::signed_byte : Widening::half;
    }
    frame.predictor = page.predictor;
    frame.swaps_bytes = page.is_big_endian && page.embedded.codec == nullptr;
    frame.pixel_stride_bytes = page.format.channels() * region_sample_bytes;
    if (shows_samples(image, output.target)) {
      frame.output = static_cast<u8*>(output.target.view.data);
      frame.region = output.staged;
      frame.pitch_bytes = output.target.view.pitch_bytes;
      return;
    }
    frame.pitch_bytes =
        round_up(size_t{frame.pixel_stride_bytes} * image.stored().width, kVectorBytes);
    frame.region = layout_.reserve<u8>(frame.pitch_bytes * image.stored().height);
    frame.has_palette = image.expands_palette();
    frame.inverts_inks = image.inverts_inks();
    frame.format = image.sample_format();
    if (image.form() == pixel::Form::samples) {
      frame.format = {.mode = frame.format.mode, .bits = frame.format.bits};
    }
    frame.composed = output;
    gpu::add_tasks(tasks_.strips, frames_.size() - 1, pixel::strips_of(output.target));
  }

  void add_chunk(const Page& page, const Chunk& chunk, bool pinned) {
    const size_t item = chunks_.size();
    const Frame& frame = frames_.back();
    ChunkJob& job = chunks_.emplace_back();
    job.frame = frames_.size() - 1;
    job.stream = ChunkJob::kNoStream;
    job.width = chunk.shown.right - chunk.shown.left;
    job.height = chunk.shown.bottom - chunk.shown.top;
    job.region_bytes_before = chunk.at.y * frame.pitch_bytes +
                              chunk.at.x * size_t{frame.pixel_stride_bytes} +
                              chunk.plane * size_of(page.format.dtype());
    gpu::add_tasks(tasks_.row_groups, item, divide_up(job.height, kRowsPerBlock));
    if (chunk.is_sparse()) {
      return;
    }
    if (chunk.embedded) {
      const pixel::Target target = samples_target(page, chunk);
      job.row_bytes = target.view.row_bytes();
      job.rows = layout_.reserve<u8>(round_up(target.view.packed_bytes(), kVectorBytes));
      embedded_[images_.back().batch].inputs.push_back(
          {chunk.embedded.get(), {target, job.rows}, pinned});
      return;
    }
    job.left = chunk.shown.left;
    job.top = chunk.shown.top;
    job.row_bytes = page.row_bytes();
    job.decoded_bytes = chunk.rows * job.row_bytes;
    job.data_bytes = chunk.data.size();
    data_.push_back({item, chunk.data, pinned, page.scheme});
    if (page.scheme == Scheme::lzw || page.scheme == Scheme::packbits) {
      job.rows = layout_.reserve<u8>(round_up(job.decoded_bytes, kVectorBytes));
    }
    gpu::add_tasks(tasks_.packbits, item, page.scheme == Scheme::packbits ? 1 : 0);
    gpu::add_tasks(tasks_.streams, item, page.scheme == Scheme::deflate ? 1 : 0);
    if (page.scheme == Scheme::lzw) {
      // The last span takes the remainder, so that the usual strips of 64 KB have only one.
      job.spans = std::max(job.data_bytes / kSpanBytes, 1U);
      job.first_span = tasks_.spans.size();
      gpu::add_tasks(tasks_.long_lzw, item, job.spans > 1 ? 1 : 0);
      gpu::add_tasks(tasks_.early_spans, item, job.spans - 1);
      gpu::add_tasks(tasks_.spans, item, job.spans);
    }
  }

  void place_data(gpu::Upload& upload, size_t& end) {
    static_assert(kDataPaddingBytes <= flate::kStreamPaddingBytes);
    for (const auto& [chunk, bytes, pinned, scheme] : data_) {
      chunks_[chunk].data = {end};
      chunks_[chunk].rows = scheme == Scheme::none ? chunks_[chunk].data : chunks_[chunk].rows;
      upload.add({end}, bytes, pinned);
      end += round_up(bytes.size() + flate::kStreamPaddingBytes, kVectorBytes);
    }
  }

  void plan_inflating() {
    std::vector<flate::Input> streams;
    streams.reserve(tasks_.streams.size());
    for (const gpu::Task task : tasks_.streams) {
      const ChunkJob& chunk = chunks_[task.item];
      streams.push_back({chunk.data, chunk.data_bytes, chunk.decoded_bytes});
    }
    flate::InflatePlan& inflate = inflate_.emplace(streams, layout_);
    inflate.reserve_zeroed(layout_, 0);
    job_.stream_reports = inflate.reports();
    for (u32 stream = 0; stream < streams.size(); ++stream) {
      ChunkJob& chunk = chunks_[tasks_.streams[stream].item];
      chunk.stream = stream;
      chunk.rows = inflate.info(stream).inflated;
    }
  }

  void place_tables(gpu::Upload& upload, size_t& end) {
    for (size_t i = 0; i < frames_.size(); ++i) {
      if (frames_[i].has_palette) {
        frames_[i].palette = upload.append(end, images_[i].image->page().palette);
      }
    }
    span_records_.resize(tasks_.spans.size());
    job_.span_records = upload.append(end, span_records_);
    job_.chunks = upload.append(end, chunks_);
    job_.frames = upload.append(end, frames_);
    job_.streams = upload.append_tasks(end, tasks_.streams);
    job_.long_lzw = upload.append_tasks(end, tasks_.long_lzw);
    job_.early_spans = upload.append_tasks(end, tasks_.early_spans);
    job_.spans = upload.append_tasks(end, tasks_.spans);
    job_.packbits = upload.append_tasks(end, tasks_.packbits);
    job_.row_groups = upload.append_tasks(end, tasks_.row_groups);
    job_.strips = upload.append_tasks(end, tasks_.strips);
    if (inflate_) {
      inflate_->append_to(upload, end);
    }
  }

  // The embedded formats' statuses follow the images' own, so that all come back in one copy.
  void place_statuses(gpu::Upload& upload, size_t& end) {
    if (has_only_embedded_statuses()) {
      status_bytes_ = embedded_.front().batch->status_bytes();
      return;
    }
    statuses_.resize(images_.size());
    status_bytes_ = statuses_.size() * sizeof(Status);
    for (EmbeddedBatch& embedded : embedded_) {
      embedded.status_offset = round_up(status_bytes_, kVectorBytes);
      status_bytes_ = embedded.status_offset + embedded.batch->status_bytes();
    }
    end = round_up(end, kVectorBytes);
    job_.statuses = upload.append(end, statuses_);
    end = job_.statuses.bytes + status_bytes_;
  }

  gpu::Layout layout_;
  Job job_{};
  std::vector<Image> images_;
  std::vector<Frame> frames_;
  std::vector<ChunkJob> chunks_;
  std::vector<Data> data_;
  std::vector<Span> span_records_;  // These and the statuses are all zeros.
  std::vector<Status> statuses_;
  TaskLists<std::vector<gpu::Task>> tasks_;
  std::optional<flate::InflatePlan> inflate_;
  std::vector<EmbeddedBatch> embedded_;
  size_t status_bytes_ = 0;
};

}  // namespace

std::unique_ptr<codec::GpuBatch> plan_gpu(std::span<const codec::GpuInput> inputs,
                                          gpu::Layout layout, int multiprocessors,
                                          gpu::Upload& upload) {
  return std::make_unique<CudaPlan>(inputs, std::move(layout), multiprocessors, upload);
}

}  // namespace pixrush::tiff
