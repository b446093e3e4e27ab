#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "bench/cases/operator_case.hpp"
#include "bench/cases/standard.hpp"
#include "bench/rivals/filter_workload.hpp"
#include "core/fail.hpp"
#include "core/samples.hpp"

#include "pixrush/pixrush.h"

namespace pixrush::bench::filters {
namespace {

// The multiply-adds that a multiprocessor of an H100 does in a cycle. The first figure is for
// floats. The second is for its tensor cores, which multiply halves, and bytes by two-byte weights.
constexpr double kFloatProductsPerCycle = 128;
constexpr double kTensorProductsPerCycle = 2048;

enum class Call { filter2d, separable, gaussian_blur };

struct PixelFormat {
  const char* name;
  int channels;
  DType dtype;
};

// Returns random samples: bytes over their whole range, or floating-point values from 0 to 1.
std::vector<u8> noise(const ImageView& shape, std::mt19937& random) {
  std::vector<u8> bytes(shape.packed_bytes());
  with_sample_type(shape.dtype, [&]<class Sample>(Sample sample) {
    const float unit = is_floating(shape.dtype) ? 0x1p-32F : 0x1p-24F;
    for (size_t at = 0; at < bytes.size(); at += sizeof sample) {
      sample = from_float<Sample>(static_cast<float>(random()) * unit);
      std::memcpy(&bytes[at], &sample, sizeof sample);
    }
  });
  return bytes;
}

std::vector<float> random_weights(int count, std::mt19937& random) {
  std::vector<float> weights(count);
  std::ranges::generate(weights, [&] { return static_cast<float>(random()); });
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (float& weight : weights) {
    weight = static_cast<float>(weight / sum);
  }
  return weights;
}

void run_uhd(Runner& runner, Call call, const PixelFormat& format, int kernel_size) {
  Context context;
  std::mt19937 random(kernel_size);
  ImageView input{nullptr, 3840, 2160, format.channels, format.dtype};
  std::vector<u8> samples = noise(input, random);
  input.data = samples.data();
  const bool is_separable = call != Call::filter2d;
  std::vector<float> weights =
      random_weights(is_separable ? kernel_size : kernel_size * kernel_size, random);
  if (call == Call::gaussian_blur) {
    weights = {2 / 64.F, 7 / 64.F, 14 / 64.F, 18 / 64.F, 14 / 64.F, 7 / 64.F, 2 / 64.F};
  }
  const FilterOptions options{.border = Border::replicate, .precision = Precision::fast};
  const std::vector<Gaussian> gaussian{{.size = kernel_size}};
  const std::vector<SeparableKernel> separable{{weights, weights}};
  const std::vector<Kernel> kernels_2d{{kernel_size, kernel_size, weights}};
  const auto filter = [&](const ImageView& image, const RunOptions& run) {
    if (call == Call::gaussian_blur) {
      return context.gaussian_blur(image, gaussian, options, run);
    }
    return is_separable ? context.separable(image, separable, options, run)
                        : context.filter2d(image, kernels_2d, options, run);
  };
  const std::vector copies(divide_up(kWorkingSetBytes, input.packed_bytes()), input);
  const Batch in = context.upload(copies);
  const Batch out = context.upload(copies);
  const Image expected = filter(input, {.engine = Engine::cpu})[0];
  const FilterWorkload workload{kernel_size, weights, is_separable, in, out, expected};
  const Enqueue enqueue = [&](size_t iteration, Stream stream) {
    RunOptions run{.stream = stream};
    run.out.push_back(workload.out_at(iteration));
    filter(workload.in_at(iteration), run);
  };
  const double error = max_error(workload, enqueue, 0);
  if (!(error <= (format.dtype == DType::float16 ? 0x1p-10 : 0))) {
    fail(ErrorKind::device, "the filtered image is off by ", error);
  }
  const double count = static_cast<double>(samples.size()) / size_of(format.dtype);
  const double rate =
      format.dtype == DType::float32 ? kFloatProductsPerCycle : kTensorProductsPerCycle;
  measure_operator(runner, "one call for each image", enqueue,
                   {2.0 * samples.size(),
                    count * (is_separable ? 2 * kernel_size : kernel_size * kernel_size) / rate});
  runner.measure_rival("npp", [&] { return make_npp(workload); });
}

// One iteration of a search for the best filter, through the C interface: it filters images and
// compares them with their targets.
class FilterSearch {
 public:
  static constexpr int kTaps = 7;
  static constexpr size_t kNumImages = 200;
  static constexpr ImageView kShape{nullptr, 321, 481, 1};
  static constexpr size_t kSetBytes = kNumImages * kShape.packed_bytes();

  FilterSearch() {
    check_status(pixrush_context_create(nullptr, &context_, &error_));
    for (size_t i = 0; i < 2 * kNumImages; ++i) {
      samples_.push_back(noise(kShape, random_));
      views_.at(i / kNumImages).push_back(kShape);
      views_.at(i / kNumImages).back().data = samples_.back().data();
    }
    for (size_t bytes = 0; bytes < kWorkingSetBytes; bytes += 2 * kSetBytes) {
      sets_.push_back({upload(views_[0]), upload(views_[1])});
    }
  }
  FilterSearch(const FilterSearch&) = delete;
  FilterSearch& operator=(const FilterSearch&) = delete;
  ~FilterSearch() {
    pixrush_error_free(error_);
    pixrush_context_free(context_);
  }

  using Scores = std::unique_ptr<pixrush_tensors, void (*)(pixrush_tensors*)>;
  Scores run(size_t iteration, Stream stream) {
    const auto& [images, targets] = sets_[iteration % sets_.size()];
    const pixrush_separable_kernel kernel{sizeof kernel, weights_.data(), nullptr, kTaps, 0};
    pixrush_run_options run{};
    run.size = sizeof run;
    run.stream = stream;
    pixrush_batch* batch = nullptr;
    check_status(pixrush_separable(context_, images.entries.data(), kNumImages, &kernel, 1, nullptr,
                                   &run, &batch, &error_));
    const GpuImages filtered = describe(batch);
    pixrush_tensors* scores = nullptr;
    check_status(pixrush_compare(context_, filtered.entries.data(), kNumImages,
                                 targets.entries.data(), kNumImages, nullptr, &run, &scores,
                                 &error_));
    return {scores, pixrush_tensors_free};
  }

  void check() {
    std::vector<double> scores(kNumImages);
    check_status(pixrush_tensors_read(run(0, nullptr).get(), 0, scores.data(),
                                      scores.size() * sizeof(double), nullptr, &error_));
    Context cpu({.device = Device::cpu()});
    if (scores != cpu.compare(cpu.separable(views_[0], {{weights_, weights_}}), views_[1])
                      .to_vector<double>()) {
      fail(ErrorKind::device, "the scores are not the CPU's");
    }
  }

 private:
  struct GpuImages {
    std::shared_ptr<pixrush_batch> batch;
    std::vector<pixrush_image> entries;
  };

  void check_status(pixrush_status status) const {
    if (status != PIXRUSH_OK) {
      fail(ErrorKind::device, pixrush_error_message(error_));
    }
  }

  GpuImages describe(pixrush_batch* batch) {
    GpuImages images{{batch, pixrush_batch_free}, std::vector<pixrush_image>(kNumImages)};
    images.entries[0].size = sizeof(pixrush_image);
    check_status(pixrush_batch_images(batch, images.entries.data(), kNumImages, &error_));
    return images;
  }

  GpuImages upload(const std::vector<ImageView>& views) {
    std::vector<pixrush_image> images(views.size());
    for (size_t i = 0; i < views.size(); ++i) {
      images[i].size = sizeof images[i];
      images[i].data = views[i].data;
      images[i].width = kShape.width;
      images[i].height = kShape.height;
      images[i].channels = 1;
    }
    pixrush_batch* batch = nullptr;
    check_status(pixrush_upload(context_, images.data(), images.size(), nullptr, &batch, &error_));
    return describe(batch);
  }

  std::mt19937 random_{kTaps};
  std::vector<float> weights_ = random_weights(kTaps, random_);
  std::vector<std::vector<u8>> samples_;
  std::array<std::vector<ImageView>, 2> views_;  // The images, and a target for each.
  pixrush_context* context_ = nullptr;
  pixrush_error* error_ = nullptr;
  std::vector<std::array<GpuImages, 2>> sets_;
};

void run_search(Runner& runner) {
  FilterSearch search;
  search.check();
  measure_operator(runner, "pixrush_separable, pixrush_batch_images and pixrush_compare",
                   [&](size_t iteration, Stream stream) { search.run(iteration, stream); },
                   {4.0 * FilterSearch::kSetBytes,
                    2.0 * FilterSearch::kTaps * FilterSearch::kSetBytes / kTensorProductsPerCycle});
}

}  // namespace

}  // namespace pixrush::bench::filters

namespace pixrush::bench {

std::vector<Case> filter_cases() {
  using filters::Call;
  using filters::PixelFormat;
  constexpr PixelFormat kColor{"u8c3", 3, DType::uint8};
  std::vector<Case> cases;
  const auto add = [&](const char* name, Call call, const PixelFormat& format, int kernel_size) {
    cases.push_back(operator_case(
        concat(name, "/", format.name, "/", kernel_size), "a 4K image",
        [=](Runner& runner) { filters::run_uhd(runner, call, format, kernel_size); }));
  };
  for (const PixelFormat& format :
       {PixelFormat{"f32", 1, DType::float32}, PixelFormat{"f16", 1, DType::float16}, kColor}) {
    for (const int kernel_size : {3, 5, 7, 15}) {
      add("filter", Call::filter2d, format, kernel_size);
    }
  }
  add("separable", Call::separable, kColor, 7);
  add("separable", Call::separable, kColor, 15);
  cases.push_back(operator_case("separable/small",
                                "200 grey images of 321 x 481, filtered with 7 taps and compared",
                                filters::run_search));
  add("gaussian", Call::gaussian_blur, kColor, 7);
  return cases;
}

}  // namespace pixrush::bench
