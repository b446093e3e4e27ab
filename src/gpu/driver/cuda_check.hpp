#pragma once

#include <cuda_runtime_api.h>

namespace pixrush::gpu {

// Throws Error unless `status` is success.
void check(cudaError_t status, const char* action);

}  // namespace pixrush::gpu
