// Follows the chain from every start, true or false, to learn where it leads and what it holds.
#include "png/decode/chain.cuh"

namespace pixrush::png {
namespace {

__global__ void __launch_bounds__(kChainThreads, 4) measure_each_chain(Job job) {
  for_each_start(job, [&](gpu::Task task) {
    const Chain chain = ChainWalker<false>(job, task, {}).follow([](const CodeTables&, Share) {});
    if (threadIdx.x == 0) {
      job[job[job.pictures][task.item].chains][task.index] = chain;
    }
  });
}

}  // namespace

void measure_chains(const Job& job, Stream stream) {
  gpu::launch(measure_each_chain, {job.chain_blocks, kChainThreads, 0, gpu::Priority::low}, stream, job);
}

}  // namespace pixrush::png
