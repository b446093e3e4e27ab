#include "expect/timed_job.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>

#include "core/views.hpp"
#include "expect/job.hpp"

namespace pixrush {
namespace {

template <class Submit>
void keep_four_in_flight(int calls, const Submit& submit) {
  std::deque<decltype(submit())> pending;
  for (int call = 0; call < calls; ++call) {
    if (pending.size() == 4) {
      pending.pop_front();
    }
    pending.push_back(submit());
  }
}

template <class T>
void require_all(const Results<T>& results) {
  if (!results.errors().empty()) {
    throw Error(results.errors().front());
  }
}

// Unequal, so that no engine finds a shortcut.
std::vector<float> uneven_weights(int count) {
  std::vector<float> weights(count, 1.F / static_cast<float>(count));
  weights.front() *= 0.37F;
  return weights;
}

}  // namespace

TimedJob::TimedJob(Context& context, Job job)
    : context_(&context),
      job_(std::move(job)),
      memory_(expect::memory_of(job_, context.device().is_cuda())),
      device_(expect::goes_to_gpu(job_, context.device().is_cuda()) ? Device::cuda()
                                                                    : Device::cpu()) {
  if (context.info({job_.files.data(), 1})[0].kind == FileKind::jpeg_lossless) {
    mode_ = Mode::native;
  }
  job_.operation <= OperationKind::load ? lay_out_files() : lay_out_pixels();
}

u8* TimedJob::new_buffer(size_t bytes) {
  return memory_ == MemoryKind::pinned
             ? pinned_.emplace_back(context_->allocate_pinned(bytes)).bytes().data()
             : pageable_.emplace_back(bytes).data();
}

void TimedJob::lay_out_files() {
  for (size_t i = 0; i < expect::count_of(job_); ++i) {
    const std::span<const u8> file = job_.files[i % job_.files.size()].bytes();
    u8* copy = new_buffer(file.size());
    sources_.push_back(Source::memory({copy, std::ranges::copy(file, copy).out}));
  }
}

void TimedJob::lay_out_pixels() {
  using enum OperationKind;
  const size_t count = expect::count_of(job_);
  const Batch pictures =
      context_->decode(std::span(job_.files).first(std::min(count, job_.files.size())),
                       {.mode = mode_, .device = Device::cpu()});
  for (size_t i = 0; i < count; ++i) {
    ImageView view = pictures[i % pictures.size()].view();
    if (memory_ != MemoryKind::device) {
      view.data = std::memcpy(new_buffer(view.packed_bytes()), view.data, view.packed_bytes());
    }
    images_.add(view);
  }
  if (memory_ == MemoryKind::device) {
    images_ = context_->upload(images_);
  }
  if (job_.operation == compare || job_.operation == track) {
    partners_ = context_->gaussian_blur(images_, {{.size = 3}});
  }
  if (job_.operation == track) {
    points_ = {context_->corners(images_, {job_.points, 0, 1}).points};
  } else if (job_.operation == collapse) {
    const Pyramid pyramid = context_->laplacian_pyramid(images_);
    levels_.assign(pyramid.begin(), pyramid.end());
  }
}

DecodeOptions TimedJob::decode_options(Engine engine) const {
  return {.mode = mode_, .exact = job_.exact, .device = device_, .engine = engine};
}

LoadOptions TimedJob::load_options(Engine engine) const {
  return {.width = job_.result_size.width,
          .height = job_.result_size.height,
          .filter = expect::filter_of(job_),
          .dtype = job_.dtype.value_or(DType::float32),
          .exact = job_.exact,
          .device = device_,
          .engine = engine};
}

EncodeOptions TimedJob::encode_options(Engine engine) const {
  EncodeOptions options = expect::encode_options_of(job_);
  options.engine = engine;
  return options;
}

void TimedJob::operate(const RunOptions& run) {
  using enum OperationKind;
  Context& context = *context_;
  const int side = job_.kernel_size;
  switch (job_.operation) {
    case decode:
      require_all(context.decode(sources_, decode_options(run.engine)));
      break;
    case load:
      context.load(sources_, load_options(run.engine));
      break;
    case encode:
      require_all(context.encode(images_, expect::format_of(job_), encode_options(run.engine)));
      break;
    case upload:
      require_all(context.upload(images_));
      break;
    case download:
      require_all(context.download(images_));
      break;
    case resize:
      require_all(context.resize(
          images_,
          {job_.result_size.width, job_.result_size.height, Fit::stretch, expect::filter_of(job_)},
          run));
      break;
    case convert_color:
      require_all(context.convert_color(
          images_, images_.at(0).channels() == 1 ? Mode::rgb : Mode::gray, run));
      break;
    case filter2d:
      require_all(context.filter2d(images_, {{side, side, uneven_weights(side * side)}}, {}, run));
      break;
    case separable:
      require_all(
          context.separable(images_, {{uneven_weights(side), uneven_weights(side)}}, {}, run));
      break;
    case gaussian_blur:
      require_all(context.gaussian_blur(images_, {{.size = side}}, {}, run));
      break;
    case compare:
      context.compare(images_, partners_, {}, run);
      break;
    case pyr_down:
      require_all(context.pyr_down(images_, run));
      break;
    case pyr_up:
      require_all(context.pyr_up(images_, {}, run));
      break;
    case gaussian_pyramid:
      require_all(context.gaussian_pyramid(images_, {}, run).front());
      break;
    case laplacian_pyramid:
      require_all(context.laplacian_pyramid(images_, {}, run).front());
      break;
    case collapse:
      require_all(context.collapse(levels_, {}, run));
      break;
    case blend:
      context.blend(images_, {}, run);
      break;
    case corners:
      context.corners(images_, {.max_corners = job_.points}, run);
      break;
    case track:
      context.track(images_, partners_, points_.front(), {}, run);
  }
}

void TimedJob::overlap_calls(Engine engine, int calls) {
  if (job_.operation == OperationKind::decode) {
    keep_four_in_flight(calls,
                        [&] { return context_->submit_decode(sources_, decode_options(engine)); });
  } else if (job_.operation == OperationKind::load) {
    keep_four_in_flight(calls,
                        [&] { return context_->submit_load(sources_, load_options(engine)); });
  } else {
    keep_four_in_flight(calls, [&] {
      return context_->submit_encode(images_, expect::format_of(job_), encode_options(engine));
    });
  }
}

double TimedJob::seconds(Engine engine) {
  constexpr int kOverlappedCalls = 24;
  const int calls = job_.overlapped ? kOverlappedCalls : 1;
  const bool is_on_stream = job_.operation > OperationKind::download && device_.is_cuda();
  const gpu::DeviceScope scope(is_on_stream ? context_->device().index() : -1);
  if (is_on_stream && !owned_stream_) {
    owned_stream_ = std::make_unique<gpu::OwnedStream>();
    gpu::driver::synchronize_device();  // The inputs were made on another stream.
  }
  const RunOptions run{.device = device_,
                       .engine = engine,
                       .stream = owned_stream_ ? owned_stream_->get() : nullptr};
  const auto start = std::chrono::steady_clock::now();
  if (job_.overlapped && job_.operation <= OperationKind::encode) {
    overlap_calls(engine, calls);
  } else {
    for (int call = 0; call < calls; ++call) {
      operate(run);
    }
  }
  if (owned_stream_) {
    owned_stream_->record_done();
    owned_stream_->wait_polling();
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

double median_seconds(const std::function<double()>& timed_call, double seconds) {
  constexpr size_t kMaxCalls = 25;
  const auto now = [] { return std::chrono::steady_clock::now(); };
  const double first = timed_call();
  std::vector<double> times;
  const auto end = now() + std::chrono::duration<double>(seconds);
  while (times.empty() || (times.size() < kMaxCalls && now() < end)) {
    times.push_back(timed_call());
  }
  // The first may have paid for loading kernels or growing pools, so it counts only if it is low.
  times.push_back(std::min(first, times.back()));
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

}  // namespace pixrush
