#pragma once

#include "gpu/kernel.cuh"
#include "jpeg/decode/job.hpp"

namespace pixrush::jpeg {

__device__ __forceinline__ void report(const Job& job, const Scan& scan, u32 finding) {
  atomicOr(&job[job.reports][scan.picture].findings, finding);
}

__device__ __forceinline__ void report_damage(const Job& job, const Scan& scan, u32 finding,
                                              u32 mcu) {
  report(job, scan, finding);
  atomicMin(&job[job.reports][scan.picture].first_bad_row, scan.row_of(mcu));
}

}  // namespace pixrush::jpeg
