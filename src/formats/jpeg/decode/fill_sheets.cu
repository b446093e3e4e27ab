// Makes the output of modes `ycbcr` and `nv12`.
#include "formats/jpeg/decode/job.hpp"
#include "formats/jpeg/decode/sheets.hpp"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg {
namespace fill_sheets_kernel {

constexpr u32 kThreads = 256;

// One thread for a few runs of one sheet.
__global__ void __launch_bounds__(kThreads) fill_sheet_runs(Job job) {
  const gpu::Task task = job[job.sheets.tasks][blockIdx.x];
  auto& picture = gpu::shared<Picture>();
  gpu::block_copy(&picture, job[job.pictures] + task.item);
  __syncthreads();
  const pixel::Target& target = picture.output.target;
  const Sheet sheet = Sheet::of(target, static_cast<int>(task.index % Sheet::kMaxSheets));
  const SheetFiller filler(picture.planes, job.workspace, target,
                           picture.output.memory(job.workspace), sheet);
  const u32 first = task.index / Sheet::kMaxSheets * kSheetRunsPerBlock;
  const u32 end = min(first + kSheetRunsPerBlock, sheet.runs());
  for (u32 run = first + threadIdx.x; run < end; run += kThreads) {
    filler.fill_run(static_cast<int>(run % sheet.runs_across()),
                    static_cast<int>(run / sheet.runs_across()));
  }
}

}  // namespace fill_sheets_kernel

void fill_sheets(const Job& job, Stream stream) {
  using namespace fill_sheets_kernel;
  gpu::launch(fill_sheet_runs, {job.sheets.count, kThreads, 0, gpu::Priority::low}, stream, job);
}

}  // namespace pixrush::jpeg
