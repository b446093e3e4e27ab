#include "deflate/plan.hpp"

#include <cmath>

namespace pixrush::flate {

InflatePlan::InflatePlan(std::span<const Input> inputs, gpu::Layout& layout) {
  streams_.reserve(inputs.size());
  size_t inflated_bytes = 0;
  for (const Input& input : inputs) {
    inflated_bytes += input.inflated_bytes;
  }
  size_t buckets = 0;
  for (const Input& input : inputs) {
    add_stream(input, inflated_bytes, layout);
    buckets += streams_.back().buckets;
  }
  job_.stream_count = inputs.size();
  job_.candidates = layout.reserve<gpu::Task>(tasks_.searches.size() * kMaxCandidates);
  job_.starts = layout.reserve<gpu::Task>(buckets);
  // A photograph has a start in every fifteenth bucket, and a screenshot in every fourth.
  job_.chain_blocks = inputs.size() + buckets / 6;
}

void InflatePlan::add_stream(const Input& input, size_t all_inflated_bytes, gpu::Layout& layout) {
  const size_t item = streams_.size();
  StreamInfo& info = streams_.emplace_back();
  info.data = {input.data.bytes};
  info.end_bit = input.bytes * 8;
  info.inflated_bytes = input.inflated_bytes;
  info.buckets = divide_up(info.end_bit, kBucketBits);
  const u32 tiles = info.tile_count();
  info.headers = layout.reserve<BlockHeader>(info.buckets);
  info.log = layout.reserve<Subsequence>(log_index_of(info.buckets * kBucketBits));
  info.tiles = layout.reserve<Tile>(tiles);
  info.segment_tiles = tiles;
  info.inflated = {info.tiles.bytes};
  // Segments need three walks through the tiles instead of one. That pays if a single walk through
  // this stream would outlast the work on all the others.
  constexpr u32 kMinShare = 6;
  constexpr u32 kMinTiles = 200;
  if (tiles >= kMinTiles && info.inflated_bytes > all_inflated_bytes / kMinShare) {
    // A segment's tiles are walked twice in a row, and propagating one window takes as long as
    // eight tiles.
    constexpr u32 kSquaredLengthPerTile = 4;
    info.segment_tiles = round_up(static_cast<u32>(std::sqrt(kSquaredLengthPerTile * tiles)),
                                  kRingBytes / kTileBytes);
    info.inflated = layout.reserve<u8>(size_t{tiles} * kTileBytes);
    info.windows = layout.reserve<SegmentWindow>(info.segment_count() - 1);
    gpu::add_tasks(tasks_.mappings, item, 2 * (info.segment_count() - 1));
    gpu::add_tasks(tasks_.propagations, item, 1);
  }
  gpu::add_tasks(tasks_.searches, item, divide_up(info.end_bit, kSearchBits));
  gpu::add_tasks(tasks_.splits, item, (info.buckets - 1) / kSplitBuckets);
  gpu::add_tasks(tasks_.tiles, item, divide_up(tiles, kTilesPerBlock));
  gpu::add_tasks(tasks_.segments, item, info.segment_count());
}

// The arrays have no guards between them, since one kernel clears them all.
Offset<u8> InflatePlan::reserve_zeroed(gpu::Layout& layout, size_t caller_bytes) {
  const size_t start = layout.bytes();
  size_t end = start;
  const auto take = [&]<class T>(Offset<T>& offset, size_t count) {
    offset = {end};
    end += round_up(count * sizeof(T), 32);  // Each array has whole sectors.
  };
  take(job_.counters, 1);
  take(job_.reports, streams_.size());
  for (StreamInfo& info : streams_) {
    take(info.starts, info.buckets);
    take(info.chains, info.buckets);
    take(info.start_masks, size_t{info.tile_count()} * kTileBytes / 32);
    take(info.tile_headers, info.tile_count() + 1);
  }
  Offset<u8> callers{};
  take(callers, caller_bytes);
  job_.zeroed_bytes = end - start;
  layout.reserve<u8>(job_.zeroed_bytes);
  return callers;
}

void InflatePlan::append_to(gpu::Upload& upload, size_t& end) {
  job_.streams = upload.append(end, streams_);
  job_.searches = upload.append_tasks(end, tasks_.searches);
  job_.splits = upload.append_tasks(end, tasks_.splits);
  job_.tiles = upload.append_tasks(end, tasks_.tiles);
  job_.mappings = upload.append_tasks(end, tasks_.mappings);
  job_.propagations = upload.append_tasks(end, tasks_.propagations);
  job_.segments = upload.append_tasks(end, tasks_.segments);
}

void InflatePlan::clear(gpu::Workspace workspace, Stream stream) {
  job_.workspace = workspace;
  clear_state(job_, stream);
}

void InflatePlan::launch(Stream stream) const {
  search_headers(job_, stream);
  find_starts(job_, stream);
  measure_chains(job_, stream);
  link_chains(job_, stream);
  write_tokens(job_, stream);
  expand_tiles(job_, stream);
  fill_from_window(job_, stream);
}

}  // namespace pixrush::flate
