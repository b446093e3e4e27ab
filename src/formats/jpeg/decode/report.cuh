#pragma once

#include "formats/jpeg/decode/job.hpp"
#include "gpu/device/kernel.cuh"

namespace pixrush::jpeg {

__device__ __forceinline__ void report(const Job& job, const Scan& scan, u32 finding) {
  atomicOr(&job[job.reports][scan.picture].findings, finding);
}

// For findings that may be none. If they are damage, it notes the row.
__device__ __forceinline__ void report_at(const Job& job, const Scan& scan, u32 findings, u32 mcu) {
  if (findings == 0) {
    return;
  }
  report(job, scan, findings);
  if (findings >= Report::kDataEnds) {
    atomicMin(&job[job.reports][scan.picture].first_bad_row, scan.row_of(mcu));
  }
}

}  // namespace pixrush::jpeg
