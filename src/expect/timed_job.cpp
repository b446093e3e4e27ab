#include "expect/timed_job.hpp"

#include <algorithm>
#include <cstring>
#include <deque>

#include "formats/registry.hpp"

namespace pixrush::expect {
namespace {

template <class Submit>
void keep_four_in_flight(int calls, const Submit& submit) {
  std::deque<decltype(submit())> pending;
  for (int i = 0; i < calls; ++i) {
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

}  // namespace

TimedJob::TimedJob(Context& context, Job job)
    : context_(&context),
      job_(std::move(job)),
      operator_(ops::descriptor_of(job_.operation)),
      memory_(memory_of(job_, context.device().is_cuda())),
      device_(goes_to_gpu(job_, context.device().is_cuda()) ? Device::cuda() : Device::cpu()) {
  if (formats::kind_of(context.info({job_.files.data(), 1})[0].kind).wants_native) {
    decoding_.mode = Mode::native;
  }
  loading_.device = device_;
  if (job_.operation == OperationKind::encode) {
    encoding_ = encode_options_of(job_);
  }
  reads_files(job_) ? prepare_files() : prepare_pixels();
}

u8* TimedJob::new_buffer(size_t bytes) {
  return memory_ == MemoryKind::pinned
             ? pinned_.emplace_back(context_->allocate_pinned(bytes)).bytes().data()
             : pageable_.emplace_back(bytes).data();
}

void TimedJob::prepare_files() {
  for (size_t i = 0; i < count_of(job_); ++i) {
    const std::span<const u8> file = job_.files[i % job_.files.size()].bytes();
    u8* copy = new_buffer(file.size());
    sources_.push_back(Source::memory({copy, std::ranges::copy(file, copy).out}));
  }
}

void TimedJob::prepare_pixels() {
  const size_t count = count_of(job_);
  const Batch pictures =
      context_->decode(std::span(job_.files).first(std::min(count, job_.files.size())),
                       {.mode = decoding_.mode, .device = Device::cpu()});
  for (size_t i = 0; i < count; ++i) {
    ImageView view = pictures[i % pictures.size()].view();
    if (memory_ != MemoryKind::device) {
      view.data = std::memcpy(new_buffer(view.packed_bytes()), view.data, view.packed_bytes());
    }
    inputs_.images.add(view);
  }
  if (memory_ == MemoryKind::device) {
    inputs_.images = context_->upload(inputs_.images);
  }
  if (operator_ != nullptr && operator_->prepare != nullptr) {
    operator_->prepare(inputs_);
  }
}

void TimedJob::call(const RunOptions& run) {
  using enum OperationKind;
  Context& context = *context_;
  switch (job_.operation) {
    case decode:
      require_all(context.decode(sources_, decoding_));
      break;
    case load:
      context.load(sources_, loading_);
      break;
    case encode:
      require_all(context.encode(inputs_.images, format_of(job_), encoding_));
      break;
    case upload:
      require_all(context.upload(inputs_.images));
      break;
    case download:
      require_all(context.download(inputs_.images));
      break;
    default:
      operator_->call(inputs_, run);
  }
}

void TimedJob::overlap_calls(int calls) {
  if (job_.operation == OperationKind::decode) {
    keep_four_in_flight(calls, [&] { return context_->submit_decode(sources_, decoding_); });
  } else if (job_.operation == OperationKind::load) {
    keep_four_in_flight(calls, [&] { return context_->submit_load(sources_, loading_); });
  } else {
    keep_four_in_flight(
        calls, [&] { return context_->submit_encode(inputs_.images, format_of(job_), encoding_); });
  }
}

double TimedJob::seconds(Engine engine) {
  constexpr int kOverlappedCalls = 24;
  const int calls = job_.overlapped ? kOverlappedCalls : 1;
  const bool is_on_stream = operator_ != nullptr && device_.is_cuda();
  const gpu::DeviceScope scope(is_on_stream ? context_->device().index() : -1);
  if (is_on_stream && !stream_) {
    stream_ = std::make_unique<gpu::OwnedStream>();
    gpu::driver::synchronize_device();  // The inputs were made on another stream.
  }
  decoding_.engine = loading_.engine = encoding_.engine = engine;
  const RunOptions run{
      .device = device_, .engine = engine, .stream = stream_ ? stream_->get() : nullptr};
  const auto start = std::chrono::steady_clock::now();
  if (job_.overlapped && job_.operation <= OperationKind::encode) {
    overlap_calls(calls);
  } else {
    for (int i = 0; i < calls; ++i) {
      call(run);
    }
  }
  if (stream_) {
    stream_->record_done(gpu::Wait::polling);
    stream_->wait();
  }
  return seconds_since(start) / calls;
}

double median_seconds(const std::function<double()>& timed_call, double seconds) {
  constexpr size_t kMaxCalls = 25;
  const double first = timed_call();
  std::vector<double> times;
  const auto start = std::chrono::steady_clock::now();
  while (times.empty() || (times.size() < kMaxCalls && seconds_since(start) < seconds)) {
    times.push_back(timed_call());
  }
  // The first call may have paid for loading kernels or growing pools, so it counts only if it is
  // fast.
  times.push_back(std::min(first, times.back()));
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

}  // namespace pixrush::expect
