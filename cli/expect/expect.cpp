#include "cli/expect/expect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>
#include <utility>

#include "cli/common/console.hpp"
#include "cli/io/frame_reader.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace expecting {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Expectation& expectation) {
  Json engines;
  for (const Estimate& each : expectation.estimates) {
    engines[std::string(to_string(each.engine))] =
        !each.refusal.empty()
            ? Json{{"refusal", each.refusal}}
            : Json{{"seconds", each.seconds},
                   {"bound", to_string(each.bound)},
                   {"limit_seconds", each.limit_seconds},
                   {"limit_bound", to_string(each.limit_bound)},
                   {"cpu_seconds", each.cpu_seconds},
                   {"board_joules", each.board_joules ? Json(*each.board_joules) : Json()},
                   {"chosen_images", each.chosen_images}};
  }
  return {{"estimates", engines},
          {"reason", expectation.reason},
          {"start_up_seconds", expectation.start_up_seconds},
          {"calibrated", expectation.calibrated}};
}

Json json_of(const FrameBudget& budget) {
  Json steps = Json::array();
  for (const FrameBudget::Step& step : budget.steps) {
    steps.push_back({{"operation", to_string(step.operation)},
                     {"engine", to_string(step.engine)},
                     {"seconds", step.seconds},
                     {"share", step.share},
                     {"bound", to_string(step.bound)}});
  }
  return {{"steps", steps},
          {"frame_seconds", budget.frame_seconds},
          {"seconds", budget.seconds},
          {"fits", budget.fits}};
}

void print_lines(const std::string& text) {
  for (const auto line : std::views::split(text, '\n')) {
    print(std::string_view(line.begin(), line.end()));
  }
}

// An evenly spaced sample of a sequence of pictures whose length is not known in advance.
class PictureSample {
 public:
  static constexpr size_t kMaxPictures = 512;

  struct Picture {
    std::string name;
    size_t bytes;
    // Empty if the picture is the whole named file, which can be read again.
    std::vector<u8> file;

    [[nodiscard]] Source source() const {
      return file.empty() ? Source::file(name) : Source::memory(file, name);
    }
  };

  void add(Picture picture) {
    if (count_++ % stride_ == 0) {
      pictures.push_back(std::move(picture));
    }
    if (pictures.size() > kMaxPictures) {
      for (size_t i = 2; i < pictures.size(); i += 2) {
        pictures[i / 2] = std::move(pictures[i]);
      }
      pictures.resize(divide_up(pictures.size(), 2));
      stride_ *= 2;
    }
  }
  [[nodiscard]] size_t count() const { return count_; }

  std::vector<Picture> pictures;

 private:
  size_t count_ = 0;
  size_t stride_ = 1;
};

// Gives the job a sample of the pictures, where each frame of a stream counts as a picture. Inputs
// that do not decode are reported and left out.
int add_files(const ExpectArguments& arguments, PictureSample& sample, Job& job) {
  const std::vector<Input> inputs = find_inputs(arguments.inputs);
  const size_t num_sampled = std::min(inputs.size(), PictureSample::kMaxPictures);
  Context on_cpu({.device = Device::cpu()});
  const size_t failed = sample_inputs(inputs, num_sampled, [&](const std::string& path) {
    const std::optional<struct stat> status = is_read_once(path) ? std::nullopt : status_of(path);
    if (status && is_read_in_parts(path)) {
      on_cpu.expect({.files = {Source::file(path)}});
      sample.add({path, static_cast<size_t>(status->st_size), {}});
      return true;
    }
    const size_t count_before = sample.count();
    std::optional<Error> error;
    for_each_picture(path, [&](std::vector<u8> file) {
      error = failure_of([&] { on_cpu.expect({.files = {Source::memory(file, path)}}); });
      const size_t bytes = file.size();
      const bool is_whole_file = status && std::cmp_equal(status->st_size, bytes);
      if (!error) {
        sample.add({path, bytes, is_whole_file ? std::vector<u8>() : std::move(file)});
      }
      return true;
    });
    if (sample.count() == count_before) {
      throw error.value_or(Error(ErrorKind::truncated, "the stream holds no whole frame"));
    }
    return true;
  });
  if (arguments.frames_per_second) {  // Every frame must fit, so the largest come first.
    std::ranges::sort(sample.pictures, std::greater(), &PictureSample::Picture::bytes);
  }
  std::ranges::transform(sample.pictures, std::back_inserter(job.files),
                         &PictureSample::Picture::source);
  job.count = job.count.value_or(inputs.size() * sample.count() / num_sampled);
  return failed > 0 ? kExitFailure : kExitSuccess;
}

// Returns a job for each step. The first job has the images, and the last has the result's device.
std::vector<Job> jobs_of(const ExpectArguments& arguments, PictureSample& sample, int& status) {
  std::vector<Job> jobs = arguments.steps.empty() ? std::vector<Job>(1) : arguments.steps;
  if (jobs.size() > 1 && !arguments.frames_per_second) {
    fail(ErrorKind::invalid_argument, "a chain of steps needs --fps");
  }
  const Job& given = arguments.job;
  for (Job& job : jobs) {
    job.quality = given.quality;
    job.exact = given.exact;
    job.overlapped = given.overlapped;
    job.cuda_started = true;
    job.dtype = arguments.dtype;
    job.device =
        &job == &jobs.back() || arguments.device != Device::cpu() ? arguments.device : std::nullopt;
  }
  Job& first = jobs.front();
  first.size = given.size;
  first.channels = given.channels;
  first.memory = given.memory;
  first.count = arguments.frames_per_second ? given.count.value_or(1) : given.count;
  if (!arguments.inputs.empty()) {
    status = add_files(arguments, sample, first);
  } else if (first.size == Size{}) {
    fail(ErrorKind::invalid_argument, "name some files, or give --size");
  }
  return jobs;
}

void report_job(const Job& job, const ExpectArguments& arguments, Context& context, Json& json) {
  Job first_call = job;
  first_call.cuda_started = false;
  const Expectation cold = context.expect(first_call);
  Expectation expectation = context.expect(job);
  expectation.start_up_seconds = cold.start_up_seconds;
  const std::optional<Verdict> verdict =
      arguments.measured_seconds
          ? std::optional(context.judge(job, *arguments.measured_seconds, arguments.engine))
          : std::nullopt;
  json.update(json_of(expectation));
  json["reason_before_start"] = cold.reason;
  if (verdict) {
    json["verdict"] = {{"good", verdict->good},
                       {"ratio", verdict->ratio},
                       {"cause", to_string(verdict->cause)},
                       {"advice", verdict->advice}};
  }
  if (arguments.json) {
    return;
  }
  const size_t count = expectation.on(Engine::automatic).chosen_images;
  print(
      fmt::format("One {} of {} image{}:", to_string(job.operation), count, count == 1 ? "" : "s"));
  print_lines(to_string(expectation));
  if (cold.reason != expectation.reason) {
    print(fmt::format("Until CUDA has started, {}.", cold.reason));
  }
  if (verdict) {
    print(fmt::format("Measured: {}.", verdict->advice));
  }
}

}  // namespace
}  // namespace expecting

int expect(const ExpectArguments& arguments) {
  int status = kExitSuccess;
  const bool only_calibrates = arguments.calibrate && arguments.inputs.empty() &&
                               arguments.steps.empty() && arguments.job.size == Size{} &&
                               !arguments.measured_seconds && !arguments.frames_per_second;
  expecting::PictureSample sample;
  const std::vector<Job> jobs =
      only_calibrates ? std::vector<Job>() : expecting::jobs_of(arguments, sample, status);
  Context context({.device = arguments.device == Device::cpu() ? std::nullopt : arguments.device});
  print_gpu_problem(context.gpu_problem());
  expecting::Json json = expecting::Json::object();
  if (arguments.calibrate) {
    const auto [path, seconds, error] = context.calibrate();
    json["calibration"] = {{"path", path}, {"seconds", seconds}, {"median_error", error}};
    if (!arguments.json) {
      print(fmt::format(
          "Calibrated in {:.1f} s; half the calls timed are predicted to within {:.0f}%: {}",
          seconds, std::ceil(100 * error), path));
    }
  }
  if (context.device().is_cuda()) {
    // The GPU's engines are known only after CUDA has started.
    context.allocate_pinned(1);
  }
  if (arguments.frames_per_second) {
    const FrameBudget budget = context.frame_budget(jobs, *arguments.frames_per_second);
    json.update(expecting::json_of(budget));
    if (!arguments.json) {
      expecting::print_lines(to_string(budget));
    }
  } else if (!jobs.empty()) {
    expecting::report_job(jobs.front(), arguments, context, json);
  }
  if (arguments.json) {
    print_json(json);
  }
  return status;
}

}  // namespace pixrush::cli
