// The driver of a build without nvcc, which finds no GPU. needs_cuda.hpp generates the rest.
#include "core/fail.hpp"
#include "gpu/driver/driver.hpp"

namespace pixrush::gpu {
namespace {

constexpr const char* kProblem =
    "this pixrush was built without CUDA; put nvcc from CUDA 13 or later on the PATH, and rebuild";

}  // namespace

void fail_without_cuda() { fail(ErrorKind::device, kProblem); }

GpuCensus driver::query_devices() { return {0, kProblem}; }
u64 driver::started_gpus() { return 0; }
bool driver::may_have_gpu() { return false; }
size_t driver::guard_bytes() { return 0; }
void driver::mark_uninitialized(void* /*memory*/, size_t /*bytes*/) {}
void driver::mark_inaccessible(void* /*memory*/, size_t /*bytes*/) {}

}  // namespace pixrush::gpu
