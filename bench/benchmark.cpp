#include "bench/benchmark.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <chrono>

#include "bench/sets.hpp"
#include "core/fail.hpp"
#include "gpu/driver/driver.hpp"

namespace pixrush::bench {
namespace {

constexpr size_t kBatchesInFlight = 4;

class Runner : Contest {
 public:
  Runner(const Settings& settings, const std::function<void(const std::string&)>& say)
      : settings_(settings), say_(say) {
    results_.cores = context_.threads();
    if (has_gpu()) {
      context_.allocate_pinned(1);  // This is when CUDA really starts.
      results_.start_up_seconds =
          std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
      const gpu::DeviceFacts facts = gpu::driver::describe(context_.device().index());
      results_.gpu = facts.name;
      cycles_per_second_ = facts.multiprocessors * facts.hertz;
      energy_ = gpu::open_board_counter(context_.device().index());
      results_.idle_watts = energy_ ? measure_watts(energy_, settings.seconds / 2) : std::nullopt;
      say_(fmt::format("{}, {} host cores. Start-up took {:.2f} s, and is in no figure. {}",
                       facts.name, results_.cores, results_.start_up_seconds,
                       results_.idle_watts
                           ? fmt::format("Energy is the whole board's, which idles at {:.0f} W.",
                                         *results_.idle_watts)
                           : "The board's energy is unavailable."));
      measure_link();
    } else {
      say_(
          fmt::format("No GPU is in use, so only the cpu cases run, on {} cores.", results_.cores));
    }
  }

  [[nodiscard]] bool has_gpu() const { return context_.device().is_cuda(); }
  Results take_results() { return std::move(results_); }

  void run(const Case& test, const FileSet& set) {
    case_ = &test;
    if (test.kind == Case::Kind::encode || test.kind == Case::Kind::encode_optimized) {
      run_encode(set);
      return;
    }
    const bool single = test.kind == Case::Kind::single;
    const Workload workload(set, single ? 1 : settings_.batch_size,
                            single ? set.files().size() : kBatchesInFlight,
                            test.kind == Case::Kind::pinned ? &context_ : nullptr);
    say_(fmt::format("\n{}: batches of {}; time and energy are for each image", test.name,
                     workload.batch_size()));
    if (test.kind == Case::Kind::cpu) {
      record("pixrush", *make_pixrush(workload, Engine::cpu, std::min(results_.cores, 2)));
      run_rival("libjpeg-turbo", [&] { return make_libjpeg(workload, results_.cores); });
      return;
    }
    record("pixrush", *make_pixrush(workload, test.engine, single ? 1 : kBatchesInFlight));
    if (test.mode == Mode::nv12 || test.files == FileKind::png) {
      return;
    }
    run_nvjpeg(workload, single ? 1 : results_.cores);
    if (single) {
      run_rival("libjpeg-turbo", [&] {
        return test.files == FileKind::jpeg_lossless ? make_libjpeg3(workload)
                                                     : make_libjpeg(workload, 1);
      });
    }
  }

  void run_upload(const Case& test) {
    case_ = &test;
    say_(fmt::format("\n{}: lists of {}; time and energy are for each image", test.name,
                     kSmallImages));
    record("pixrush", *make_one_upload());
    run_rival("cudamemcpy", make_one_by_one);
  }

  void run_operation(const Case& test) {
    case_ = &test;
    if (!results_.copy_bytes_per_second) {
      using enum MemoryKind;
      results_.copy_bytes_per_second = 2 * copying_rate(device, device, kRotationBytes);
      say_(fmt::format("\nA copy within the GPU reads and writes {:.0f} GB/s: the memory limit.",
                       *results_.copy_bytes_per_second / 1e9));
    }
    say_(fmt::format("\n{}: time and energy are for {}", test.name, test.operation.item));
    test.operation.run(*this);
  }

 private:
  [[nodiscard]] double copying_rate(MemoryKind to, MemoryKind from, size_t bytes) const {
    const std::unique_ptr<Contender> copier = make_copier(to, from, bytes);
    measure(*copier, settings_.seconds / 6);
    return measure(*copier, settings_.seconds / 3).per_second;
  }

  // It bounds many cases, and differs between hosts with the same GPU.
  void measure_link() {
    using enum MemoryKind;
    constexpr size_t kBytes = 16 * kMiB;
    const double up = copying_rate(device, pinned, kBytes);
    const double down = copying_rate(pinned, device, kBytes);
    results_.upload_bytes_per_second = up;
    results_.download_bytes_per_second = down;
    say_(fmt::format("The link carries {:.1f} GB/s to the GPU, and {:.1f} GB/s back.", up / 1e9,
                     down / 1e9));
  }

  void run_ours(Contender& contender, const Demand& demand) override {
    const double memory_seconds = demand.bytes / results_.copy_bytes_per_second.value_or(1);
    const double arithmetic_seconds = demand.cycles / cycles_per_second_;
    record("pixrush", contender,
           Limit{memory_seconds < arithmetic_seconds ? "arithmetic" : "memory",
                 1 / std::max(memory_seconds, arithmetic_seconds)});
  }

  void run_nvjpeg(const Workload& workload, int max_threads) {
    const auto run_batched = [&](const std::string& impl, NvjpegBackEnd back_end) {
      // Threads do not make up for being so far behind the last back end, and trying takes minutes.
      constexpr double kHopelessShare = 1.0 / 12;
      const Row& last = results_.rows.back();
      const double hopeless_rate =
          last.impl == "pixrush" ? 0 : kHopelessShare * last.measurement.per_second;
      run_rival(impl, [&] {
        return on_best_threads(
            max_threads, Search::doubling,
            [&](int threads) { return make_nvjpeg(workload, back_end, threads); }, hopeless_rate);
      });
    };
    if (case_->files == FileKind::jpeg_progressive) {
      run_rival("nvjpeg-decoupled", [&] { return make_nvjpeg_decoupled(workload, max_threads); });
    } else if (case_->files == FileKind::jpeg_lossless) {
      run_batched("nvjpeg-lossless", NvjpegBackEnd::lossless);
    } else {
      run_batched("nvjpeg-hardware", NvjpegBackEnd::hardware);
      run_batched("nvjpeg-cuda", NvjpegBackEnd::cuda);
    }
  }

  void run_encode(const FileSet& set) {
    const Format format = case_->files == FileKind::png ? Format::png : Format::jpeg;
    const EncodeWorkload workload(set, settings_.batch_size, kBatchesInFlight, format,
                                  case_->kind == Case::Kind::encode_optimized);
    say_(fmt::format("\n{}: batches of {}; time and energy are for each image", case_->name,
                     workload.batch_size()));
    record("pixrush", *make_pixrush_encoder(workload, kBatchesInFlight));
    if (format == Format::png) {
      return;
    }
    run_rival("nvjpeg", [&] {
      return on_best_threads(results_.cores, Search::all, nvjpeg_encoders(workload));
    });
  }

  void record(const std::string& impl, Contender& contender, std::optional<Limit> limit = {}) {
    measure(contender, settings_.seconds / 6);  // Pools grow, and clocks rise.
    // The board only idles through a run on the CPU, whose own energy is not measured.
    const bool on_cpu = case_->kind == Case::Kind::cpu || impl == "libjpeg-turbo";
    const Measurement measured =
        measure(contender, settings_.seconds, on_cpu ? EnergyCounter() : energy_);
    results_.rows.push_back({case_->name, impl, contender.setup(), measured,
                             contender.workspace_bytes(), std::move(limit)});
    say_(to_text(results_.rows.back()));
  }

  void run_rival(const std::string& impl,
                 const std::function<std::unique_ptr<Contender>()>& make) override {
    if (!settings_.rivals) {
      return;
    }
    if (const auto failure = failure_of([&] { record(impl, *make()); })) {
      say_(fmt::format("  {:<17}not measured: {}", impl, failure->cause()));
    }
  }

  // The threads double for as long as that helps, or go through 1, 2, 3, 4, 6, 8, 12 and so on.
  enum class Search { doubling, all };

  [[nodiscard]] std::unique_ptr<Contender> on_best_threads(int max_threads, Search search,
                                                           const MakeOnThreads& make,
                                                           double hopeless_rate = 0) const {
    const double min_gain = search == Search::doubling ? 1.02 : 1;
    std::unique_ptr<Contender> best = make(1);
    double best_rate = max_threads > 1 ? measure(*best, settings_.seconds / 3).per_second : 0;
    for (int threads = 2; threads <= max_threads && best_rate >= hopeless_rate;
         threads += search == Search::doubling ? threads : std::bit_floor<u32>(threads) / 2) {
      std::unique_ptr<Contender> next;
      double rate = 0;
      const auto failure = failure_of([&] {
        next = make(threads);
        rate = measure(*next, settings_.seconds / 3).per_second;
      });
      if (!failure && rate >= min_gain * best_rate) {
        best = std::move(next);
        best_rate = rate;
      } else if (failure ||
                 search == Search::doubling) {  // It fails once the GPU's memory is full.
        break;
      }
    }
    return best;
  }

  Settings settings_;
  std::function<void(const std::string&)> say_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  Context context_;
  EnergyCounter energy_;
  double cycles_per_second_ = 0;  // Of all multiprocessors.
  Results results_;
  const Case* case_ = nullptr;
};

std::string name_of(const std::string& set, Case::Kind kind) {
  constexpr std::array kEndings = {"/pinned", "/pageable", "/single", "/cpu", "", "/optimize"};
  return fmt::format("{}/{}{}", kind < Case::Kind::encode ? "decode" : "encode", set,
                     kEndings.at(static_cast<size_t>(kind)));
}

}  // namespace

std::vector<Case> standard_cases(const std::filesystem::path& folder) {
  using enum Case::Kind;
  std::vector<Case> cases;
  const auto add = [&](const std::string& set, std::initializer_list<Case::Kind> kinds) {
    for (const Case::Kind kind : kinds) {
      cases.push_back(
          {name_of(set, kind), set, kind, Engine::cuda, [=] { return read_folder(folder / set); }});
    }
  };
  add("hd", {pinned, pageable, single, cpu});
  add("uhd", {pinned, cpu});
  add("web", {pinned, pageable, cpu});
  cases.push_back({"decode/flat", "flat", pinned, Engine::cuda, flat_pictures});
  cases.push_back({name_of("flat", cpu), "flat", cpu, Engine::cuda, flat_pictures});
  const auto add_recoded = [&](const char* set, const char* from, const EncodeOptions& options) {
    cases.push_back({concat("decode/", set), set, pinned, Engine::cuda,
                     [=] { return recoded(read_folder(folder / from), options); }});
  };
  add_recoded("hd-q50", "hd", {.quality = 50});
  add_recoded("hd-q100", "hd", {.quality = 100});
  constexpr int kMcusInUhdRow = 3840 / 16;
  add_recoded("camera", "uhd",
              {.quality = 95, .subsampling = Subsampling::s422, .restart = kMcusInUhdRow});
  cases.push_back({"decode/hd/nv12", "hd", pinned, Engine::cuda,
                   [=] { return read_folder(folder / "hd"); }, FileKind::jpeg_sequential,
                   Mode::nv12});
  const auto add_kind = [&](const std::string& set, FileKind files, const auto& load) {
    const Mode mode = files == FileKind::jpeg_lossless ? Mode::native : Mode::rgb;
    cases.push_back({"decode/" + set, set, pinned, Engine::cuda, load, files, mode});
    cases.push_back({name_of(set, single), set, single, Engine::cuda, load, files, mode});
  };
  for (const std::string set : {"hd", "web"}) {
    add_kind(set + "-progressive", FileKind::jpeg_progressive,
             [=] { return as_progressive(read_folder(folder / set)); });
  }
  for (const int predictor : {1, 7}) {
    add_kind(concat("lossless/", predictor), FileKind::jpeg_lossless,
             [=] { return with_predictor(read_folder(folder / "medical"), predictor); });
  }
  const auto png_of = [=](const char* set) {
    return [=] { return as_png(read_folder(folder / set)); };
  };
  add_kind("hd-png", FileKind::png, png_of("hd"));
  cases.push_back(
      {name_of("hd-png", pageable), "hd-png", pageable, Engine::cuda, png_of("hd"), FileKind::png});
  add_kind("web-png", FileKind::png, png_of("web"));
  add_kind("screens", FileKind::png, [=] { return read_folder(folder / "screens"); });
  for (const auto& [name, set] : {std::pair("screens", "screens"), {"hd-png", "hd"}}) {
    cases.push_back({name_of(name, encode), set, encode, Engine::cuda,
                     [path = folder / set] { return read_folder(path); }, FileKind::png});
  }
  add("uhd", {encode, encode_optimized});
  add("web", {encode});
  cases.push_back({"upload/small", "", upload, Engine::cuda, {}});
  for (const auto& cases_of : {filter_cases, pyramid_cases, feature_cases, resize_cases}) {
    for (const OperatorCase& test : cases_of(folder)) {
      cases.push_back({test.name, "", operation, Engine::cuda, {}});
      cases.back().operation = test;
    }
  }
  return cases;
}

std::vector<Case> cases_for(Files files) {
  using enum Case::Kind;
  const auto shared = std::make_shared<Files>(std::move(files));
  std::vector<Case> cases;
  for (const Case::Kind kind : {pinned, pageable, single, cpu, encode}) {
    cases.push_back(
        {name_of("files", kind), "files", kind, Engine::automatic, [shared] { return *shared; }});
  }
  return cases;
}

Results run(const std::vector<Case>& cases, const Settings& settings,
            const std::function<void(const std::string&)>& say) {
  Runner runner(settings, say);
  std::optional<FileSet> set;
  std::string loaded;
  for (const Case& test : cases) {
    if (test.kind != Case::Kind::cpu && !runner.has_gpu()) {
      continue;
    }
    if (!test.load) {
      test.kind == Case::Kind::upload ? runner.run_upload(test) : runner.run_operation(test);
      continue;
    }
    if (!set || loaded != test.set || set->mode() != test.mode) {
      set.emplace(test.load(), test.mode);
      loaded = test.set;
    }
    runner.run(test, *set);
  }
  return runner.take_results();
}

}  // namespace pixrush::bench
