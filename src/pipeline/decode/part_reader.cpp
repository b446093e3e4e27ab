#include "pipeline/decode/part_reader.hpp"

namespace pixrush::pipeline {

std::vector<Bytes> PartReader::gather(std::span<const codec::ByteRange> ranges) {
  // Writers pad ranges, or put a few bytes around each. Such neighbours are read together.
  constexpr u64 kMaxGapBytes = 16;
  std::vector<codec::ByteRange> reads;
  std::vector<size_t> starts;  // Where each range goes in the memory.
  starts.reserve(ranges.size());
  size_t total = 0;
  for (const codec::ByteRange& range : ranges) {
    const u64 gap =
        reads.empty() ? ~u64{0} : range.offset - reads.back().offset - reads.back().bytes;
    if (gap <= kMaxGapBytes) {
      reads.back().bytes += gap + range.bytes;
      total += gap;
    } else if (range.bytes > 0) {
      reads.push_back(range);
    }
    starts.push_back(total);
    total += range.bytes;
  }
  ReadTarget into = memory_->allocate(total, *owner_);
  *gathered_ = {into.memory, total};
  for (const auto [offset, bytes] : reads) {
    cancel_->check();
    read_exactly(file_.descriptor(), offset, into, bytes);
    into.memory += bytes;
  }
  std::vector<Bytes> parts(ranges.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = gathered_->subspan(starts[i], ranges[i].bytes);
  }
  return parts;
}

}  // namespace pixrush::pipeline
