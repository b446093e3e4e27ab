#include "formats/png/encode/plan.hpp"

#include <utility>

#include "core/fail.hpp"
#include "core/views.hpp"

namespace pixrush::png::encoder {
namespace {

u64 stream_bytes_of(const ImageView& shape) { return shape.packed_bytes() + shape.height; }

ImageView in_file_order(ImageView view, Mode mode) {
  if (mode == Mode::bgr) {
    view.data = static_cast<u8*>(view.data) + 2 * view.channel_stride_bytes;
    view.channel_stride_bytes = -view.channel_stride_bytes;
  }
  return view;
}

}  // namespace

std::optional<Error> cuda_unsupported_reason(const ImageView& shape, const Settings& settings) {
  // Positions in the stream have 32 bits, and anything larger would outgrow the largest workspace.
  constexpr u64 kMaxStreamBytes = u64{1} << 31;
  if (settings.effort == Effort::small) {
    return Error(ErrorKind::unsupported, "the cuda engine does not write PNG with effort small");
  }
  if (stream_bytes_of(shape) >= kMaxStreamBytes) {
    return Error(ErrorKind::too_large,
                 concat("the cuda engine writes PNG of fewer than ", kMaxStreamBytes, " bytes"));
  }
  return std::nullopt;
}

// No block is larger than with the fixed codes, which take up to 9 bits a byte.
codec::OutputCapacity capacity_for(const ImageView& shape, const Metadata& metadata) {
  // A tile's share of the block headers, and of the chunks' headers and CRCs.
  constexpr u64 kMaxBytesBesideTile = 8;
  constexpr u64 kMaxBytesBesideStream = 64;
  const u64 bytes = stream_bytes_of(shape);
  const u64 tiles = divide_up(bytes, kTileBytes);
  const u64 scratch_bytes = shape.height + tiles * (sizeof(Tile) + sizeof(TileSummary)) +
                            divide_up(tiles, kBlockTiles) * sizeof(BlockCodes);
  const u64 file_bytes = max_header_bytes(metadata) + divide_up(9 * bytes, 8) +
                         tiles * kMaxBytesBesideTile + kMaxBytesBesideStream;
  return {scratch_bytes / sizeof(u32), round_up(file_bytes, kDataAlignment)};
}

CudaPlan::CudaPlan(std::span<const Input> inputs, const Settings& settings, gpu::Upload& upload)
    : headers_(settings), locations_(inputs.size()) {
  size_t file_bytes = 0;
  for (const Input& input : inputs) {
    file_bytes += input.capacity.file_bytes;
  }
  job_.files = layout_.reserve<u8>(file_bytes);
  reports_ = layout_.reserve<codec::FileReport>(inputs.size());
  job_.frame_count = inputs.size();
  frames_.reserve(inputs.size());
  Offset<u8> capacity = job_.files;
  for (const Input& input : inputs) {
    add_frame(input, settings, capacity);
    capacity.bytes += input.capacity.file_bytes;
  }
  place_inputs(inputs, upload);
}

void CudaPlan::add_frame(const Input& input, const Settings& settings, Offset<u8> packing_buffer) {
  const ImageView view = in_file_order(input.view, input.image->mode());
  Frame& frame = frames_.emplace_back();
  frame.samples = {.data = static_cast<const u8*>(view.data),
                   .staged = {},
                   .pitch_bytes = view.pitch_bytes,
                   .pixel_stride_bytes = view.pixel_stride_bytes,
                   .channel_stride_bytes = view.channel_stride_bytes};
  frame.is_packed_first = settings.scales(view.dtype) || !has_interleaved_rows(view);
  job_.packs_any = job_.packs_any || frame.is_packed_first;
  frame.rows = {nullptr, packing_buffer, static_cast<std::ptrdiff_t>(view.row_bytes()), 0, 0};
  frame.scaler = Scaler(settings.precision(view.dtype), Settings::depth(view.dtype));
  frame.width = view.width;
  frame.height = view.height;
  frame.sample_bytes = size_of(view.dtype);
  frame.pixel_bytes = view.pixel_bytes();
  frame.row_bytes = view.row_bytes();
  frame.stream_pitch_reciprocal = 0xFFFFFFFF / (frame.row_bytes + 1);
  frame.stream_bytes = stream_bytes_of(view);
  frame.tile_count = divide_up(frame.stream_bytes, kTileBytes);
  frame.block_count = divide_up(frame.tile_count, kBlockTiles);
  frame.filters = layout_.reserve<Filter>(frame.height);
  frame.tiles = layout_.reserve<Tile>(frame.tile_count);
  frame.summaries = layout_.reserve<TileSummary>(frame.tile_count);
  frame.blocks = layout_.reserve<BlockCodes>(frame.block_count);
  gpu::add_tasks(tasks_, frames_.size() - 1, frame.block_count);

  frame.header = {headers_.bytes().size()};
  headers_.add(view, input.metadata);
  frame.header_bytes = headers_.bytes().size() - frame.header.bytes;
}

// Everything that is uploaded is contiguous, so that the staged data goes in one copy.
void CudaPlan::place_inputs(std::span<const Input> inputs, gpu::Upload& upload) {
  size_t end = layout_.bytes();
  job_.allocated_bytes = upload.append(end, &allocated_bytes_, 1);
  job_.frames = upload.append(end, frames_);
  job_.locations = upload.append(end, locations_);
  job_.tasks = upload.append_tasks(end, tasks_);
  const Offset<u8> headers = upload.append(end, headers_.bytes());
  for (size_t i = 0; i < inputs.size(); ++i) {
    Frame& frame = frames_[i];
    frame.header.bytes += headers.bytes;
    if (!inputs[i].to_upload.empty()) {
      frame.samples.staged =
          append_samples(upload, end, inputs[i], std::exchange(frame.samples.data, nullptr));
    }
    frame.rows = frame.is_packed_first ? frame.rows : frame.samples;
  }
  layout_.reserve<u8>(end - layout_.bytes());
}

void CudaPlan::run_kernels(gpu::Workspace workspace, codec::FileReport* reports, Stream stream) {
  job_.workspace = workspace;
  job_.reports = reports;
  if (job_.packs_any) {
    pack_samples(job_, stream);
  }
  choose_filters(job_, stream);
  find_matches(job_, stream);
  build_codes(job_, stream);
  place_files(job_, stream);
  write_tiles(job_, stream);
  finish_chunks(job_, stream);
}

}  // namespace pixrush::png::encoder
