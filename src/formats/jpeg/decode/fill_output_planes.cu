// Writes the output of modes `ycbcr` and `nv12`.
#include "formats/jpeg/decode/job.hpp"
#include "formats/jpeg/decode/output_planes.hpp"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg {
namespace fill_output_planes_kernel {

constexpr u32 kThreads = 256;

// One thread for a few runs of one output plane.
__global__ void __launch_bounds__(kThreads) fill_plane_runs(Job job) {
  const gpu::Task task = job[job.output_planes.tasks][blockIdx.x];
  auto& frame = gpu::shared<Frame>();
  gpu::block_copy(&frame, job[job.frames] + task.item);
  __syncthreads();
  const pixel::Target& target = frame.output.target;
  const OutputPlane output =
      OutputPlane::of(target, static_cast<int>(task.index % OutputPlane::kMaxPlanes));
  const OutputPlaneFiller filler(frame.planes, job.workspace, target,
                                 frame.output.memory(job.workspace), output);
  const u32 first = task.index / OutputPlane::kMaxPlanes * kOutputRunsPerBlock;
  const u32 end = min(first + kOutputRunsPerBlock, output.runs());
  for (u32 run = first + threadIdx.x; run < end; run += kThreads) {
    filler.fill_run(static_cast<int>(run % output.runs_across()),
                    static_cast<int>(run / output.runs_across()));
  }
}

}  // namespace fill_output_planes_kernel

void fill_output_planes(const Job& job, Stream stream) {
  using namespace fill_output_planes_kernel;
  gpu::launch(fill_plane_runs, {job.output_planes.count, kThreads, 0, gpu::Priority::low}, stream,
              job);
}

}  // namespace pixrush::jpeg
