// The implementation of gpu/driver/driver.hpp on CUDA's runtime.
#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "core/fail.hpp"
#include "core/polling.hpp"
#include "core/process.hpp"
#include "core/shared_library.hpp"
#include "gpu/driver/devices.hpp"
#include "gpu/driver/driver.hpp"
#include "gpu/driver/kernel_support.hpp"

namespace pixrush::gpu {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) {
    return;
  }
  cudaGetLastError();  // Otherwise the next launch would report this failure as its own.
  const char* advice = status == cudaErrorNoKernelImageForDevice
                           ? "; rebuild pixrush with this GPU in CMAKE_CUDA_ARCHITECTURES"
                           : "";
  fail(status == cudaErrorMemoryAllocation ? ErrorKind::out_of_memory : ErrorKind::device,
       "cannot ", action, ": ", cudaGetErrorString(status), advice);
}

namespace {

// Translation units register here in any order as the library is loaded, so this struct must need
// no constructor.
struct Anchors {
  std::array<const void*, 64> kernels;
  size_t count;
};
constinit Anchors anchors{};

}  // namespace

bool register_module(const void* kernel) noexcept {
  if (anchors.count == anchors.kernels.size()) {
    return false;  // The module is then loaded lazily.
  }
  anchors.kernels[anchors.count++] = kernel;
  return true;
}

namespace driver {
namespace {

constexpr int kMaxGpus = 64;

// The driver refuses a version that is later than its own, as the toolkit's may be. CUDA 12.5 has
// all of these functions, with the signatures that the headers declare.
constexpr unsigned kEntryPointVersion = 12050;

template <class Function>
Function* find(const char* name) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, kEntryPointVersion, cudaEnableDefault),
        "find the driver's functions");
  if (function == nullptr) {
    fail(ErrorKind::device, "the driver has no ", name);
  }
  return reinterpret_cast<Function*>(function);
}

void check_driver(CUresult status, const char* action) {
  if (status != CUDA_SUCCESS) {
    fail(ErrorKind::device, "cannot ", action, ": the driver's error ", static_cast<int>(status));
  }
}

int attribute_of(int device, cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, device), "describe the GPU");
  return value;
}

// The driver's functions are looked up rather than linked, so that the library loads where there is
// no driver.
struct Functions {
  decltype(&cuCtxGetCurrent) get_context = find<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(&cuCtxSetCurrent) set_context = find<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  decltype(&cuPointerGetAttributes) get_attributes =
      find<decltype(cuPointerGetAttributes)>("cuPointerGetAttributes");
  decltype(&cuCtxRecordEvent) record_event = find<decltype(cuCtxRecordEvent)>("cuCtxRecordEvent");
};

const Functions& functions() {
  static const Functions found;
  return found;
}

// Loads all kernels on the current GPU. A kernel that cannot be loaded reports that at its launch.
void load_all_kernels() {
  auto* get_module = find<decltype(cuFuncGetModule)>("cuFuncGetModule");
  auto* get_count = find<decltype(cuModuleGetFunctionCount)>("cuModuleGetFunctionCount");
  auto* enumerate = find<decltype(cuModuleEnumerateFunctions)>("cuModuleEnumerateFunctions");
  auto* load = find<decltype(cuFuncLoad)>("cuFuncLoad");
  for (const void* kernel : std::span(anchors.kernels).first(anchors.count)) {
    CUfunction anchor = nullptr;
    CUmodule module = nullptr;
    unsigned count = 0;
    if (cudaGetFuncBySymbol(&anchor, kernel) != cudaSuccess ||
        get_module(&module, anchor) != CUDA_SUCCESS || get_count(&count, module) != CUDA_SUCCESS) {
      cudaGetLastError();
      continue;
    }
    std::vector<CUfunction> all(count);
    if (enumerate(all.data(), count, module) == CUDA_SUCCESS) {
      std::ranges::for_each(all, load);
    }
  }
}

}  // namespace

GpuCensus query_devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess) {
    static const Process first_user;  // In a forked child the runtime repeats its parent's answer.
    return first_user.is_current() ? GpuCensus{count, {}} : GpuCensus{0, kForkedFromCuda};
  }
  cudaGetLastError();
  // A forked child gets this status if another library started CUDA in the parent.
  if (status == cudaErrorInitializationError) {
    return {0, concat("CUDA does not start. The usual cause is that ", kForkedFromCuda)};
  }
  int version = 0;
  cudaDriverGetVersion(&version);
  constexpr const char* kAdvice = "; install NVIDIA's driver, release 580 or later";
  if (version == 0) {
    return {0, concat("no NVIDIA driver was found", kAdvice)};
  }
  if (status == cudaErrorInsufficientDriver) {
    return {0, concat("the driver is for CUDA ", version / 1000, ".", version % 1000 / 10,
                      " and pixrush needs 13", kAdvice)};
  }
  return {0, concat("the driver reports '", cudaGetErrorString(status),
                    "'; check nvidia-smi and CUDA_VISIBLE_DEVICES")};
}

std::string kernel_problem(int device) {
  const int major = attribute_of(device, cudaDevAttrComputeCapabilityMajor);
  const int minor = attribute_of(device, cudaDevAttrComputeCapabilityMinor);
  int driver_version = 0;
  check(cudaDriverGetVersion(&driver_version), "ask for the driver's version");
  return architecture_problem(PIXRUSH_ARCHITECTURES, 10 * major + minor,
                              driver_version >= CUDA_VERSION);
}

DeviceProperties describe(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "describe the GPU");
  std::array<char, 32> pci_id{};
  check(cudaDeviceGetPCIBusId(pci_id.data(), pci_id.size(), device), "describe the GPU");
  const int kilohertz = attribute_of(device, cudaDevAttrClockRate);
  return {properties.name, pci_id.data(), properties.multiProcessorCount, 1e3 * kilohertz};
}

// The runtime would load and initialise the driver, so this function asks the driver directly, and
// only if it is already loaded.
u64 started_gpus() {
  const std::unique_ptr<void, int (*)(void*)> library(
      dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), dlclose);
  int count = 0;
  if (!library || find_function<decltype(cuDeviceGetCount)>(
                      library.get(), "cuDeviceGetCount")(&count) != CUDA_SUCCESS) {
    return 0;
  }
  u64 started = 0;
  auto* get_state = find_function<decltype(cuDevicePrimaryCtxGetState)>(
      library.get(), "cuDevicePrimaryCtxGetState");
  for (CUdevice device = 0; device < std::min(count, kMaxGpus); ++device) {
    unsigned flags = 0;
    int active = 0;
    get_state(device, &flags, &active);
    started |= static_cast<u64>(active) << device;
  }
  // A program may have made a context of its own.
  CUcontext context = nullptr;
  find_function<CUresult(CUcontext*)>(library.get(), "cuCtxGetCurrent")(&context);
  CUdevice current = 0;
  if (context != nullptr && find_function<CUresult(CUdevice*)>(
                                library.get(), "cuCtxGetDevice")(&current) == CUDA_SUCCESS) {
    started |= u64{1} << current;
  }
  return started;
}

bool may_have_gpu() { return machine_has_nvidia_gpu(); }

// In a thread without a context the answer is GPU 0, for which the runtime takes a lock.
int current_device() {
  CUcontext context = nullptr;
  if (functions().get_context(&context) == CUDA_SUCCESS && context == nullptr) {
    return 0;
  }
  int device = 0;
  check(cudaGetDevice(&device), "ask for the current GPU");
  return device;
}

// Going back with cudaSetDevice would start a context on GPU 0 in every thread that had none.
ThreadState enter_device(int device) {
  CUcontext before = nullptr;
  functions().get_context(&before);
  // A call enters its GPU several times, and most threads are on that GPU already.
  static std::array<std::atomic<CUcontext>, kMaxGpus> primaries;
  if (before == nullptr || before != primaries.at(device)) {
    check(cudaSetDevice(device), "select the GPU");
    CUcontext primary = nullptr;
    functions().get_context(&primary);
    primaries.at(device) = primary;
  }
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  check(cudaThreadExchangeStreamCaptureMode(&mode), "set the thread's capture mode");
  static std::array<std::once_flag, kMaxGpus> loaded;
  std::call_once(loaded.at(device), load_all_kernels);
  return {before, mode};
}

void leave_device(ThreadState before) noexcept {
  auto mode = static_cast<cudaStreamCaptureMode>(before.capture_mode);
  cudaThreadExchangeStreamCaptureMode(&mode);
  CUcontext current = nullptr;
  functions().get_context(&current);
  if (current != before.context) {
    functions().set_context(static_cast<CUcontext>(before.context));
  }
}

void synchronize_device() { check(cudaDeviceSynchronize(), "wait for the GPU"); }

void* allocate(MemoryKind kind, size_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = kind == MemoryKind::device
                                 ? cudaMalloc(&memory, bytes)
                                 : cudaHostAlloc(&memory, bytes, cudaHostAllocPortable);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status, "allocate memory");
  return memory;
}

void deallocate(MemoryKind kind, void* memory) noexcept {
  // Freeing fails only as the process ends, or once the GPU is lost.
  if ((kind == MemoryKind::device ? cudaFree(memory) : cudaFreeHost(memory)) != cudaSuccess) {
    cudaGetLastError();
  }
}

// cudaFreeAsync takes cudaMalloc's memory too, and releases it when its stream is next waited for.
void deallocate_unused(void* memory) noexcept {
  cudaStream_t idle = nullptr;
  if (cudaStreamCreateWithFlags(&idle, cudaStreamNonBlocking) == cudaSuccess &&
      cudaFreeAsync(memory, idle) == cudaSuccess) {
    cudaStreamSynchronize(idle);
  } else {  // Some GPUs have no stream-ordered allocator.
    cudaFree(memory);
  }
  if (idle != nullptr) {
    cudaStreamDestroy(idle);
  }
  cudaGetLastError();
}

// cudaPointerGetAttributes does not give the allocation's extent, so this function asks the driver.
Location locate(const void* memory) {
  unsigned type = 0;  // The type stays 0 for memory that CUDA does not know.
  Location location;
  const void* for_kernels = nullptr;
  std::array names = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                      CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                      CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
  std::array<void*, names.size()> values = {&type, &location.device, &location.start,
                                            &location.bytes, static_cast<void*>(&for_kernels)};
  check_driver(functions().get_attributes(names.size(), names.data(), values.data(),
                                          reinterpret_cast<CUdeviceptr>(memory)),
               "ask where memory lies");
  // Some systems map registered memory at another address for kernels. Such memory counts as
  // pageable.
  if (type == 0 || (type == CU_MEMORYTYPE_HOST && for_kernels != memory)) {
    return {};
  }
  location.kind = type == CU_MEMORYTYPE_HOST ? MemoryKind::pinned : MemoryKind::device;
  return location;
}

size_t guard_bytes() { return 0; }
void mark_uninitialized(void* /*memory*/, size_t /*bytes*/) {}
void mark_inaccessible(void* /*memory*/, size_t /*bytes*/) {}
void mark_uninitialized_on(Stream /*stream*/, void* /*memory*/, size_t /*bytes*/) {}
void mark_inaccessible_on(Stream /*stream*/, void* /*memory*/, size_t /*bytes*/) {}

Stream create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return stream;
}

void destroy_stream(Stream stream) noexcept { cudaStreamDestroy(stream); }

u64 stream_id(Stream stream) {
  unsigned long long id = 0;
  check(cudaStreamGetId(stream, &id), "identify the stream");
  return id;
}

void wait_for_event(Stream stream, EventHandle event) {
  check(cudaStreamWaitEvent(stream, event), "order a stream after an event");
}

bool is_capturing(Stream stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "use the stream");
  return status != cudaStreamCaptureStatusNone;
}

EventHandle create_event(bool wakes) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event,
                                 (wakes ? cudaEventBlockingSync : 0) | cudaEventDisableTiming),
        "create an event");
  return event;
}

void destroy_event(EventHandle event) noexcept { cudaEventDestroy(event); }

void record_event(EventHandle event, Stream stream) {
  check(cudaEventRecord(event, stream), "record an event on the stream");
}

void record_device_event(EventHandle event) {
  CUcontext context = nullptr;
  functions().get_context(&context);
  check_driver(functions().record_event(context, event), "record an event for the whole GPU");
}

bool event_done(EventHandle event) {
  const cudaError_t status = cudaEventQuery(event);
  if (status == cudaErrorNotReady) {
    return false;
  }
  check(status, "ask about an event");
  return true;
}

void nap_until_event(EventHandle event) {
  while (!poll_briefly([event] { return event_done(event); })) {
  }
}

void synchronize_event(EventHandle event) {
  check(cudaEventSynchronize(event), "wait for the GPU");
}

void copy(std::span<const Copy> copies, Stream stream) {
  if (copies.size() == 1) {
    const Copy& only = copies.front();
    check(cudaMemcpyAsync(only.to, only.from, only.bytes, cudaMemcpyDefault, stream), "copy");
    return;
  }
  std::vector<void*> to;
  std::vector<const void*> from;
  std::vector<size_t> bytes;
  for (const Copy& each : copies) {
    if (each.bytes > 0) {
      to.push_back(each.to);
      from.push_back(each.from);
      bytes.push_back(each.bytes);
    }
  }
  if (to.empty()) {
    return;
  }
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  size_t first_with_attributes = 0;
  check(cudaMemcpyBatchAsync(to.data(), from.data(), bytes.data(), to.size(), &attributes,
                             &first_with_attributes, 1, stream),
        "copy");
}

void clear(void* memory, size_t bytes, Stream stream) {
  check(cudaMemsetAsync(memory, 0, bytes, stream), "clear memory");
}

}  // namespace driver
}  // namespace pixrush::gpu
