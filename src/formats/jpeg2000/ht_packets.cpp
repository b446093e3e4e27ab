#include "formats/jpeg2000/ht_packets.hpp"

#include <bit>

namespace pixrush::jpeg2000 {
namespace {

constexpr u32 kPassesPerSet = 3;
constexpr u32 kMaxZeroPlanes = 256;  // No quantisation allows as many.

// Some consecutive passes of a code-block, whose bytes follow the packet's header.
struct Contribution {
  HtBlock* block;
  u32 first_pass;
  u32 passes;
  u64 bytes;
};

int floor_log2(u32 value) { return static_cast<int>(std::bit_width(value)) - 1; }

// T.800, table B.4
u32 read_pass_count(BitReader& bits) {
  u64 count = 1;
  for (const int width : {1, 1, 2, 5, 7}) {
    const u64 field = bits.read(width);
    count += field;
    if (field + 1 < u64{1} << width) {
      break;
    }
  }
  return count;
}

// Until a code-block has data, one length covers all new passes up to the last cleanup pass. If it
// is 0, it covers the rest too, which are then all placeholders (T.814 B.3).
void read_first_length(BitReader& bits, HtBlock& block, u32 end,
                       std::vector<Contribution>& contributions) {
  const u32 cleanup = (end - 1) / kPassesPerSet * kPassesPerSet;
  int bits_left = block.length_bits + floor_log2(end - block.passes);
  if (cleanup >= block.passes) {
    const int width = block.length_bits + floor_log2(cleanup + 1 - block.passes);
    if (const u64 bytes = bits.read(width); bytes > 0) {
      contributions.push_back({&block, cleanup, 1, bytes});
      block.passes = cleanup + 1;
      return;
    }
    bits_left -= width;
  }
  if (bits.read(bits_left) != 0) {
    fail(ErrorKind::malformed, "a code-block has data before its first cleanup pass");
  }
  block.passes = end;
}

void read_lengths(BitReader& bits, HtBlock& block, std::vector<Contribution>& contributions) {
  constexpr int kMaxLengthBits = 32;
  const u32 end = block.passes + read_pass_count(bits);
  while (bits.read() != 0) {
    if (++block.length_bits > kMaxLengthBits) {
      fail(ErrorKind::malformed, "a code-block's length has more than ", kMaxLengthBits, " bits");
    }
  }
  if (block.cleanup.empty()) {
    read_first_length(bits, block, end, contributions);
  }
  while (block.passes < end) {
    const u32 passes = block.passes % kPassesPerSet == 1 ? std::min(end - block.passes, 2U) : 1;
    contributions.push_back(
        {&block, block.passes, passes, bits.read(block.length_bits + floor_log2(passes))});
    block.passes += passes;
  }
}

void take_contribution(const Contribution& contribution, Bytes& data) {
  HtBlock& block = *contribution.block;
  const Bytes bytes = take_bytes(data, contribution.bytes);
  const u32 set = contribution.first_pass / kPassesPerSet;
  const u32 pass = contribution.first_pass % kPassesPerSet;
  if (pass == 0 && !bytes.empty()) {
    block.set = set;
    block.cleanup = bytes;
    block.refinements = {};
    block.refinement_passes = 0;
  } else if (pass > 0 && set == block.set) {
    block.refinements.at(pass - 1) = bytes;
    block.refinement_passes += contribution.passes;
  }
}

void write_lengths(BitWriter& bits, const HtBlock& block) {
  const size_t refinement_bytes = block.refinements[0].size() + block.refinements[1].size();
  const u32 refinement_passes = refinement_bytes > 0 ? block.refinement_passes : 0;
  constexpr std::array<std::pair<u32, int>, 3> kPassCounts = {{{0b0, 1}, {0b10, 2}, {0b1100, 4}}};
  const auto [code, code_bits] = kPassCounts.at(refinement_passes);
  bits.write(code, code_bits);
  int length_bits = HtBlock().length_bits;
  for (; std::max(block.cleanup.size(), refinement_bytes) >> length_bits != 0; ++length_bits) {
    bits.write(1);
  }
  bits.write(0);
  bits.write(block.cleanup.size(), length_bits);
  if (refinement_passes > 0) {
    bits.write(refinement_bytes, length_bits + floor_log2(refinement_passes));
  }
}

// No header starts with a marker, and no code-block's data does.
void skip_marker(Bytes& data, u32 code, size_t bytes) {
  if (data.size() >= kMarkerBytes && big_endian_16(data, 0) == code) {
    take_bytes(data, bytes);
  }
}

}  // namespace

HtPrecinct::HtPrecinct(const Precinct& precinct) {
  for (const BlockCounts counts : precinct.subbands) {
    const TagTree tree(counts.across, counts.down);
    subbands_.push_back({counts, tree, tree, std::vector<HtBlock>(counts.across * counts.down)});
  }
}

void HtPrecinct::read_packet(Bytes& data, u32 layer) {
  skip_marker(data, marker::kSop, kSopBytes);
  BitReader bits(data);
  std::vector<Contribution> contributions;
  const bool is_empty = bits.read() == 0;
  for (auto& [counts, inclusion, zero_planes, blocks] : subbands_) {
    for (size_t i = 0; !is_empty && i < blocks.size(); ++i) {
      HtBlock& block = blocks[i];
      const size_t x = i % counts.across;
      const size_t y = i / counts.across;
      if (block.passes > 0 ? bits.read() == 0 : inclusion.read(bits, x, y, layer + 1) > layer) {
        continue;
      }
      if (block.passes == 0) {
        block.zero_planes = zero_planes.read(bits, x, y, kMaxZeroPlanes);
      }
      read_lengths(bits, block, contributions);
    }
  }
  bits.finish();
  skip_marker(data, marker::kEph, kMarkerBytes);
  for (const Contribution& contribution : contributions) {
    take_contribution(contribution, data);
  }
}

void HtPrecinct::write_packet(FieldWriter& out) const {
  BitWriter bits;
  FieldWriter body;
  bits.write(1);
  for (const Subband& subband : subbands_) {
    TagTree inclusion(subband.counts.across, subband.counts.down);
    TagTree zero_planes = inclusion;
    for (size_t i = 0; i < subband.blocks.size(); ++i) {
      const HtBlock& block = subband.blocks[i];
      const size_t x = i % subband.counts.across;
      const size_t y = i / subband.counts.across;
      inclusion.write(bits, x, y, block.cleanup.empty() ? 1 : 0, 1);
      if (!block.cleanup.empty()) {
        // Each earlier set stands for one bit-plane.
        const u32 planes = block.zero_planes + block.set;
        if (planes >= kMaxZeroPlanes) {
          fail(ErrorKind::malformed, "a code-block skips ", planes, " bit-planes");
        }
        zero_planes.write(bits, x, y, planes, kMaxZeroPlanes);
        write_lengths(bits, block);
        body.append(block.cleanup).append(block.refinements[0]).append(block.refinements[1]);
      }
    }
  }
  out.append(bits.finish()).append(body.bytes);
}

}  // namespace pixrush::jpeg2000
