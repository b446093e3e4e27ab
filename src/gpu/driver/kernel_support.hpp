// The functions of cuda_driver.cpp that the kernels' translation units call.
#pragma once

#include <cuda_runtime_api.h>

namespace pixrush::gpu {

// Throws Error unless `status` is success.
void check(cudaError_t status, const char* action);

// CUDA loads a kernel when it is first launched, and waits for all work on the GPU to do so. That
// would stall a model at any later time, so all kernels are loaded when a GPU is first used. Each
// unit that nvcc compiles is a module, and registers one of its kernels as it is initialised.
bool register_module(const void* kernel) noexcept;

}  // namespace pixrush::gpu
