// Turns pixels into Huffman codes, or counts how often each symbol occurs.
#include "formats/jpeg/encode/bit_string.cuh"
#include "formats/jpeg/encode/passes.cuh"

namespace pixrush::jpeg::encoder {
namespace code_blocks_kernel {

constexpr u32 kThreads = kRunsPerTask * gpu::kWarpSize;
// Shared memory allows no more thread blocks.
constexpr u32 kTasksPerMultiprocessor = 5;

// Writes a block's codes over its tokens, followed by ones.
__device__ __forceinline__ BitString write_codes(const Block& block) {
  u32 next = block.slots;
  u32 tail = 0;
  u32 pending = 0;
  block.for_each_symbol([&](u32 entry, u32 value) {
    const u32 code = gpu::load_shared_32(entry);
    const u32 earlier = __funnelshift_l(tail, 0, code);  // These shifts use only the length field.
    tail = __funnelshift_l(0, tail, code) | code >> kLengthBits | value;
    pending += code % (1 << kLengthBits);
    if (pending >= 32) {
      gpu::store_shared_32(next, __funnelshift_r(tail, earlier, pending));
      next += kSlotBytes;
      pending -= 32;
    }
  });
  gpu::store_shared_32(next, __funnelshift_r(~0U, tail, pending));
  gpu::store_shared_32(next + kSlotBytes, ~0U);
  return {tail, (next - block.slots) / (kSlotBytes / 32) + pending};
}

__device__ __forceinline__ u8 marker_after(const Frame& frame, const Block& block) {
  if (!block.ends_interval) {
    return 0;
  }
  return block.mcu + 1 == frame.mcus ? marker::kEoi : marker::kRst0 + block.interval % 8;
}

// Joins the lanes' bits into fragments in the arena. A lane stores the words that end in its block.
__device__ __forceinline__ void store_fragments(const Job& job, const Frame& frame,
                                                const Block& block, BitString local) {
  local.length |= block.starts_interval ? BitString::kRestart : 0;
  const BitString scanned =
      gpu::warp_scan(local, BitString{}, [](BitString a, BitString b) { return a.then(b); }).before;
  const BitString before = block.starts_interval ? BitString{} : scanned;
  const BitString through = before.then(local);
  const bool ends_fragment = block.is_coded && (block.ends_pass || block.ends_interval);
  const u32 words_through = (through.bits() + (ends_fragment ? 31 : 0)) / 32;
  const u32 words = words_through - before.bits() / 32;
  const gpu::PrefixScan<u32> counted = gpu::warp_prefix_sum(words);
  const u32 allocated = allocate_words(job, counted.total);

  if (allocated != Fragment::kUnallocated) {
    u32* to = job.workspace[job.arena] + allocated + counted.before;
    u32 earlier = before.tail;
#pragma unroll 1
    for (u32 i = 0; i < words; ++i) {
      const u32 later = gpu::load_shared_32(block.slots + i * kSlotBytes);
      to[i] = __funnelshift_r(later, earlier, before.length);
      earlier = later;
    }
  }
  if (ends_fragment) {
    // Each pass and each interval starts a fragment. Where both start at once, one fragment is
    // empty.
    Fragment* fragment = job.workspace[frame.fragments] + block.pass + block.interval;
    const u32 first_word = allocated == Fragment::kUnallocated
                               ? allocated
                               : allocated + counted.before + words - words_through;
    *fragment = {first_word,
                 static_cast<u16>(through.bits()),
                 static_cast<u8>(through.tail),
                 marker_after(frame, block),
                 0,
                 0,
                 0};
    if (block.ends_pass && block.ends_interval && block.mcu + 1 < frame.mcus) {
      fragment[1] = {};
    }
  }
}

// One warp for each run of MCUs, and one thread for a block at a time. The code for alpha would
// cost other images 4%, so they have a kernel without it.
template <bool kHasAlpha>
__global__ void __launch_bounds__(kThreads, kTasksPerMultiprocessor) code_runs(Job job) {
  auto& memory = gpu::shared<TaskMemory>();
  const gpu::Task task = load_task(job, memory);
  gpu::block_copy(&memory.tables, job.workspace[memory.frame.codes]);
  __syncthreads();
  for_each_pass<kHasAlpha>(job, task, memory, [&](const Block& block) {
    store_fragments(job, memory.frame, block, block.is_coded ? write_codes(block) : BitString{});
  });
}

// The threads are as in code_runs(). Computing the coefficients twice costs less than storing them.
template <bool kHasAlpha>
__global__ void __launch_bounds__(kThreads, kTasksPerMultiprocessor) count_runs(Job job) {
  auto& memory = gpu::shared<TaskMemory>();
  const gpu::Task task = load_task(job, memory);
  for (u32 i = threadIdx.x; i < 2 * kSymbols; i += kThreads) {
    memory.tables.of[i / kSymbols][i % kSymbols] = 0;
  }
  __syncthreads();
  for_each_pass<kHasAlpha>(job, task, memory, [&](const Block& block) {
    if (block.is_coded) {
      block.for_each_symbol([](u32 entry, u32 /*value*/) { gpu::increment_shared(entry); });
    }
  });
  __syncthreads();
  SymbolTables& totals = *job.workspace[memory.frame.codes];
  for (u32 i = threadIdx.x; i < 2 * kSymbols; i += kThreads) {
    if (const u32 count = memory.tables.of[i / kSymbols][i % kSymbols]; count > 0) {
      atomicAdd(&totals.of[i / kSymbols][i % kSymbols], count);
    }
  }
}

}  // namespace code_blocks_kernel

void count_symbols(const Job& job, Stream stream) {
  using namespace code_blocks_kernel;
  gpu::launch(job.has_alpha ? count_runs<true> : count_runs<false>,
              {job.tasks.count, kThreads, 0, gpu::Priority::low}, stream, job);
}

void code_blocks(const Job& job, Stream stream) {
  using namespace code_blocks_kernel;
  gpu::launch(job.has_alpha ? code_runs<true> : code_runs<false>,
              {job.tasks.count, kThreads, 0, gpu::Priority::low}, stream, job);
}

}  // namespace pixrush::jpeg::encoder
