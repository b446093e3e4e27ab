#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "bench/filter_work.hpp"
#include "core/fail.hpp"
#include "core/samples.hpp"
#include "gpu/driver/stream.hpp"
#include "pixrush/pixrush.h"

namespace pixrush::bench::filters {
namespace {

// What a multiprocessor of an H100 multiplies and adds in a cycle: floats, and on its tensor cores
// halves, and bytes by weights of two bytes.
constexpr double kFloatsInACycle = 128;
constexpr double kTensorProductsInACycle = 2048;

enum class Call { filter2d, separable, gaussian_blur };

struct Shape {
  const char* name;
  int channels;
  DType dtype;
};

// Bytes have their whole range, and the others 0 to 1.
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

void run_large(Contest& contest, Call call, const Shape& shape, int side) {
  Context context;
  std::mt19937 random(side);
  ImageView picture{nullptr, 3840, 2160, shape.channels, shape.dtype};
  std::vector<u8> samples = noise(picture, random);
  picture.data = samples.data();
  const bool is_separable = call != Call::filter2d;
  std::vector<float> weights = random_weights(is_separable ? side : side * side, random);
  if (call == Call::gaussian_blur) {
    weights = {2 / 64.F, 7 / 64.F, 14 / 64.F, 18 / 64.F, 14 / 64.F, 7 / 64.F, 2 / 64.F};
  }
  const FilterOptions options{.border = Border::replicate, .precision = Precision::fast};
  const std::vector<Gaussian> gaussian{{.size = side}};
  const std::vector<SeparableKernel> separable{{weights, weights}};
  const std::vector<Kernel> whole{{side, side, weights}};
  const auto filter = [&](const ImageView& image, const RunOptions& run) {
    if (call == Call::gaussian_blur) {
      return context.gaussian_blur(image, gaussian, options, run);
    }
    return is_separable ? context.separable(image, separable, options, run)
                        : context.filter2d(image, whole, options, run);
  };
  const std::vector copies(divide_up(kRotationBytes, picture.packed_bytes()), picture);
  const Batch in = context.upload(copies);
  const Batch out = context.upload(copies);
  const Image expected = filter(picture, {.engine = Engine::cpu})[0];
  const Work work{side, weights, is_separable, in, out, expected};
  const Enqueue enqueue = [&](size_t turn, Stream stream) {
    RunOptions run{.stream = stream};
    run.out.push_back(work.out_at(turn));
    filter(work.in_at(turn), run);
  };
  const double error = largest_error(work, enqueue, 0);
  if (!(error <= (shape.dtype == DType::float16 ? 0x1p-10 : 0))) {
    fail(ErrorKind::device, "the filtered image is off by ", error);
  }
  const double count = static_cast<double>(samples.size()) / size_of(shape.dtype);
  const double rate = shape.dtype == DType::float32 ? kFloatsInACycle : kTensorProductsInACycle;
  contest.run_ours(*make_repeater("one call for each image", enqueue),
                   {2.0 * samples.size(), count * (is_separable ? 2 * side : side * side) / rate});
  contest.run_rival("npp", [&] { return make_npp(work); });
}

// One round of a search over filters, through the C interface.
class Search {
 public:
  static constexpr int kTaps = 7;
  static constexpr ImageView kShape{nullptr, 321, 481, 1};
  static constexpr size_t kSetBytes = kSmallImages * kShape.packed_bytes();

  Search() {
    succeed(pixrush_context_create(nullptr, &context_, &error_));
    for (size_t i = 0; i < 2 * kSmallImages; ++i) {
      pictures_.push_back(noise(kShape, random_));
      views_.at(i / kSmallImages).push_back(kShape);
      views_.at(i / kSmallImages).back().data = pictures_.back().data();
    }
    for (size_t bytes = 0; bytes < kRotationBytes; bytes += 2 * kSetBytes) {
      sets_.push_back({upload(views_[0]), upload(views_[1])});
    }
  }
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  ~Search() {
    pixrush_error_free(error_);
    pixrush_context_free(context_);
  }

  using Scores = std::unique_ptr<pixrush_tensors, void (*)(pixrush_tensors*)>;
  Scores run(size_t turn, Stream stream) {
    const auto& [images, targets] = sets_[turn % sets_.size()];
    const pixrush_separable_kernel kernel{sizeof kernel, weights_.data(), nullptr, kTaps, 0};
    pixrush_run_options run{};
    run.size = sizeof run;
    run.stream = stream;
    pixrush_batch* batch = nullptr;
    succeed(pixrush_separable(context_, images.entries.data(), kSmallImages, &kernel, 1, nullptr,
                              &run, &batch, &error_));
    const OnGpu filtered = describe(batch);
    pixrush_tensors* scores = nullptr;
    succeed(pixrush_compare(context_, filtered.entries.data(), kSmallImages, targets.entries.data(),
                            kSmallImages, nullptr, &run, &scores, &error_));
    return {scores, pixrush_tensors_free};
  }

  void check() {
    std::vector<double> scores(kSmallImages);
    succeed(pixrush_tensors_read(run(0, nullptr).get(), 0, scores.data(),
                                 scores.size() * sizeof(double), nullptr, &error_));
    Context cpu({.device = Device::cpu()});
    if (scores != cpu.compare(cpu.separable(views_[0], {{weights_, weights_}}), views_[1])
                      .to_vector<double>()) {
      fail(ErrorKind::device, "the scores are not the CPU's");
    }
  }

 private:
  struct OnGpu {
    std::shared_ptr<pixrush_batch> batch;
    std::vector<pixrush_image> entries;
  };

  void succeed(pixrush_status status) const {
    if (status != PIXRUSH_OK) {
      fail(ErrorKind::device, pixrush_error_message(error_));
    }
  }

  OnGpu describe(pixrush_batch* batch) {
    OnGpu all{{batch, pixrush_batch_free}, std::vector<pixrush_image>(kSmallImages)};
    all.entries[0].size = sizeof(pixrush_image);
    succeed(pixrush_batch_images(batch, all.entries.data(), kSmallImages, &error_));
    return all;
  }

  OnGpu upload(const std::vector<ImageView>& views) {
    std::vector<pixrush_image> images(views.size());
    for (size_t i = 0; i < views.size(); ++i) {
      images[i].size = sizeof images[i];
      images[i].data = views[i].data;
      images[i].width = kShape.width;
      images[i].height = kShape.height;
      images[i].channels = 1;
    }
    pixrush_batch* batch = nullptr;
    succeed(pixrush_upload(context_, images.data(), images.size(), nullptr, &batch, &error_));
    return describe(batch);
  }

  std::mt19937 random_{kTaps};
  std::vector<float> weights_ = random_weights(kTaps, random_);
  std::vector<std::vector<u8>> pictures_;
  std::array<std::vector<ImageView>, 2> views_;  // Images, and a target for each.
  pixrush_context* context_ = nullptr;
  pixrush_error* error_ = nullptr;
  std::vector<std::array<OnGpu, 2>> sets_;
};

void run_search(Contest& contest) {
  Search search;
  search.check();
  contest.run_ours(
      *make_repeater("pixrush_separable, pixrush_batch_images and pixrush_compare",
                     [&](size_t turn, Stream stream) { search.run(turn, stream); }),
      {4.0 * Search::kSetBytes, 2.0 * Search::kTaps * Search::kSetBytes / kTensorProductsInACycle});
}

}  // namespace

double largest_error(const Work& work, const Enqueue& enqueue, int margin) {
  gpu::OwnedStream owned_stream;
  const ImageView& shape = work.expected.view();
  gpu::driver::clear(work.out_at(0).data, shape.packed_bytes(), owned_stream.get());
  enqueue(0, owned_stream.get());
  const Image made = work.out[0].copy(Device::cpu(), owned_stream.get());
  return with_sample_type(shape.dtype, [&]<class Sample>(Sample) {
    const auto* actual = static_cast<const Sample*>(made.data());
    const auto* expected = static_cast<const Sample*>(shape.data);
    float largest = 0;
    for (size_t y = margin; y < static_cast<size_t>(shape.height - margin); ++y) {
      for (size_t i = (y * shape.width + margin) * shape.channels;
           i < ((y + 1) * shape.width - margin) * shape.channels; ++i) {
        const float error = std::abs(to_float(actual[i]) - to_float(expected[i]));
        largest = error > largest || std::isnan(error) ? error : largest;
      }
    }
    return is_floating(shape.dtype) ? largest : largest / 255.0;
  });
}

}  // namespace pixrush::bench::filters

namespace pixrush::bench {

std::vector<OperatorCase> filter_cases(const std::filesystem::path& /*folder*/) {
  using filters::Call;
  using filters::Shape;
  constexpr Shape kColor{"u8c3", 3, DType::uint8};
  std::vector<OperatorCase> cases;
  const auto add = [&](const char* name, Call call, const Shape& shape, int side) {
    cases.push_back({concat(name, "/", shape.name, "/", side), "a 4K image",
                     [=](Contest& contest) { filters::run_large(contest, call, shape, side); }});
  };
  for (const Shape& shape :
       {Shape{"f32", 1, DType::float32}, Shape{"f16", 1, DType::float16}, kColor}) {
    for (const int side : {3, 5, 7, 15}) {
      add("filter", Call::filter2d, shape, side);
    }
  }
  add("separable", Call::separable, kColor, 7);
  add("separable", Call::separable, kColor, 15);
  cases.push_back({"separable/small",
                   "200 grey images of 321 x 481, filtered with 7 taps and compared",
                   filters::run_search});
  add("gaussian", Call::gaussian_blur, kColor, 7);
  return cases;
}

}  // namespace pixrush::bench
