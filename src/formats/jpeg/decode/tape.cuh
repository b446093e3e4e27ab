// A stretch of a refinement scan, decoded at every bit by a whole warp, so that a walk through it
// costs one load a step. A place is a bit's number times 4: the tape's address for it, but for an
// origin.
#pragma once

#include "formats/jpeg/decode/symbol.cuh"
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::jpeg {

constexpr u32 kPlacesPerBit = sizeof(u32);

// Its bytes are made for dot_bytes() to add to addresses.
namespace tape_entry {

// The symbol at the bit: the zeros that it takes, and its length. Both are 0 unless it is short,
// takes at most kLongestStep, and does not end the block.
constexpr u32 kStep = 1;
constexpr u32 kStepBits = 1 << 8;
constexpr u32 kLongestStep = 7;
// A jump over several symbols, which is right if no correction bits lie between them.
constexpr u32 kJump = 1 << 16;
constexpr u32 kJumpBits = 1 << 24;
// Among the jump's zeros, unless its last symbol ends just this block.
constexpr u32 kOpen = 128;

// A jump is one look-up's, of up to kLookupBits and a sign, and then twice joined to the next.
constexpr u32 kDoublings = 2;
constexpr u32 kLookups = 1 << kDoublings;
constexpr u32 kLongestJumpBits = kLookups * (kLookupBits + 1);

__device__ inline u32 make(const SymbolTable& table, u32 lookup) {
  u32 entry = 0;
  u32 zeros = 0;
  u32 bits = 0;
  while (bits < kLookupBits) {
    const Symbol symbol{table.entries[(lookup << bits) % kLookupEntries]};
    const u32 step = symbol.run() + 1;
    if (symbol.length() == 0 || symbol.size() > 1 ||
        bits + symbol.length() - symbol.size() > kLookupBits) {
      break;
    }
    if (symbol.ends_block() && symbol.size() == 0) {
      return entry + zeros * kJump + (bits + symbol.length()) * kJumpBits;
    }
    if (zeros + step >= kOpen / kLookups) {
      break;
    }
    entry = bits == 0 && step <= kLongestStep ? step * kStep + symbol.length() * kStepBits : entry;
    zeros += step;
    bits += symbol.length();
  }
  return entry + (zeros + kOpen) * kJump + bits * kJumpBits;
}

}  // namespace tape_entry

// The whole warp calls all of its functions, with the same arguments.
class Tape {
  static constexpr u32 kWords = 32;
  static constexpr u32 kBits = 32 * kWords;

 public:
  struct alignas(16) Memory {
    SymbolTable symbols;
    u32 lookup[kLookupEntries];
    u32 words[kWords + 4];  // With the next stretch's first.
    // Past the end, room for the entries that stop a walk: it may come by a jump and a block's
    // correction bits, and look as far again before it notices.
    u32 entries[kBits + round_up(tape_entry::kLongestJumpBits + 2 * kBlockSamples, gpu::kWarpSize)];
  };

  __device__ explicit Tape(Memory& memory)
      : memory_(&memory), first_(gpu::shared_address(memory.entries)) {}

  __device__ void load(const Job& job, const Scan& scan) {
    words_ = job[scan.words];
    last_line_ = scan.bits / kBits;
    const auto* from = reinterpret_cast<const uint4*>(job[job.symbol_tables] + scan.plain_table());
    for (u32 i = lane(); i < sizeof(SymbolTable) / sizeof(uint4); i += gpu::kWarpSize) {
      reinterpret_cast<uint4*>(&memory_->symbols)[i] = from[i];
    }
    __syncwarp();
    for (u32 i = lane(); i < kLookupEntries; i += gpu::kWarpSize) {
      memory_->lookup[i] = tape_entry::make(memory_->symbols, i);
    }
    for (u32 i = kBits + lane(); i < sizeof memory_->entries / sizeof(u32); i += gpu::kWarpSize) {
      memory_->entries[i] = tape_entry::kOpen * tape_entry::kJump;
    }
    origin_ = 0 - first_ - kBits * kPlacesPerBit;  // Before the scan.
    fetch(0);
  }

  // Added to an address, it gives a place.
  [[nodiscard]] __device__ __forceinline__ u32 origin() const { return origin_; }
  [[nodiscard]] __device__ __forceinline__ bool holds(u32 address) const {
    return address - first_ < kBits * kPlacesPerBit;
  }
  // At an address that it holds.
  [[nodiscard]] __device__ __forceinline__ u32 window(u32 address) const {
    return window_at(memory_->words, (address - first_) / kPlacesPerBit);
  }

  // Moves on to the stretch that `address` is in. Returns what to add to addresses.
  __device__ __forceinline__ u32 wind(u32 address) {
    const u32 shift = (address - first_) / (kBits * kPlacesPerBit) * (kBits * kPlacesPerBit);
    origin_ += shift;
    const u32 line = (origin_ + first_) / (kBits * kPlacesPerBit);
    if (line != coming_line_) {
      fetch(line);
    }
    __syncwarp();
    memory_->words[lane()] = coming_.x;
    if (lane() == kWords - 1) {
      memory_->words[kWords] = coming_.y;
    }
    __syncwarp();
    fetch(line + 1);

    u32 entries[kWords];
#pragma unroll
    for (u32 i = 0; i < kWords; ++i) {
      const u32 window = __funnelshift_l(memory_->words[i + 1], memory_->words[i], lane());
      entries[i] = memory_->lookup[window >> (32 - kLookupBits)];
    }
    store(entries);
#pragma unroll 1
    for (u32 doubling = 0; doubling < tape_entry::kDoublings; ++doubling) {
#pragma unroll
      for (u32 i = 0; i < kWords; ++i) {
        entries[i] = joined(entries[i], 32 * i + lane());
      }
      __syncwarp();
      store(entries);
    }
    return 0 - shift;
  }

 private:
  static __device__ __forceinline__ u32 lane() { return threadIdx.x % gpu::kWarpSize; }

  // A damaged scan reads on past its end, to no effect.
  __device__ __forceinline__ void fetch(u32 line) {
    const u32* own = words_ + min(line, last_line_) * kWords + lane();
    coming_ = {__ldg(own), __ldg(own + 1)};
    coming_line_ = line;
  }

  __device__ __forceinline__ void store(const u32 (&entries)[kWords]) const {
#pragma unroll
    for (u32 i = 0; i < kWords; ++i) {
      memory_->entries[32 * i + lane()] = entries[i];
    }
    __syncwarp();
  }

  [[nodiscard]] __device__ __forceinline__ u32 joined(u32 entry, u32 bit) const {
    using tape_entry::kJump;
    constexpr u32 kOpenFlag = tape_entry::kOpen * kJump;
    const u32 next = memory_->entries[bit + entry / tape_entry::kJumpBits];
    return (entry & kOpenFlag) != 0 ? entry + (next & (0 - kJump)) - kOpenFlag : entry;
  }

  Memory* memory_;
  u32 first_;
  u32 origin_ = 0;
  const u32* words_ = nullptr;
  u32 last_line_ = 0;
  // The lane's share of the stretch that is likely to come next, and the word after it.
  uint2 coming_{};
  u32 coming_line_ = 0;
};

}  // namespace pixrush::jpeg
