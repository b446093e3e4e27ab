#include "formats/png/decode/plan.hpp"

#include <algorithm>
#include <utility>

namespace pixrush::png {
namespace {

// Returns whether the unfiltered rows are already the rows of the output.
bool needs_no_composing(const Header& header, const pixel::Target& target) {
  const Shape& shape = header.shape;
  return shape.bits == 8 && !shape.is_interlaced && !shape.has_key && header.palette.empty() &&
         target.mode == header.stored.mode && !target.has_channel_planes() &&
         pixel::keeps_shape(header.stored, target);
}

// Reserves the zlib streams that join_chunks writes.
std::vector<flate::Input> reserve_streams(std::span<const CudaPlan::Image> images,
                                          gpu::Layout& layout) {
  std::vector<flate::Input> streams;
  streams.reserve(images.size());
  for (const CudaPlan::Image& image : images) {
    const size_t bytes = image.header->stream_bytes();
    streams.push_back(
        {layout.reserve<u8>(round_up(bytes + flate::kStreamPaddingBytes, sizeof(u32))), bytes,
         image.header->shape.inflated_bytes()});
  }
  return streams;
}

}  // namespace

CudaPlan::CudaPlan(std::span<const Image> images, gpu::Layout layout, int /*multiprocessors*/,
                   gpu::Upload& upload)
    : layout_(std::move(layout)), inflate_(reserve_streams(images, layout_), layout_) {
  frames_.reserve(images.size());
  for (const Image& image : images) {
    add_frame(image);
  }
  reserve_zeroed();
  place_inputs(images, upload);
}

void CudaPlan::add_frame(const Image& image) {
  const Header& header = *image.header;
  const pixel::Target& target = image.output.target;
  const u32 item = frames_.size();
  Frame& frame = frames_.emplace_back();
  frame.shape = header.shape;
  frame.mode = header.stored.mode;
  frame.output = image.output;
  frame.has_palette = !header.palette.empty();
  frame.first_pass = passes_.size();
  size_t at = 0;
  for (u32 index = 0; index < header.shape.passes(); ++index) {
    const PassSize size = header.shape.size_of(index);
    Pass& pass = passes_.emplace_back();
    pass.filtered = {inflate_.info(item).inflated.bytes + at};
    pass.samples = {inflate_.info(item).scratch().bytes + at};
    pass.pitch_bytes = size.row_bytes;
    pass.row_bytes = size.row_bytes;
    pass.rows = size.rows;
    pass.pixel_bytes = header.shape.pixel_bytes();
    // The first lane starts up to a fragment before its row, and stores lag by up to a vector.
    pass.fragments = round_up(
        divide_up(pass.row_bytes + kBandRows * pass.pixel_bytes + 16, kFragmentBytes) + 1, 2);
    pass.frame = item;
    pass.is_first = index == 0;
    gpu::add_tasks(bands_, passes_.size() - 1, divide_up(size.rows, kBandRows));
    at += size.inflated_bytes();
  }
  if (needs_no_composing(header, target)) {
    passes_.back().output = static_cast<u8*>(target.view.data);
    passes_.back().samples = frame.output.staged;
    passes_.back().pitch_bytes = target.view.pitch_bytes;
  } else {
    gpu::add_tasks(strips_, item, pixel::strips_of(target));
  }
}

void CudaPlan::reserve_zeroed() {
  size_t bytes = 32;  // The counter of bands has a sector to itself.
  for (Pass& pass : passes_) {
    pass.boundaries = {bytes};
    bytes += sizeof(Boundary) * pass.fragments * ((std::max(pass.rows, 1U) - 1) / kBandRows);
  }
  job_.bands_started = {inflate_.reserve_zeroed(layout_, bytes).bytes};
  for (Pass& pass : passes_) {
    pass.boundaries.bytes += job_.bands_started.bytes;
  }
  job_.reports = inflate_.reports();
}

void CudaPlan::add_slices(const Header& header, Offset<u8> chunks, size_t item) {
  Frame& frame = frames_[item];
  frame.first_slice = slices_.size();
  size_t from = chunks.bytes + kChunkHeaderBytes;
  size_t to = inflate_.info(item).data.bytes;
  for (u32 left : header.chunk_sizes) {
    u32 slices_before = 0;
    do {  // An empty chunk has a CRC too.
      const u16 bytes = std::min(left, kSliceBytes);
      left -= bytes;
      slices_.push_back({{from}, {to}, bytes, false, slices_before++, left, 0});
      from += bytes;
      to += bytes;
    } while (left > 0);
    from += kChunkOverheadBytes;
  }
  slices_.back().ends_stream = true;
  frame.slice_count = slices_.size() - frame.first_slice;
}

// Everything that is uploaded is contiguous, so that the staged data goes in one copy.
void CudaPlan::place_inputs(std::span<const Image> images, gpu::Upload& upload) {
  size_t end = layout_.bytes();
  for (size_t i = 0; i < images.size(); ++i) {
    const Header& header = *images[i].header;
    upload.add({end}, header.pixel_chunks, images[i].pinned);
    add_slices(header, {end}, i);
    end += round_up(header.pixel_chunks.size(), 32);
  }
  for (size_t i = 0; i < images.size(); ++i) {
    frames_[i].palette = upload.append(end, images[i].header->palette);
  }
  job_.slice_count = slices_.size();
  job_.slices = upload.append(end, slices_);
  job_.frames = upload.append(end, frames_);
  job_.passes = upload.append(end, passes_);
  job_.bands = upload.append_tasks(end, bands_);
  job_.strips = upload.append_tasks(end, strips_);
  inflate_.append_to(upload, end);
  layout_.reserve<u8>(end - layout_.bytes());
}

void CudaPlan::launch(gpu::Workspace workspace, Stream stream) {
  job_.workspace = workspace;
  layout_.guard(workspace);
  inflate_.clear(workspace, stream);
  join_chunks(job_, stream);
  inflate_.launch(stream);
  unfilter(job_, stream);
  compose(job_, stream);
}

}  // namespace pixrush::png
