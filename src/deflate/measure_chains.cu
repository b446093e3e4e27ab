// Follows the chain from every start, true or false, to find its end and its token and byte counts.
#include "deflate/chain.cuh"

namespace pixrush::flate {
namespace measure_chains_kernel {

// With five blocks, each thread would have too few registers.
[[maybe_unused]] constexpr u32 kChainsPerMultiprocessor =
    gpu::clamp_blocks_per_sm(kChainThreads, 4);

__global__ void __launch_bounds__(kChainThreads, kChainsPerMultiprocessor)
    measure_each_chain(Job job) {
  for_each_start(job, [&](gpu::Task task) {
    const Chain chain =
        ChainWalker<false>(job, task, {}).follow([](const CodeTables&, TokenRange) {});
    if (threadIdx.x == 0) {
      job[job[job.streams][task.item].chains][task.index] = chain;
    }
  });
}

}  // namespace measure_chains_kernel

void measure_chains(const Job& job, Stream stream) {
  using namespace measure_chains_kernel;
  gpu::launch(measure_each_chain, {job.chain_blocks, kChainThreads, 0, gpu::Priority::low}, stream,
              job);
}

}  // namespace pixrush::flate
