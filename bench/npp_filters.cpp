// NPP's filters, which are opened at run time.
#include <cuda.h>
#include <nppi_filtering_functions.h>

#include <algorithm>
#include <cmath>

#include "bench/filter_work.hpp"
#include "bench/meter.hpp"
#include "core/shared_library.hpp"
#include "core/views.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

// The function of that name, and the name.
#define PIXRUSH_NPP(name) named<decltype(name)>(#name)

namespace pixrush::bench::filters {
namespace {

template <class Function>
struct Named {
  Function* function;
  std::string name;
};

template <class Function>
Named<Function> named(const char* name) {
  find_function<void()>("libnppc.so.13", "nppGetLibVersion");  // The next one needs it.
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

// Of the current GPU.
int fact(CUdevice_attribute attribute) {
  const auto ask =
      find_function<decltype(cuDeviceGetAttribute)>("libcuda.so.1", "cuDeviceGetAttribute");
  int value = 0;
  if (ask(&value, attribute, gpu::driver::current_device()) != CUDA_SUCCESS) {
    fail(ErrorKind::device, "cannot describe the GPU to NPP");
  }
  return value;
}

// What NPP's calls need beside the images.
struct Tools {
  static constexpr int kDivisor = 1 << 16;

  explicit Tools(const Work& work)
      : between(gpu::allocate(gpu::MemoryKind::device, work.in_at(0).packed_bytes())) {
    const std::vector<float> flipped(work.weights.rbegin(), work.weights.rend());
    std::vector<int> whole(flipped.size());
    std::ranges::transform(flipped, whole.begin(),
                           [](float w) { return std::lround(w * kDivisor); });
    floats = upload(flipped);
    integers = upload(whole);
    context.nCudaDeviceId = gpu::driver::current_device();
    context.nMultiProcessorCount = fact(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    context.nMaxThreadsPerMultiProcessor = fact(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    context.nMaxThreadsPerBlock = fact(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    context.nSharedMemPerBlock = fact(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    context.nCudaDevAttrComputeCapabilityMajor = fact(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    context.nCudaDevAttrComputeCapabilityMinor = fact(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    context.nStreamFlags = CU_STREAM_NON_BLOCKING;
  }

  gpu::Allocation between;  // Two passes.
  gpu::Allocation floats;
  gpu::Allocation integers;
  NppStreamContext context{};
};

struct Pass {
  std::string name;
  bool has_border;
  std::function<NppStatus(const ImageView& in, const ImageView& out, NppStreamContext)> run;
};

template <class Sample, class... Rest, class... Kernel>
Pass with_border(const Named<NppStatus(const Sample*, int, Rest...)>& call, Kernel... kernel) {
  return {call.name, true,
          [=](const ImageView& in, const ImageView& out, NppStreamContext context) {
            const NppiSize size{in.width, in.height};
            return call.function(static_cast<const Sample*>(in.data), in.pitch_bytes, size, {0, 0},
                                 static_cast<Sample*>(out.data), out.pitch_bytes, size, kernel...,
                                 NPP_BORDER_REPLICATE, context);
          }};
}

// These calls read past what they filter. So they leave out rows at the top and the bottom, and
// their rows' ends are wrong. NPP is let off that work.
template <class Sample, class... Rest, class... Kernel>
Pass without_border(const Named<NppStatus(const Sample*, int, Rest...)>& call, int side,
                    Kernel... kernel) {
  return {call.name, false,
          [=](const ImageView& in, const ImageView& out, NppStreamContext context) {
            const int rows = side / 2 + 1;
            const size_t first = rows * in.pitch_bytes / sizeof(Sample);
            return call.function(static_cast<const Sample*>(in.data) + first, in.pitch_bytes,
                                 static_cast<Sample*>(out.data) + first, out.pitch_bytes,
                                 {in.width, in.height - 2 * rows}, kernel..., context);
          }};
}

using Way = std::vector<Pass>;

std::vector<Way> whole_ways(DType dtype, int side, const float* floats, const int* integers) {
  const NppiSize size{side, side};
  const NppiPoint anchor{side / 2, side / 2};
  if (dtype == DType::float32) {
    return {{with_border(PIXRUSH_NPP(nppiFilterBorder_32f_C1R_Ctx), floats, size, anchor)},
            {without_border(PIXRUSH_NPP(nppiFilter_32f_C1R_Ctx), side, floats, size, anchor)}};
  }
  if (dtype == DType::float16) {
    return {{with_border(PIXRUSH_NPP(nppiFilterBorder32f_16f_C1R_Ctx), floats, size, anchor)},
            {without_border(PIXRUSH_NPP(nppiFilter32f_16f_C1R_Ctx), side, floats, size, anchor)}};
  }
  const int divisor = Tools::kDivisor;
  return {
      {with_border(PIXRUSH_NPP(nppiFilterBorder32f_8u_C3R_Ctx), floats, size, anchor)},
      {without_border(PIXRUSH_NPP(nppiFilter32f_8u_C3R_Ctx), side, floats, size, anchor)},
      {with_border(PIXRUSH_NPP(nppiFilterBorder_8u_C3R_Ctx), integers, size, anchor, divisor)},
      {without_border(PIXRUSH_NPP(nppiFilter_8u_C3R_Ctx), side, integers, size, anchor, divisor)}};
}

// Each call for the rows with each for the columns, and the Gaussian's, which takes any weights.
std::vector<Way> separable_ways(int side, const float* floats, const int* integers) {
  const int anchor = side / 2;
  const int divisor = Tools::kDivisor;
  const Way rows{
      with_border(PIXRUSH_NPP(nppiFilterRowBorder32f_8u_C3R_Ctx), floats, side, anchor),
      with_border(PIXRUSH_NPP(nppiFilterRowBorder_8u_C3R_Ctx), integers, side, anchor, divisor),
      without_border(PIXRUSH_NPP(nppiFilterRow32f_8u_C3R_Ctx), side, floats, side, anchor),
      without_border(PIXRUSH_NPP(nppiFilterRow_8u_C3R_Ctx), side, integers, side, anchor, divisor)};
  const Way columns{
      with_border(PIXRUSH_NPP(nppiFilterColumnBorder32f_8u_C3R_Ctx), floats, side, anchor),
      with_border(PIXRUSH_NPP(nppiFilterColumnBorder_8u_C3R_Ctx), integers, side, anchor, divisor),
      without_border(PIXRUSH_NPP(nppiFilterColumn32f_8u_C3R_Ctx), side, floats, side, anchor),
      without_border(PIXRUSH_NPP(nppiFilterColumn_8u_C3R_Ctx), side, integers, side, anchor,
                     divisor)};
  std::vector<Way> ways{
      {with_border(PIXRUSH_NPP(nppiFilterGaussAdvancedBorder_8u_C3R_Ctx), side, floats)},
      {without_border(PIXRUSH_NPP(nppiFilterGaussAdvanced_8u_C3R_Ctx), side, side, floats)}};
  for (const Pass& first : rows) {
    for (const Pass& second : columns) {
      ways.push_back({first, second});
    }
  }
  return ways;
}

std::unique_ptr<Contender> contender_for(const Way& way, const Work& work,
                                         const std::shared_ptr<const Tools>& tools) {
  const Enqueue enqueue = [way, &work, tools](size_t turn, Stream stream) {
    NppStreamContext context = tools->context;
    context.hStream = stream;
    ImageView in = work.in_at(turn);
    for (const Pass& pass : way) {
      const ImageView out =
          &pass == &way.back() ? work.out_at(turn) : packed_at(tools->between.get(), in);
      if (const NppStatus status = pass.run(in, out, context); status != NPP_SUCCESS) {
        fail(ErrorKind::unsupported, pass.name, " gives the status ", static_cast<int>(status));
      }
      in = out;
    }
  };
  // NPP truncates bytes, and does so after each pass.
  const double tolerance = work.expected.dtype() == DType::uint8 ? 2.5 / 255 : 2e-3;
  const int margin = std::ranges::all_of(way, &Pass::has_border) ? 0 : work.side;
  const std::string setup = way[0].name + (way.size() > 1 ? " and " + way[1].name : "");
  if (const double error = largest_error(work, enqueue, margin); !(error <= tolerance)) {
    fail(ErrorKind::unsupported, setup, " is off by ", error);
  }
  return make_repeater(setup, enqueue);
}

}  // namespace

std::unique_ptr<Contender> make_npp(const Work& work) {
  constexpr double kTrialSeconds = 0.01;
  const auto tools = std::make_shared<const Tools>(work);
  const auto* floats = reinterpret_cast<const float*>(tools->floats.get());
  const auto* integers = reinterpret_cast<const int*>(tools->integers.get());
  std::unique_ptr<Contender> best;
  double best_rate = 0;
  std::string refusal;
  for (const Way& way : work.is_separable
                            ? separable_ways(work.side, floats, integers)
                            : whole_ways(work.expected.dtype(), work.side, floats, integers)) {
    const auto failure = failure_of([&] {
      std::unique_ptr<Contender> next = contender_for(way, work, tools);
      const double rate = measure(*next, kTrialSeconds).per_second;
      if (rate > best_rate) {
        best = std::move(next);
        best_rate = rate;
      }
    });
    refusal = failure ? failure->cause() : refusal;
  }
  if (!best) {
    fail(ErrorKind::unsupported, refusal);
  }
  return best;
}

}  // namespace pixrush::bench::filters
