#include "ops/filters/comparer.hpp"

#include <array>
#include <limits>

#include "core/fail.hpp"
#include "core/views.hpp"

namespace pixrush::ops::filters {
namespace {

constexpr size_t kRunsPerTask = 64;
// This many squared 16-bit differences fit in a 64-bit sum.
constexpr size_t kMaxSquaredSamples = size_t{1} << 32;

void check_squares(const ImageView& image, size_t index) {
  const bool is_16_bit = image.dtype == DType::uint16 || image.dtype == DType::int16;
  if (is_16_bit && image.packed_bytes() / sizeof(u16) > kMaxSquaredSamples) {
    fail(ErrorKind::too_large, "image ", index, " is ", shape_of(image),
         ", and squares are summed over at most ", kMaxSquaredSamples, " such samples");
  }
}

// Floats go into several partial sums, since the compiler may not reorder a sum to vectorise it.
template <Metric kMetric, class Sample>
TotalOf<Sample> sum_run(const Comparison::Run& run) {
  using Total = std::conditional_t<sizeof(Sample) == 1, u32, TotalOf<Sample>>;
  constexpr size_t kPartials = 32;
  const auto* image = reinterpret_cast<const Sample*>(run.image);
  const auto* target = reinterpret_cast<const Sample*>(run.target);
  const size_t count = run.bytes / sizeof(Sample);
  Total total = 0;
  size_t i = 0;
  if constexpr (!std::is_integral_v<Sample>) {
    Total partials[kPartials] = {};
    for (; i + kPartials <= count; i += kPartials) {
#pragma GCC unroll 4
      for (size_t k = 0; k < kPartials; ++k) {
        partials[k] =
            combined(kMetric, partials[k], distance_between<kMetric>(image[i + k], target[i + k]));
      }
    }
    for (const Total partial : partials) {
      total = combined(kMetric, total, partial);
    }
  }
  for (; i < count; ++i) {
    total = combined<Total>(kMetric, total, distance_between<kMetric>(image[i], target[i]));
  }
  return total;
}

template <class Sample>
PIXRUSH_VECTORIZED TotalOf<Sample> sum_run(const Comparison::Run& run, Metric metric) {
  if (metric == Metric::absolute) {
    return sum_run<Metric::absolute, Sample>(run);
  }
  return metric == Metric::squared ? sum_run<Metric::squared, Sample>(run)
                                   : sum_run<Metric::largest, Sample>(run);
}

// Up to kRunsPerTask runs of one image. The total that does not match the sample type stays 0.
struct Task {
  size_t image;
  size_t first_run;
  u64 integer = 0;
  double floating = 0;

  void add(Metric metric, u64 total) { integer = combined(metric, integer, total); }
  void add(Metric metric, double total) { floating = combined(metric, floating, total); }
};

}  // namespace

Comparer::Comparer(const ImageList& images, const ImageList& targets, Metric metric)
    : count_(images.size()), metric_(metric) {
  for (const size_t i : present_indices(images)) {
    const size_t target = targets.size() == 1 ? 0 : i;
    if (targets.ok(target) && !same_shape(images.at(i).view(), targets.at(target).view())) {
      fail(ErrorKind::invalid_argument, "image ", i, " is ", shape_of(images.at(i).view()),
           ", and its target ", shape_of(targets.at(target).view()),
           " (width x height x channels)");
    }
    if (metric == Metric::squared) {
      check_squares(images.at(i).view(), i);
    }
  }
}

Comparison Comparer::comparison_of(const Operands& operands, size_t index) const {
  const ImageView& image = operands.in[index];
  const ImageView& target = operands.in[operands.in.size() == count_ + 1 ? count_ : count_ + index];
  const size_t row_bytes = image.row_bytes();
  const auto image_pitch = static_cast<size_t>(image.pitch_bytes);
  const auto target_pitch = static_cast<size_t>(target.pitch_bytes);
  const u32 rows = image.data == nullptr || target.data == nullptr ? 0 : image.height;
  const bool is_one_row = rows > 0 && image_pitch == row_bytes && target_pitch == row_bytes;
  return {static_cast<const u8*>(image.data),
          static_cast<const u8*>(target.data),
          image_pitch,
          target_pitch,
          is_one_row ? row_bytes * rows : row_bytes,
          is_one_row ? 1 : rows,
          static_cast<u32>(index)};
}

void Comparer::run_on_cpu(const Operands& operands, const Host& host) const {
  std::vector<Task> tasks;
  auto* const scores = static_cast<double*>(operands.out_tensors[0].data);
  for (size_t i = 0; i < count_; ++i) {
    const size_t runs = comparison_of(operands, i).runs();
    for (size_t first = 0; first < runs; first += kRunsPerTask) {
      tasks.push_back({i, first});
    }
    scores[i] = std::numeric_limits<double>::quiet_NaN();
  }
  host.for_each(tasks.size(), [&](size_t index) {
    Task task = tasks[index];
    const Comparison comparison = comparison_of(operands, task.image);
    const size_t end = std::min(task.first_run + kRunsPerTask, comparison.runs());
    with_sample_type(operands.in[task.image].dtype, [&]<class Sample>(Sample) {
      for (size_t run = task.first_run; run < end; ++run) {
        task.add(metric_, sum_run<Sample>(comparison.run(run), metric_));
      }
    });
    tasks[index] = task;
  });
  Task total{};
  for (const Task& task : tasks) {
    total = task.first_run == 0 ? Task{} : total;
    total.add(metric_, task.integer);
    total.add(metric_, task.floating);
    scores[task.image] = static_cast<double>(total.integer) + total.floating;
  }
}

void Comparer::plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const {
  std::array<std::vector<Comparison>, static_cast<size_t>(DType::float32) + 1> by_type;
  for (size_t i = range.first; i < range.end; ++i) {
    std::vector<Comparison>& comparisons = by_type.at(static_cast<size_t>(operands.in[i].dtype));
    comparisons.reserve(range.end - range.first);
    comparisons.push_back(comparison_of(operands, i));
    comparisons.back().index -= range.first;
  }
  const gpu::Offset<u32> arrived = launches.table(std::vector<u32>(range.end - range.first));
  for (size_t type = 0; type < by_type.size(); ++type) {
    if (by_type.at(type).empty()) {
      continue;
    }
    const auto items = launches.batch_params(by_type.at(type), blocks_of);
    const ComparisonBatch batch{
        items,   static_cast<DType>(type),
        metric_, launches.reserve<u64>(items.blocks),
        arrived, static_cast<double*>(operands.out_tensors[0].data) + range.first};
    launches.then(std::bind_front(measure_distances, batch));
  }
}

}  // namespace pixrush::ops::filters
