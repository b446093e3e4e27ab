#include "bench/cases/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "bench/cases/datasets.hpp"
#include "core/fail.hpp"
#include "expect/forecast.hpp"
#include "expect/job.hpp"
#include "expect/timed_job.hpp"

namespace pixrush::bench {
namespace placement {
namespace {

// The engines alternate, so that other load on the machine affects them all equally.
constexpr int kRounds = 7;
constexpr double kSecondsPerRound = 0.008;
constexpr double kMaxSecondsPerEngine = 0.5;

Files thumbnails_of(const Files& files) {
  const FileSet set(files, Mode::rgb);
  Context context({.device = Device::cpu()});
  Files thumbnails;
  for (size_t i = 0; i < files.size(); ++i) {
    const Batch resized = context.resize(set.reference(i), {96, 96, Fit::contain});
    const EncodedFile file = context.encode(resized, Format::jpeg)[0];
    thumbnails.emplace_back(file.bytes().begin(), file.bytes().end());
  }
  return thumbnails;
}

std::map<std::string, Files> load_sets(const std::filesystem::path& folder) {
  std::map<std::string, Files> sets;
  for (const char* name : {"hd", "uhd", "web", "screens"}) {
    sets[name] = read_folder(folder / name);
  }
  sets["medical"] = with_predictor(read_folder(folder / "medical"), 1);
  sets["thumbnails"] = thumbnails_of(sets["web"]);
  for (const std::string name : {"hd", "uhd", "web"}) {
    sets[name + "-progressive"] = as_progressive(sets[name]);
  }
  for (const std::string name : {"hd", "web", "thumbnails"}) {
    sets[name + "-png"] = as_png(sets[name]);
  }
  Files& mixed = sets["mixed"];
  for (const char* name : {"thumbnails", "web", "web-png", "web-progressive", "hd"}) {
    mixed.insert(mixed.end(), sets[name].begin(),
                 sets[name].begin() + std::min<std::ptrdiff_t>(std::ssize(sets[name]), 8));
  }
  return sets;
}

struct GridJob {
  std::string set;
  Job job;
  std::string variant{};
};

std::vector<GridJob> grid() {
  using enum OperationKind;
  using enum MemoryKind;
  const Device cpu = Device::cpu();
  const Device cuda = Device::cuda();
  std::vector<GridJob> jobs;
  for (const auto& [set, count] : {std::pair("thumbnails", 1),
                                   {"thumbnails", 16},
                                   {"thumbnails", 1024},
                                   {"web", 1},
                                   {"web", 16},
                                   {"web", 256},
                                   {"hd", 1},
                                   {"hd", 64},
                                   {"uhd", 1},
                                   {"hd-progressive", 1},
                                   {"uhd-progressive", 1},
                                   {"web-progressive", 64},
                                   {"thumbnails-png", 1},
                                   {"hd-png", 1},
                                   {"web-png", 64},
                                   {"screens", 6},
                                   {"medical", 1},
                                   {"medical", 64},
                                   {"mixed", 40}}) {
    for (const Device to : {cpu, cuda}) {
      jobs.push_back({set, {.count = count, .device = to}});
    }
  }
  jobs.push_back({"uhd", {.count = 1000}});
  jobs.push_back({"hd", {.count = 128, .memory = pinned}});
  jobs.push_back({"hd", {.count = 64, .exact = false}, "inexact"});
  jobs.push_back({"web", {.count = 128, .exact = false}, "inexact"});
  for (const auto& [set, count] : {std::pair("thumbnails", 1), {"web", 128}}) {
    for (const Device to : {cpu, cuda}) {
      jobs.push_back({set,
                      {.operation = load,
                       .dtype = DType::float16,
                       .count = count,
                       .result_size = {224, 224},
                       .device = to}});
    }
  }
  for (const MemoryKind from : {pageable, device}) {
    for (GridJob entry : std::initializer_list<GridJob>{
             {"thumbnails", {encode}},
             {"hd", {encode}},
             {"web", {.operation = encode, .count = 64}},
             {"uhd", {.operation = encode, .optimize = true}, "optimize"},
             {"web", {.operation = encode, .count = 16, .kind = FileKind::png}, "png"},
             {"medical",
              {.operation = encode, .count = 4, .kind = FileKind::jpeg_lossless},
              "lossless"},
             {"thumbnails", {.operation = gaussian_blur, .kernel_size = 5}},
             {"uhd", {gaussian_blur}},
             {"hd", {.operation = filter2d, .kernel_size = 15}},
             {"web", {.operation = separable, .count = 64}},
             {"web", {.operation = resize, .count = 64, .result_size = {224, 224}}},
             {"uhd",
              {.operation = resize, .result_size = {1280, 720}, .filter = Resampling::lanczos}},
             {"hd", {convert_color}},
             {"web", {.operation = compare, .count = 16}},
             {"uhd", {pyr_down}},
             {"hd", {.operation = blend, .count = 2}},
             {"hd", {corners}},
             {"hd", {.operation = track, .points = 5000}}}) {
      entry.job.memory = from;
      entry.job.count = entry.job.count.value_or(1);
      jobs.push_back(std::move(entry));
    }
  }
  jobs.push_back(
      {"thumbnails", {.operation = filter2d, .count = 1, .memory = pageable, .device = cuda}});
  jobs.push_back({"hd",
                  {.operation = resize,
                   .count = 8,
                   .result_size = {640, 360},
                   .memory = pageable,
                   .device = cuda}});
  jobs.push_back({"uhd", {.operation = pyr_down, .count = 1, .memory = device, .device = cpu}});
  return jobs;
}

// Returns a name such as "decode/hd/64/pageable-cuda".
std::string name_of(const GridJob& entry) {
  const Job& job = entry.job;
  return fmt::format("{}{}{}/{}/{}/{}-{}", to_string(job.operation),
                     entry.variant.empty() ? "" : "-", entry.variant, entry.set,
                     expect::count_of(job), to_string(expect::memory_of(job, true)),
                     expect::goes_to_gpu(job, true) ? "cuda" : "cpu");
}

std::vector<Placement> measure(Context& context, const std::string& name, const Job& job) {
  std::vector<Placement> rows;
  std::vector<Engine> engines;
  for (const Estimate& estimate : context.expect(job).estimates) {
    if (estimate.refusal.empty() && (estimate.engine != Engine::hardware || !job.exact)) {
      rows.push_back({name, std::string(to_string(estimate.engine)), estimate.seconds, 0});
      engines.push_back(estimate.engine);
    }
  }
  expect::TimedJob timed_job(context, job);
  std::vector<std::vector<double>> times(rows.size());
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < rows.size(); ++i) {
      if (round == 0 || 2 * round * times[i].front() < kMaxSecondsPerEngine) {
        times[i].push_back(expect::median_seconds([&] { return timed_job.seconds(engines[i]); },
                                                  kSecondsPerRound));
      }
    }
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    std::ranges::sort(times[i]);
    rows[i].seconds = times[i][(times[i].size() - 1) / 2];
  }
  return rows;
}

}  // namespace
}  // namespace placement

void measure_placement(const std::filesystem::path& folder, Results& results,
                       const Reporter& reporter) {
  Context context;
  if (!context.device().is_cuda()) {
    return;
  }
  const std::map<std::string, Files> sets = placement::load_sets(folder);
  results.calibration_seconds = context.calibrate().seconds;
  reporter.log(fmt::format(
      "\n{}: calibrated in {:.1f} s; each engine's time for one call, and what was expected",
      kPlacementCase, *results.calibration_seconds));
  for (placement::GridJob& entry : placement::grid()) {
    for (const std::vector<u8>& file : sets.at(entry.set)) {
      entry.job.files.push_back(Source::memory(file));
    }
    const std::string name = placement::name_of(entry);
    std::string line = fmt::format("  {:<44}", name);
    if (const auto failure = failure_of([&] {
          for (const Placement& row : placement::measure(context, name, entry.job)) {
            line += fmt::format(" {} {} ({})", row.engine, expect::duration_text(row.seconds),
                                expect::duration_text(row.predicted_seconds));
            results.placement.push_back(row);
          }
        })) {
      line += concat(" not measured: ", failure->cause());
    }
    reporter.log(line);
    reporter.save(results);
    if (context.memory_use().output_bytes > 4096 * kMiB) {
      context.release_memory();
    }
  }
}

}  // namespace pixrush::bench
