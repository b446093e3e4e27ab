// The first stage. Building the tables and unstuffing the data are independent, so they share a
// launch.
#include "formats/jpeg/decode/build_tables.cuh"
#include "formats/jpeg/decode/unstuff.cuh"
#include "gpu/device/dependent_launch.cuh"

namespace pixrush::jpeg {
namespace prepare_scans_kernel {

constexpr u32 kThreads = unstuff::kThreads;
static_assert(kThreads == build_tables::kThreads);

// One thread block for each pair of tables, and then one for each chunk.
__global__ void __launch_bounds__(kThreads) prepare_tables_and_data(Job job) {
  gpu::DependentLaunch().start_next();
  if (blockIdx.x < job.pair_count) {
    build_tables::build_pair(job, blockIdx.x);
  } else {
    const gpu::Task task = job[job.chunks.tasks][blockIdx.x - job.pair_count];
    unstuff::unstuff_next_chunk(job, job[job.scans][task.item]);
  }
}

}  // namespace prepare_scans_kernel

// This launch must not be a dependent one. The upload may be a kernel, and the later stages read
// their tasks before they wait.
void prepare_scans(const Job& job, Stream stream) {
  using namespace prepare_scans_kernel;
  gpu::launch(prepare_tables_and_data, {job.pair_count + job.chunks.count, kThreads}, stream, job);
}

}  // namespace pixrush::jpeg
