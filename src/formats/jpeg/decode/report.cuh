#pragma once

#include "formats/jpeg/decode/job.hpp"
#include "gpu/device/kernel.cuh"

namespace pixrush::jpeg {

__device__ __forceinline__ void report(const Job& job, const Scan& scan, u32 flag) {
  atomicOr(&job[job.reports][scan.frame].flags, flag);
}

// Records the flags, if there are any. If they include an error, also records the MCU's row.
__device__ __forceinline__ void report_at(const Job& job, const Scan& scan, u32 flags, u32 mcu) {
  if (flags == 0) {
    return;
  }
  report(job, scan, flags);
  if (flags >= Report::kDataEnds) {
    atomicMin(&job[job.reports][scan.frame].first_bad_row, scan.row_of(mcu));
  }
}

}  // namespace pixrush::jpeg
