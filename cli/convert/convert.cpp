#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/common/console.hpp"
#include "cli/common/signals.hpp"
#include "cli/convert/convert.hpp"
#include "cli/convert/converter.hpp"
#include "cli/io/device_choice.hpp"

namespace pixrush::cli {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Task& task, const TaskResult& outcome, bool failed, const std::string& message) {
  const char* status = outcome.warning.empty() ? "ok" : "warning";
  Json line = {{"input", task.input},
               {"output", failed ? Json() : Json(task.output)},
               {"engine", outcome.decoder ? Json(to_string(*outcome.decoder)) : Json()},
               {"status", failed ? "error" : status},
               {"message", message}};
  if (task.frame) {
    line["frame"] = task.frame->index;
  }
  return line;
}

// Tells the user of each task, and of all at the end.
class Reporter {
 public:
  explicit Reporter(const ConvertArguments& arguments) : arguments_(&arguments) {}

  void report(const Task& task, const TaskResult& outcome) {
    const std::optional<Error> error = task.refusal ? *task.refusal : outcome.error;
    failed_ += error ? 1 : 0;
    skipped_ += task.skipped || outcome.is_left ? 1 : 0;
    written_ += outcome.succeeded ? 1 : 0;
    if (outcome.decoder) {
      ++decoded_by_[*outcome.decoder];
    }
    if (outcome.encoder) {
      ++encoded_by_[*outcome.encoder];
    }
    const bool warns = !outcome.warning.empty();
    std::string message = task.skipped ? "skipped, since the output exists" : outcome.warning;
    message = outcome.is_left ? "skipped, since the picture fits already" : message;
    message = error ? message_of(*error) : message;
    if (arguments_->json) {
      if (prints_to_terminal_) {
        progress_.hide();
      }
      print_json(json_of(task, outcome, error.has_value(), message));
      return;
    }
    if (arguments_->dry_run && outcome.succeeded) {
      progress_.hide();
      print(task.input + " -> " + task.output + (outcome.overwrites ? " (overwritten)" : ""));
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

  int conclude() {
    progress_.hide();
    if (!arguments_->json && (arguments_->output.path != kStandardStream || arguments_->dry_run)) {
      print(fmt::format("{} {} {}{}{}{}{}", written_, written_ == 1 ? "file" : "files",
                        arguments_->dry_run
                            ? "would be converted"
                            : fmt::format("converted in {:.2f} s", progress_.seconds()),
                        shares("decoded", decoded_by_), shares("encoded", encoded_by_),
                        skipped_ > 0 ? fmt::format("; {} skipped", skipped_) : "",
                        failed_ > 0 ? fmt::format("; {} failed", failed_) : ""));
    }
    return failed_ > 0 ? kExitFailure : kExitSuccess;
  }

 private:
  static std::string shares(std::string_view work, const std::map<Engine, size_t>& by_engine) {
    std::string text;
    for (const auto& [engine, count] : by_engine) {
      text += fmt::format(", {} {} by the {} engine", count, work, to_string(engine));
    }
    return text;
  }

  const ConvertArguments* arguments_;
  bool prints_to_terminal_ = isatty(STDOUT_FILENO) != 0;
  Progress progress_;
  size_t written_ = 0;
  size_t failed_ = 0;
  size_t skipped_ = 0;
  std::map<Engine, size_t> decoded_by_;
  std::map<Engine, size_t> encoded_by_;
};

// A dry run decodes nothing, and little work is done before CUDA would have started.
std::optional<Device> device_for(const ConversionPlan& plan) {
  if (plan.arguments().dry_run) {
    return Device::cpu();
  }
  Wishes wishes = plan.wishes();
  const std::span<const Task> tasks = plan.tasks();
  if (const Reading* piped = tasks[0].reading.get(); piped != nullptr && !piped->is_stream) {
    spare_start_up(wishes, {Source::memory(piped->bytes)}, 1);
  } else if (!wishes.device() && std::ranges::none_of(tasks, &Task::is_stream)) {
    spare_start_up(wishes, sample_of(tasks.size(), [&](size_t i) { return tasks[i].input; }),
                   tasks.size());
  }
  return wishes.device();
}

}  // namespace

int convert(const ConvertArguments& arguments) {
  refuse_json_beside_picture(arguments.json && !arguments.dry_run, arguments.output.path);
  const ConversionPlan plan(arguments);
  Converter converter(plan, device_for(plan));
  print_gpu_problem(converter.gpu_problem());
  Reporter reporter(arguments);
  int status = kExitFailure;
  defer_signals([&] {
    converter.run(
        [&](const Task& task, const TaskResult& outcome) { reporter.report(task, outcome); },
        [&](size_t done, size_t total) { reporter.show_progress(done, total); });
    status = reporter.conclude();
  });
  return status;
}

}  // namespace pixrush::cli
