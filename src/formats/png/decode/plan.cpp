#include "formats/png/decode/plan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pixrush::png {
namespace {

// Whether the unfiltered rows are the output's.
bool needs_no_composing(const Header& header, const pixel::Target& target) {
  const Shape& shape = header.shape;
  return shape.bits == 8 && !shape.is_interlaced && !shape.has_key && header.palette.empty() &&
         target.mode == header.stored.mode && pixel::keeps_shape(header.stored, target);
}

}  // namespace

CudaPlan::CudaPlan(std::span<const Image> images, gpu::Layout layout, int /*multiprocessors*/,
                   gpu::Upload& upload)
    : layout_(std::move(layout)) {
  pictures_.reserve(images.size());
  size_t inflated_bytes = 0;
  for (const Image& image : images) {
    inflated_bytes += image.header->shape.inflated_bytes();
  }
  size_t buckets = 0;
  for (const Image& image : images) {
    add_picture(image, inflated_bytes);
    buckets += pictures_.back().buckets;
  }
  job_.picture_count = images.size();
  job_.suspects = layout_.reserve<gpu::Task>(tasks_.searches.size() * kMaxSuspects);
  job_.starts = layout_.reserve<gpu::Task>(buckets);
  // A photograph has a start in every fifteenth bucket, and a screenshot in every fourth.
  job_.chain_blocks = images.size() + buckets / 6;
  reserve_zeroed();
  place_inputs(images, upload);
}

void CudaPlan::add_picture(const Image& image, size_t all_inflated_bytes) {
  const Header& header = *image.header;
  const size_t item = pictures_.size();
  Picture& picture = pictures_.emplace_back();
  picture.shape = header.shape;
  picture.mode = header.stored.mode;
  picture.output = image.output;
  picture.has_palette = !header.palette.empty();
  picture.inflated_bytes = header.shape.inflated_bytes();
  const size_t bytes = header.stream_bytes();
  picture.end_bit = bytes * 8;
  picture.buckets = divide_up(picture.end_bit, kBucketBits);
  picture.stream = layout_.reserve<u32>(divide_up(bytes + kStreamPaddingBytes, sizeof(u32)));
  picture.headers = layout_.reserve<BlockHeader>(picture.buckets);
  picture.log = layout_.reserve<Stretch>(log_place_of(picture.buckets * kBucketBits));
  picture.tiles = layout_.reserve<Tile>(picture.tile_count());
  gpu::add_tasks(tasks_.searches, item, divide_up(picture.end_bit, kSearchBits));
  gpu::add_tasks(tasks_.splits, item, (picture.buckets - 1) / kSplitBuckets);
  gpu::add_tasks(tasks_.tiles, item, divide_up(picture.tile_count(), kTilesPerBlock));
  add_segments(picture, all_inflated_bytes);
  add_passes(header, picture);
}

// Segments take three walks through the window in the place of one. That pays where one picture's
// walk would outlast the work on all the others.
void CudaPlan::add_segments(Picture& picture, size_t all_inflated_bytes) {
  constexpr u32 kMinShare = 6;
  constexpr u32 kMinTiles = 200;
  // A segment's tiles are walked twice in turn, and a handover takes as long as eight tiles.
  constexpr u32 kSquaredLengthPerTile = 4;
  const size_t item = pictures_.size() - 1;
  const u32 tiles = picture.tile_count();
  picture.segment_tiles = tiles;
  picture.inflated = {picture.tiles.bytes};
  if (tiles >= kMinTiles && picture.inflated_bytes > all_inflated_bytes / kMinShare) {
    picture.segment_tiles = round_up(static_cast<u32>(std::sqrt(kSquaredLengthPerTile * tiles)),
                                     kRingBytes / kTileBytes);
    picture.inflated = layout_.reserve<u8>(size_t{tiles} * kTileBytes);
    picture.handovers = layout_.reserve<Handover>(picture.segment_count() - 1);
    gpu::add_tasks(tasks_.probes, item, 2 * (picture.segment_count() - 1));
    gpu::add_tasks(tasks_.relays, item, 1);
  }
  gpu::add_tasks(tasks_.segments, item, picture.segment_count());
}

void CudaPlan::add_passes(const Header& header, Picture& picture) {
  const u32 item = pictures_.size() - 1;
  const pixel::Target& target = picture.output.target;
  picture.first_pass = passes_.size();
  size_t at = 0;
  for (u32 index = 0; index < header.shape.passes(); ++index) {
    const PassSize size = header.shape.size_of(index);
    Pass& pass = passes_.emplace_back();
    pass.filtered = {picture.inflated.bytes + at};
    // The second half of the tiles is free by then.
    pass.samples = {picture.tiles.bytes + size_t{picture.tile_count()} * kTileBytes + at};
    pass.pitch_bytes = size.row_bytes;
    pass.row_bytes = size.row_bytes;
    pass.rows = size.rows;
    pass.pixel_bytes = header.shape.pixel_bytes();
    // The first lane starts up to a stride before its row, and stores lag by up to a vector.
    pass.strides = round_up(
        divide_up(pass.row_bytes + kBandRows * pass.pixel_bytes + 16, kStrideBytes) + 1, 2);
    pass.picture = item;
    gpu::add_tasks(tasks_.bands, passes_.size() - 1, divide_up(size.rows, kBandRows));
    at += size.inflated_bytes();
  }
  if (needs_no_composing(header, target)) {
    passes_.back().output = static_cast<u8*>(target.view.data);
    passes_.back().samples = picture.output.staged;
    passes_.back().pitch_bytes = target.view.pitch_bytes;
  } else {
    gpu::add_tasks(tasks_.strips, item, pixel::strips_of(target));
  }
}

// Without guards between, since one kernel clears it all.
void CudaPlan::reserve_zeroed() {
  const size_t start = layout_.bytes();
  size_t end = start;
  const auto take = [&]<class T>(Offset<T>& offset, size_t count) {
    offset = {end};
    end += round_up(count * sizeof(T), 32);  // Whole sectors.
  };
  take(job_.counters, 1);
  take(job_.reports, pictures_.size());
  for (Picture& picture : pictures_) {
    take(picture.starts, picture.buckets);
    take(picture.chains, picture.buckets);
    take(picture.marks, size_t{picture.tile_count()} * kTileBytes / 32);
    take(picture.tile_heads, picture.tile_count() + 1);
  }
  for (Pass& pass : passes_) {
    take(pass.edges, size_t{pass.strides} * ((std::max(pass.rows, 1U) - 1) / kBandRows));
  }
  job_.zeroed_bytes = end - start;
  layout_.reserve<u8>(job_.zeroed_bytes);
}

void CudaPlan::add_pieces(const Header& header, Offset<u8> chunks, Picture& picture) {
  picture.first_piece = pieces_.size();
  size_t from = chunks.bytes + kChunkHeadBytes;
  size_t to = picture.stream.bytes;
  for (u32 left : header.chunk_sizes) {
    u32 pieces_before = 0;
    do {  // An empty chunk has a CRC too.
      const u16 bytes = std::min(left, kPieceBytes);
      left -= bytes;
      pieces_.push_back({{from}, {to}, bytes, false, pieces_before++, left, 0});
      from += bytes;
      to += bytes;
    } while (left > 0);
    from += kChunkFrameBytes;
  }
  pieces_.back().ends_stream = true;
  picture.piece_count = pieces_.size() - picture.first_piece;
}

// All that is uploaded lies together, so that what is staged goes in one copy.
void CudaPlan::place_inputs(std::span<const Image> images, gpu::Upload& upload) {
  size_t end = layout_.bytes();
  for (size_t i = 0; i < images.size(); ++i) {
    const Header& header = *images[i].header;
    upload.add({end}, header.pixel_chunks, images[i].pinned);
    add_pieces(header, {end}, pictures_[i]);
    end += round_up(header.pixel_chunks.size(), 32);
  }
  for (size_t i = 0; i < images.size(); ++i) {
    pictures_[i].palette = upload.append(end, images[i].header->palette);
  }
  job_.piece_count = pieces_.size();
  job_.pieces = upload.append(end, pieces_);
  job_.pictures = upload.append(end, pictures_);
  job_.passes = upload.append(end, passes_);
  job_.searches = upload.append_tasks(end, tasks_.searches);
  job_.splits = upload.append_tasks(end, tasks_.splits);
  job_.tiles = upload.append_tasks(end, tasks_.tiles);
  job_.probes = upload.append_tasks(end, tasks_.probes);
  job_.relays = upload.append_tasks(end, tasks_.relays);
  job_.segments = upload.append_tasks(end, tasks_.segments);
  job_.strips = upload.append_tasks(end, tasks_.strips);
  job_.bands = upload.append_tasks(end, tasks_.bands);
  layout_.reserve<u8>(end - layout_.bytes());
}

void CudaPlan::launch(gpu::Workspace workspace, Stream stream) {
  job_.workspace = workspace;
  layout_.guard(workspace);
  run_stages(job_, stream);
}

}  // namespace pixrush::png
