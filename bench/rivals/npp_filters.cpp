// NPP's filters. The library is loaded at run time.
#include <cuda.h>
#include <nppi_filtering_functions.h>

#include <algorithm>
#include <cmath>

#include "bench/measure/timing.hpp"
#include "bench/rivals/filter_workload.hpp"
#include "core/shared_library.hpp"
#include "core/views.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

// Gives the NPP function of that name, together with the name.
#define PIXRUSH_NPP(name) find_npp_function<decltype(name)>(#name)

namespace pixrush::bench::filters {
namespace {

template <class Function>
struct NppFunction {
  Function* function;
  std::string name;
};

template <class Function>
NppFunction<Function> find_npp_function(const char* name) {
  find_function<void()>("libnppc.so.13", "nppGetLibVersion");  // libnppif needs this library.
  return {find_function<Function>("libnppif.so.13", name), name};
}

template <class T>
gpu::Allocation upload(const std::vector<T>& numbers) {
  gpu::Allocation memory = gpu::allocate(gpu::MemoryKind::device, numbers.size() * sizeof(T));
  const gpu::Copy copy{memory.get(), numbers.data(), numbers.size() * sizeof(T)};
  gpu::OwnedStream owned_stream;
  gpu::driver::copy({&copy, 1}, owned_stream.get());
  owned_stream.drain();
  return memory;
}

// Returns an attribute of the current GPU.
int device_attribute(CUdevice_attribute attribute) {
  const auto get_attribute =
      find_function<decltype(cuDeviceGetAttribute)>("libcuda.so.1", "cuDeviceGetAttribute");
  int value = 0;
  if (get_attribute(&value, attribute, gpu::driver::current_device()) != CUDA_SUCCESS) {
    fail(ErrorKind::device, "cannot describe the GPU to NPP");
  }
  return value;
}

// The arguments that NPP's calls need apart from the images.
struct NppResources {
  static constexpr int kDivisor = 1 << 16;

  explicit NppResources(const FilterWorkload& workload)
      : intermediate(gpu::allocate(gpu::MemoryKind::device, workload.in_at(0).packed_bytes())) {
    const std::vector<float> flipped(workload.weights.rbegin(), workload.weights.rend());
    std::vector<int> fixed_point(flipped.size());
    std::ranges::transform(flipped, fixed_point.begin(),
                           [](float w) { return std::lround(w * kDivisor); });
    floats = upload(flipped);
    integers = upload(fixed_point);
    context.nCudaDeviceId = gpu::driver::current_device();
    context.nMultiProcessorCount = device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    context.nMaxThreadsPerMultiProcessor =
        device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    context.nMaxThreadsPerBlock = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    context.nSharedMemPerBlock = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    context.nCudaDevAttrComputeCapabilityMajor =
        device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    context.nCudaDevAttrComputeCapabilityMinor =
        device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    context.nStreamFlags = CU_STREAM_NON_BLOCKING;
  }

  gpu::Allocation intermediate;  // The image between two passes.
  gpu::Allocation floats;
  gpu::Allocation integers;
  NppStreamContext context{};
};

struct Pass {
  std::string name;
  bool has_border;
  std::function<NppStatus(const ImageView& in, const ImageView& out, NppStreamContext)> run;
};

template <class Sample, class... Parameters, class... Kernel>
Pass with_border(const NppFunction<NppStatus(const Sample*, int, Parameters...)>& call,
                 Kernel... kernel) {
  return {call.name, true,
          [=](const ImageView& in, const ImageView& out, NppStreamContext context) {
            const NppiSize size{in.width, in.height};
            return call.function(static_cast<const Sample*>(in.data), in.pitch_bytes, size, {0, 0},
                                 static_cast<Sample*>(out.data), out.pitch_bytes, size, kernel...,
                                 NPP_BORDER_REPLICATE, context);
          }};
}

// These calls read outside the region that they filter. So rows at the top and the bottom are left
// out, and the ends of each row are wrong. The comparison does not charge NPP for the border.
template <class Sample, class... Parameters, class... Kernel>
Pass without_border(const NppFunction<NppStatus(const Sample*, int, Parameters...)>& call,
                    int kernel_size, Kernel... kernel) {
  return {call.name, false,
          [=](const ImageView& in, const ImageView& out, NppStreamContext context) {
            const int rows = kernel_size / 2 + 1;
            const size_t first = rows * in.pitch_bytes / sizeof(Sample);
            return call.function(static_cast<const Sample*>(in.data) + first, in.pitch_bytes,
                                 static_cast<Sample*>(out.data) + first, out.pitch_bytes,
                                 {in.width, in.height - 2 * rows}, kernel..., context);
          }};
}

using Pipeline = std::vector<Pass>;

std::vector<Pipeline> pipelines_2d(DType dtype, int kernel_size, const float* floats,
                                   const int* integers) {
  const NppiSize size{kernel_size, kernel_size};
  const NppiPoint anchor{kernel_size / 2, kernel_size / 2};
  if (dtype == DType::float32) {
    return {
        {with_border(PIXRUSH_NPP(nppiFilterBorder_32f_C1R_Ctx), floats, size, anchor)},
        {without_border(PIXRUSH_NPP(nppiFilter_32f_C1R_Ctx), kernel_size, floats, size, anchor)}};
  }
  if (dtype == DType::float16) {
    return {{with_border(PIXRUSH_NPP(nppiFilterBorder32f_16f_C1R_Ctx), floats, size, anchor)},
            {without_border(PIXRUSH_NPP(nppiFilter32f_16f_C1R_Ctx), kernel_size, floats, size,
                            anchor)}};
  }
  const int divisor = NppResources::kDivisor;
  return {
      {with_border(PIXRUSH_NPP(nppiFilterBorder32f_8u_C3R_Ctx), floats, size, anchor)},
      {without_border(PIXRUSH_NPP(nppiFilter32f_8u_C3R_Ctx), kernel_size, floats, size, anchor)},
      {with_border(PIXRUSH_NPP(nppiFilterBorder_8u_C3R_Ctx), integers, size, anchor, divisor)},
      {without_border(PIXRUSH_NPP(nppiFilter_8u_C3R_Ctx), kernel_size, integers, size, anchor,
                      divisor)}};
}

// Returns every pair of a row filter and a column filter, and the Gaussian filters, which accept
// any weights.
std::vector<Pipeline> separable_pipelines(int kernel_size, const float* floats,
                                          const int* integers) {
  const int anchor = kernel_size / 2;
  const int divisor = NppResources::kDivisor;
  const std::vector<Pass> rows{
      with_border(PIXRUSH_NPP(nppiFilterRowBorder32f_8u_C3R_Ctx), floats, kernel_size, anchor),
      with_border(PIXRUSH_NPP(nppiFilterRowBorder_8u_C3R_Ctx), integers, kernel_size, anchor,
                  divisor),
      without_border(PIXRUSH_NPP(nppiFilterRow32f_8u_C3R_Ctx), kernel_size, floats, kernel_size,
                     anchor),
      without_border(PIXRUSH_NPP(nppiFilterRow_8u_C3R_Ctx), kernel_size, integers, kernel_size,
                     anchor, divisor)};
  const std::vector<Pass> columns{
      with_border(PIXRUSH_NPP(nppiFilterColumnBorder32f_8u_C3R_Ctx), floats, kernel_size, anchor),
      with_border(PIXRUSH_NPP(nppiFilterColumnBorder_8u_C3R_Ctx), integers, kernel_size, anchor,
                  divisor),
      without_border(PIXRUSH_NPP(nppiFilterColumn32f_8u_C3R_Ctx), kernel_size, floats, kernel_size,
                     anchor),
      without_border(PIXRUSH_NPP(nppiFilterColumn_8u_C3R_Ctx), kernel_size, integers, kernel_size,
                     anchor, divisor)};
  std::vector<Pipeline> pipelines{
      {with_border(PIXRUSH_NPP(nppiFilterGaussAdvancedBorder_8u_C3R_Ctx), kernel_size, floats)},
      {without_border(PIXRUSH_NPP(nppiFilterGaussAdvanced_8u_C3R_Ctx), kernel_size, kernel_size,
                      floats)}};
  for (const Pass& first : rows) {
    for (const Pass& second : columns) {
      pipelines.push_back({first, second});
    }
  }
  return pipelines;
}

std::unique_ptr<Implementation> make_checked(const Pipeline& pipeline,
                                             const FilterWorkload& workload,
                                             const std::shared_ptr<const NppResources>& resources) {
  const Enqueue enqueue = [pipeline, &workload, resources](size_t iteration, Stream stream) {
    NppStreamContext context = resources->context;
    context.hStream = stream;
    ImageView in = workload.in_at(iteration);
    for (const Pass& pass : pipeline) {
      const ImageView out = &pass == &pipeline.back()
                                ? workload.out_at(iteration)
                                : packed_at(resources->intermediate.get(), in);
      if (const NppStatus status = pass.run(in, out, context); status != NPP_SUCCESS) {
        fail(ErrorKind::unsupported, pass.name, " gives the status ", static_cast<int>(status));
      }
      in = out;
    }
  };
  // NPP truncates to bytes after each pass.
  const double tolerance = workload.expected.dtype() == DType::uint8 ? 2.5 / 255 : 2e-3;
  const int margin = std::ranges::all_of(pipeline, &Pass::has_border) ? 0 : workload.kernel_size;
  const std::string setup =
      pipeline[0].name + (pipeline.size() > 1 ? " and " + pipeline[1].name : "");
  if (const double error = max_error(workload, enqueue, margin); !(error <= tolerance)) {
    fail(ErrorKind::unsupported, setup, " is off by ", error);
  }
  return make_stream_loop(setup, enqueue);
}

}  // namespace

std::unique_ptr<Implementation> make_npp(const FilterWorkload& workload) {
  constexpr double kTuningSeconds = 0.01;
  const auto resources = std::make_shared<const NppResources>(workload);
  const auto* floats = reinterpret_cast<const float*>(resources->floats.get());
  const auto* integers = reinterpret_cast<const int*>(resources->integers.get());
  std::unique_ptr<Implementation> best;
  double best_rate = 0;
  std::string last_error;
  for (const Pipeline& pipeline :
       workload.is_separable
           ? separable_pipelines(workload.kernel_size, floats, integers)
           : pipelines_2d(workload.expected.dtype(), workload.kernel_size, floats, integers)) {
    const auto failure = failure_of([&] {
      std::unique_ptr<Implementation> next = make_checked(pipeline, workload, resources);
      const double rate = measure(*next, kTuningSeconds).per_second;
      if (rate > best_rate) {
        best = std::move(next);
        best_rate = rate;
      }
    });
    last_error = failure ? failure->cause() : last_error;
  }
  if (!best) {
    fail(ErrorKind::unsupported, last_error);
  }
  return best;
}

}  // namespace pixrush::bench::filters
