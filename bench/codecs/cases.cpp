#include "bench/codecs/cases.hpp"

#include <algorithm>
#include <bit>

#include "core/fail.hpp"

namespace pixrush::bench {
namespace {

constexpr size_t kBatchesInFlight = 4;

// The number of threads either doubles for as long as that helps, or takes all of the values 1, 2,
// 3, 4, 6, 8, 12 and so on.
enum class ThreadSearch { doubling, exhaustive };

// Returns the implementation with the fastest number of threads. More threads are tried only if one
// thread reaches `min_rate`.
std::unique_ptr<Implementation> tune_threads(const Runner& runner, int max_threads,
                                             ThreadSearch search, const ImplementationFactory& make,
                                             double min_rate = 0) {
  const bool doubles = search == ThreadSearch::doubling;
  const double min_gain = doubles ? 1.02 : 1;
  const double seconds = runner.settings().seconds / 3;
  std::unique_ptr<Implementation> best = make(1);
  double best_rate = max_threads > 1 ? measure(*best, seconds).per_second : 0;
  for (int threads = 2; threads <= max_threads && best_rate >= min_rate;
       threads += doubles ? threads : std::bit_floor<u32>(threads) / 2) {
    std::unique_ptr<Implementation> next;
    double rate = 0;
    const auto failure = failure_of([&] {
      next = make(threads);
      rate = measure(*next, seconds).per_second;
    });
    if (!failure && rate >= min_gain * best_rate) {
      best = std::move(next);
      best_rate = rate;
    } else if (failure || doubles) {  // A failure means that the GPU's memory is full.
      break;
    }
  }
  return best;
}

void log_batch_size(const Runner& runner, size_t batch_size) {
  runner.log_heading(concat("batches of ", batch_size, "; time and energy are for each image"));
}

}  // namespace

LazyFileSet load_lazily(std::function<Files()> load, Mode mode) {
  return std::async(std::launch::deferred,
                    [load = std::move(load), mode] { return FileSet(load(), mode); });
}

void measure_nvjpeg(Runner& runner, const std::string& impl, NvjpegBackend backend,
                    const DecodeWorkload& workload, DecodeInput input) {
  // More threads cannot help a back end that is this far behind the previous one, and trying them
  // takes minutes.
  constexpr double kMinFraction = 1.0 / 12;
  const Row& previous = runner.results().rows.back();
  const double min_rate =
      previous.impl == "pixrush" ? 0 : kMinFraction * previous.measurement.per_second;
  runner.measure_rival(impl, [&] {
    return tune_threads(
        runner, input == DecodeInput::single ? 1 : runner.results().cores, ThreadSearch::doubling,
        [&](int threads) { return make_nvjpeg_decoder(workload, backend, threads); }, min_rate);
  });
}

void measure_jpeg_rivals(Runner& runner, const DecodeWorkload& workload, DecodeInput input) {
  measure_nvjpeg(runner, "nvjpeg-hardware", NvjpegBackend::hardware, workload, input);
  measure_nvjpeg(runner, "nvjpeg-cuda", NvjpegBackend::cuda, workload, input);
  if (input == DecodeInput::single) {
    runner.measure_rival("libjpeg-turbo", [&] { return make_libjpeg_decoder(workload, 1); });
  }
}

Case decode_case(std::string name, const LazyFileSet& set, DecodeInput input, Engine engine,
                 DecodeRivals rivals) {
  const auto run = [=](Runner& runner) {
    const bool single = input == DecodeInput::single;
    const DecodeWorkload workload(set.get(), single ? 1 : runner.settings().batch_size,
                                  single ? set.get().files().size() : kBatchesInFlight,
                                  input == DecodeInput::pinned ? &runner.context() : nullptr);
    log_batch_size(runner, workload.batch_size());
    runner.measure_pixrush(*make_pixrush_decoder(workload, engine, single ? 1 : kBatchesInFlight));
    if (rivals != nullptr) {
      rivals(runner, workload, input);
    }
  };
  return {std::move(name), run};
}

Case cpu_decode_case(std::string name, const LazyFileSet& set) {
  const auto run = [=](Runner& runner) {
    const int cores = runner.results().cores;
    const DecodeWorkload workload(set.get(), runner.settings().batch_size, kBatchesInFlight,
                                  nullptr);
    log_batch_size(runner, workload.batch_size());
    runner.measure_pixrush(*make_pixrush_decoder(workload, Engine::cpu, std::min(cores, 2)));
    runner.measure_rival("libjpeg-turbo", [&] { return make_libjpeg_decoder(workload, cores); });
  };
  return {.name = std::move(name), .run = run, .uses_gpu = false};
}

Case encode_case(std::string name, const LazyFileSet& set, Format format, bool optimize) {
  const auto run = [=](Runner& runner) {
    const EncodeWorkload workload(set.get(), runner.settings().batch_size, kBatchesInFlight, format,
                                  optimize);
    log_batch_size(runner, workload.batch_size());
    runner.measure_pixrush(*make_pixrush_encoder(workload, kBatchesInFlight));
    if (format == Format::jpeg) {
      runner.measure_rival("nvjpeg", [&] {
        return tune_threads(runner, runner.results().cores, ThreadSearch::exhaustive,
                            nvjpeg_encoder_factory(workload));
      });
    }
  };
  return {std::move(name), run};
}

std::vector<Case> cases_for(Files files) {
  const LazyFileSet set = load_lazily([files = std::move(files)] { return files; });
  const auto decode = [&](const char* name, DecodeInput input) {
    return decode_case(name, set, input, Engine::automatic, measure_jpeg_rivals);
  };
  return {decode("decode/files/pinned", DecodeInput::pinned),
          decode("decode/files/pageable", DecodeInput::pageable),
          decode("decode/files/single", DecodeInput::single),
          cpu_decode_case("decode/files/cpu", set), encode_case("encode/files", set, Format::jpeg)};
}

}  // namespace pixrush::bench
