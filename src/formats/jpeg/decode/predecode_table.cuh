// A chunk of a refinement scan that a warp has decoded at every bit position, so that parsing it
// costs one load a step. Positions are offsets: a bit's index times the size of an entry. An offset
// minus the table's origin is the shared-memory address of the bit's entry.
#pragma once

#include "formats/jpeg/decode/symbol.cuh"
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::jpeg {

constexpr u32 kEntryBytes = sizeof(u32);

// The bytes of an entry are laid out so that dot_bytes() adds them to addresses.
namespace predecode_entry {

// A step describes the symbol at the bit: the zeros that it consumes, and its length. Both are 0
// unless its code is short, it consumes at most kMaxStep zeros, and it is not an EOB.
constexpr u32 kStep = 1;
constexpr u32 kStepBits = 1 << 8;
constexpr u32 kMaxStep = 7;
// A jump covers several symbols, and is valid if no correction bits lie between them.
constexpr u32 kJump = 1 << 16;
constexpr u32 kJumpBits = 1 << 24;
// This flag is added to a jump's zeros, unless its last symbol ends exactly this block.
constexpr u32 kOpen = 128;

// A jump starts as one look-up, of up to kLookupBits and a sign, and is twice joined to the next.
constexpr u32 kDoublings = 2;
constexpr u32 kLookups = 1 << kDoublings;
constexpr u32 kMaxJumpBits = kLookups * (kLookupBits + 1);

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
    entry = bits == 0 && step <= kMaxStep ? step * kStep + symbol.length() * kStepBits : entry;
    zeros += step;
    bits += symbol.length();
  }
  return entry + (zeros + kOpen) * kJump + bits * kJumpBits;
}

}  // namespace predecode_entry

// The whole warp calls each member function, with the same arguments.
class PredecodeTable {
  static constexpr u32 kWords = 32;
  static constexpr u32 kBits = 32 * kWords;

 public:
  struct alignas(16) Memory {
    SymbolTable symbols;
    u32 lookup[kLookupEntries];
    u32 words[kWords + 4];  // The first word of the next chunk follows.
    // Sentinel entries after the end stop the parser. It may arrive there by a jump and a block's
    // correction bits, and look as far again before it notices.
    u32 entries[kBits +
                round_up(predecode_entry::kMaxJumpBits + 2 * kBlockSamples, gpu::kWarpSize)];
  };

  __device__ explicit PredecodeTable(Memory& memory)
      : memory_(&memory), first_(gpu::shared_address(memory.entries)) {}

  __device__ void load(const Job& job, const Scan& scan) {
    words_ = job[scan.words];
    last_chunk_ = scan.bits / kBits;
    const auto* from = reinterpret_cast<const uint4*>(job[job.symbol_tables] + scan.plain_table());
    for (u32 i = lane(); i < sizeof(SymbolTable) / sizeof(uint4); i += gpu::kWarpSize) {
      reinterpret_cast<uint4*>(&memory_->symbols)[i] = from[i];
    }
    __syncwarp();
    for (u32 i = lane(); i < kLookupEntries; i += gpu::kWarpSize) {
      memory_->lookup[i] = predecode_entry::make(memory_->symbols, i);
    }
    for (u32 i = kBits + lane(); i < sizeof memory_->entries / sizeof(u32); i += gpu::kWarpSize) {
      memory_->entries[i] = predecode_entry::kOpen * predecode_entry::kJump;
    }
    origin_ = 0 - first_ - kBits * kEntryBytes;  // The table starts one chunk before the scan.
    fetch(0);
  }

  // Adding the origin to an address gives an offset.
  [[nodiscard]] __device__ __forceinline__ u32 origin() const { return origin_; }
  [[nodiscard]] __device__ __forceinline__ bool contains(u32 address) const {
    return address - first_ < kBits * kEntryBytes;
  }
  // The table must contain the address.
  [[nodiscard]] __device__ __forceinline__ u32 window(u32 address) const {
    return window_at(memory_->words, (address - first_) / kEntryBytes);
  }

  // Decodes the chunk that contains `address`. Returns the amount to add to addresses.
  __device__ __forceinline__ u32 advance_to(u32 address) {
    const u32 shift = (address - first_) / (kBits * kEntryBytes) * (kBits * kEntryBytes);
    origin_ += shift;
    const u32 chunk = (origin_ + first_) / (kBits * kEntryBytes);
    if (chunk != prefetched_chunk_) {
      fetch(chunk);
    }
    __syncwarp();
    memory_->words[lane()] = prefetched_.x;
    if (lane() == kWords - 1) {
      memory_->words[kWords] = prefetched_.y;
    }
    __syncwarp();
    fetch(chunk + 1);

    u32 entries[kWords];
#pragma unroll
    for (u32 i = 0; i < kWords; ++i) {
      const u32 window = __funnelshift_l(memory_->words[i + 1], memory_->words[i], lane());
      entries[i] = memory_->lookup[window >> (32 - kLookupBits)];
    }
    store(entries);
#pragma unroll 1
    for (u32 doubling = 0; doubling < predecode_entry::kDoublings; ++doubling) {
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

  // A damaged scan reads past its end, which is harmless.
  __device__ __forceinline__ void fetch(u32 chunk) {
    const u32* word = words_ + min(chunk, last_chunk_) * kWords + lane();
    prefetched_ = {__ldg(word), __ldg(word + 1)};
    prefetched_chunk_ = chunk;
  }

  __device__ __forceinline__ void store(const u32 (&entries)[kWords]) const {
#pragma unroll
    for (u32 i = 0; i < kWords; ++i) {
      memory_->entries[32 * i + lane()] = entries[i];
    }
    __syncwarp();
  }

  [[nodiscard]] __device__ __forceinline__ u32 joined(u32 entry, u32 bit) const {
    using predecode_entry::kJump;
    constexpr u32 kOpenFlag = predecode_entry::kOpen * kJump;
    const u32 next = memory_->entries[bit + entry / predecode_entry::kJumpBits];
    return (entry & kOpenFlag) != 0 ? entry + (next & (0 - kJump)) - kOpenFlag : entry;
  }

  Memory* memory_;
  u32 first_;
  u32 origin_ = 0;
  const u32* words_ = nullptr;
  u32 last_chunk_ = 0;
  // The lane's word of the chunk that is likely to come next, and the word after it.
  uint2 prefetched_{};
  u32 prefetched_chunk_ = 0;
};

}  // namespace pixrush::jpeg
