#include "cli/convert/convert.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/common/console.hpp"
#include "cli/common/signals.hpp"
#include "cli/convert/converter.hpp"
#include "cli/io/device_choice.hpp"

namespace pixrush::cli {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Task& task, const TaskResult& result, bool failed, const std::string& message) {
  const char* status = result.warning.empty() ? "ok" : "warning";
  Json line = {{"input", task.input},
               {"output", failed ? Json() : Json(task.output)},
               {"engine", result.decoder ? Json(to_string(*result.decoder)) : Json()},
               {"status", failed ? "error" : status},
               {"message", message}};
  if (task.frame) {
    line["frame"] = task.frame->index;
  }
  return line;
}

// Prints the result of each task, and a summary at the end.
class Reporter {
 public:
  explicit Reporter(const ConvertArguments& arguments) : arguments_(&arguments) {}

  void report(const Task& task, const TaskResult& result) {
    const std::optional<Error> error = task.error ? *task.error : result.error;
    num_failed_ += error ? 1 : 0;
    num_skipped_ += task.skipped || result.needs_no_change ? 1 : 0;
    num_written_ += result.succeeded ? 1 : 0;
    if (result.decoder) {
      ++decoded_by_[*result.decoder];
    }
    if (result.encoder) {
      ++encoded_by_[*result.encoder];
    }
    const bool warns = !result.warning.empty();
    std::string message = task.skipped ? "skipped, since the output exists" : result.warning;
    message = result.needs_no_change ? "skipped, since the picture fits already" : message;
    message = error ? message_of(*error) : message;
    if (arguments_->json) {
      if (prints_to_terminal_) {
        progress_.hide();
      }
      print_json(json_of(task, result, error.has_value(), message));
      return;
    }
    if (arguments_->dry_run && result.succeeded) {
      progress_.hide();
      print(task.input + " -> " + task.output + (result.overwrites ? " (overwritten)" : ""));
    }
    if (error || warns) {
      progress_.hide();
      const std::string frame = task.frame ? fmt::format("frame {}: ", task.frame->index) : "";
      print_error(fmt::format("{}: {}{}{}", task.input, frame, warns ? "warning: " : "", message));
    }
  }

  void show_progress(size_t done, size_t total) {
    flush_output();
    progress_.show(done, total);
  }

  int print_summary() {
    progress_.hide();
    if (!arguments_->json && (arguments_->output.path != kStandardStream || arguments_->dry_run)) {
      print(fmt::format(
          "{} {} {}{}{}{}{}", num_written_, num_written_ == 1 ? "file" : "files",
          arguments_->dry_run ? "would be converted"
                              : fmt::format("converted in {:.2f} s", progress_.seconds()),
          format_counts("decoded", decoded_by_), format_counts("encoded", encoded_by_),
          num_skipped_ > 0 ? fmt::format("; {} skipped", num_skipped_) : "",
          num_failed_ > 0 ? fmt::format("; {} failed", num_failed_) : ""));
    }
    return num_failed_ > 0 ? kExitFailure : kExitSuccess;
  }

 private:
  static std::string format_counts(std::string_view work,
                                   const std::map<Engine, size_t>& by_engine) {
    std::string text;
    for (const auto& [engine, count] : by_engine) {
      text += fmt::format(", {} {} by the {} engine", count, work, to_string(engine));
    }
    return text;
  }

  const ConvertArguments* arguments_;
  bool prints_to_terminal_ = isatty(STDOUT_FILENO) != 0;
  Progress progress_;
  size_t num_written_ = 0;
  size_t num_failed_ = 0;
  size_t num_skipped_ = 0;
  std::map<Engine, size_t> decoded_by_;
  std::map<Engine, size_t> encoded_by_;
};

// Selects the CPU for a dry run, which decodes nothing, and for a job that would end before CUDA
// has started.
std::optional<Device> device_for(const ConversionPlan& plan) {
  if (plan.arguments().dry_run) {
    return Device::cpu();
  }
  OutputSettings settings = plan.settings();
  const std::span<const Task> tasks = plan.tasks();
  if (const InputData* piped = tasks[0].data.get(); piped != nullptr && !piped->is_stream) {
    avoid_cuda_start_up(settings, {Source::memory(piped->bytes)}, 1);
  } else if (!settings.device() && std::ranges::none_of(tasks, &Task::is_stream)) {
    avoid_cuda_start_up(settings,
                        sample_sources(tasks.size(), [&](size_t i) { return tasks[i].input; }),
                        tasks.size());
  }
  return settings.device();
}

}  // namespace

int convert(const ConvertArguments& arguments) {
  check_json_output(arguments.json && !arguments.dry_run, arguments.output.path);
  const ConversionPlan plan(arguments);
  Converter converter(plan, device_for(plan));
  print_gpu_problem(converter.gpu_problem());
  Reporter reporter(arguments);
  int status = kExitFailure;
  defer_signals([&] {
    converter.run(
        [&](const Task& task, const TaskResult& result) { reporter.report(task, result); },
        [&](size_t done, size_t total) { reporter.show_progress(done, total); });
    status = reporter.print_summary();
  });
  return status;
}

}  // namespace pixrush::cli
