#include <cstdlib>
#include <memory>

#include "core/fail.hpp"
#include "gpu/device/kernel.cuh"
#include "support/platform.hpp"

namespace pixrush::test {
namespace {

__global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

}  // namespace

void stall(Stream stream) { gpu::launch(spin, {1, gpu::kWarpSize}, stream, 200'000'000LL); }

std::function<void()> capture(Stream stream, const std::function<void()>& enqueue) {
  gpu::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "begin a capture");
  const std::optional<Error> failure = failure_of(enqueue);
  cudaGraph_t graph = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream, &graph);
  const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner(graph, cudaGraphDestroy);
  if (failure) {
    throw Error(*failure);
  }
  gpu::check(status, "end a capture");
  cudaGraphExec_t exec = nullptr;
  gpu::check(cudaGraphInstantiate(&exec, graph), "make a graph ready");
  return [shared_exec = std::shared_ptr<CUgraphExec_st>(exec, cudaGraphExecDestroy), stream] {
    gpu::check(cudaGraphLaunch(shared_exec.get(), stream), "launch a graph");
  };
}

void vary_schedule(unsigned /*seed*/) {}

// Runs under compute-sanitizer are slow, so the variable can lower the factor.
int thoroughness() {
  const char* value = std::getenv("PIXRUSH_THOROUGHNESS");
  return value != nullptr ? std::max(std::atoi(value), 1) : 10;
}

bool is_emulated() { return false; }

}  // namespace pixrush::test

// compute-sanitizer's initcheck does not see what a batch of copies writes. So the linker redirects
// the library's calls here, where PIXRUSH_SINGLE_COPIES splits a batch into single copies.
extern "C" cudaError_t __real_cudaMemcpyBatchAsync(void* const*, const void* const*, const size_t*,
                                                   size_t, cudaMemcpyAttributes*, size_t*, size_t,
                                                   cudaStream_t);

extern "C" cudaError_t __wrap_cudaMemcpyBatchAsync(void* const* to, const void* const* from,
                                                   const size_t* bytes, size_t count,
                                                   cudaMemcpyAttributes* attributes, size_t* firsts,
                                                   size_t attribute_count, cudaStream_t stream) {
  if (std::getenv("PIXRUSH_SINGLE_COPIES") == nullptr) {
    return __real_cudaMemcpyBatchAsync(to, from, bytes, count, attributes, firsts, attribute_count,
                                       stream);
  }
  cudaError_t status = cudaSuccess;
  for (size_t i = 0; i < count && status == cudaSuccess; ++i) {
    status = cudaMemcpyAsync(to[i], from[i], bytes[i], cudaMemcpyDefault, stream);
  }
  return status;
}
