#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/output_file.hpp"
#include "core/crew.hpp"
#include "core/fail.hpp"
#include "core/file.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

// These bound the memory, whatever the number of files.
constexpr size_t kMostFilesAtOnce = 256;
constexpr size_t kMostFileBytes = 256 * kMiB;
constexpr size_t kMostPixelBytes = 1024 * kMiB;

// The signal that asked for a stop. Files that are being written are finished first.
std::atomic<int> stop_signal = 0;

struct Task {
  fs::path input;
  fs::path output;
  std::optional<Error> error;
  bool skipped = false;
  bool written = false;
  std::vector<u8> file;
  Recipe recipe;
  size_t pixel_bytes = 0;
  std::optional<Engine> engine;
  std::string message;

  [[nodiscard]] bool is_open() const { return !error && !skipped && !written; }
};

bool writes_one_file(const ConvertArguments& arguments) {
  std::error_code ignored;
  const InputArguments& inputs = arguments.inputs;
  return inputs.paths.size() == 1 && inputs.list.empty() &&
         !fs::is_directory(inputs.paths[0], ignored) && !arguments.out.ends_with('/') &&
         !fs::is_directory(arguments.out, ignored);
}

FileFormat choose_format(const ConvertArguments& arguments) {
  const std::map<std::string, FileFormat> by_extension = {{".jpg", FileFormat::jpeg},
                                                          {".jpeg", FileFormat::jpeg},
                                                          {".png", FileFormat::png},
                                                          {".npy", FileFormat::npy}};
  const auto named = by_extension.find(lower_case_extension(arguments.out));
  const bool by_name = writes_one_file(arguments) && named != by_extension.end();
  if (!arguments.to && !by_name) {
    fail(ErrorKind::invalid_argument, "give the format with --to jpeg, png or npy");
  }
  if (arguments.to && by_name && *arguments.to != named->second) {
    fail(ErrorKind::invalid_argument, "--to ", to_string(*arguments.to), " contradicts the name ",
         arguments.out);
  }
  return arguments.to ? *arguments.to : named->second;
}

void refuse_shared_outputs(std::vector<Task>& tasks) {
  const auto refuse = [](Task& task, const Task& other) {
    task.error = Error(ErrorKind::invalid_argument,
                       other.input.string() + " would get the same output name");
  };
  std::map<std::string, Task*> writers;
  for (Task& task : tasks) {
    if (const auto [first, is_new] = writers.emplace(task.output, &task);
        !is_new && !task.skipped) {
      refuse(task, *first->second);
      refuse(*first->second, task);
    }
  }
}

// A file may be converted in place, but not overwritten with another's picture.
void protect_inputs(std::vector<Task>& tasks) {
  std::error_code absent;
  std::set<std::string> inputs;
  for (const Task& task : tasks) {
    inputs.insert(fs::canonical(task.input, absent));
  }
  for (Task& task : tasks) {
    const fs::path output = fs::canonical(task.output, absent);
    if (task.is_open() && !absent && inputs.contains(output) &&
        output != fs::canonical(task.input, absent)) {
      task.error = Error(ErrorKind::invalid_argument,
                         "its output " + task.output.string() + " is another input");
    }
  }
}

std::vector<Task> plan_tasks(const ConvertArguments& arguments, FileFormat format) {
  const bool one_file = writes_one_file(arguments);
  std::error_code ignored;
  if (arguments.out.empty() ||
      (!one_file && is_taken(arguments.out) && !fs::is_directory(arguments.out, ignored))) {
    fail(ErrorKind::invalid_argument, "the output '", arguments.out, "' must be a folder");
  }
  std::vector<Task> tasks;
  for (Input& input : find_inputs(arguments.inputs, arguments.out)) {
    Task& task = tasks.emplace_back();
    task.input = input.path;
    task.output = one_file
                      ? fs::path(arguments.out)
                      : arguments.out / input.in_tree.replace_extension(
                                            format == FileFormat::jpeg ? "jpg" : to_string(format));
    task.error = input.error;
    if (arguments.skip_existing && task.is_open() && is_taken(task.output)) {
      task.skipped = true;
      task.message = "skipped, since the output exists";
    }
  }
  refuse_shared_outputs(tasks);
  if (arguments.force) {
    protect_inputs(tasks);
  }
  return tasks;
}

class Converter {
 public:
  Converter(const ConvertArguments& arguments, FileFormat format, size_t total)
      : arguments_(&arguments),
        format_(format),
        context_({.device = device_for(arguments.engine)}),
        threads_(context_.threads() - 1),
        progress_(total) {
    complain_of_gpu(context_.gpu_problem());
  }

  int run(std::span<Task> tasks) {
    while (!tasks.empty() && stop_signal == 0) {
      const std::span<Task> window = tasks.first(window_size(tasks));
      convert_window(window);
      progress_.hide();
      for (Task& task : window) {
        report(task);
        task = {};
      }
      flush_output();
      done_ = reported_ += window.size();
      tasks = tasks.subspan(window.size());
    }
    if (!arguments_->json) {
      summarize();
    }
    return failed_ > 0 ? kSomeFailed : kAllWentWell;
  }

 private:
  static std::optional<Device> device_for(Engine engine) {
    if (engine == Engine::automatic) {
      return std::nullopt;
    }
    return engine == Engine::cuda ? Device::cuda() : Device::cpu();
  }

  static size_t window_size(std::span<const Task> tasks) {
    size_t count = 0;
    for (size_t bytes = 0;
         count < std::min(tasks.size(), kMostFilesAtOnce) && bytes < kMostFileBytes; ++count) {
      std::error_code unknown;
      const size_t size = fs::file_size(tasks[count].input, unknown);
      bytes += unknown ? 0 : size;
    }
    return count;
  }

  // A call has one mode and type, so tasks are grouped by those.
  void convert_window(std::span<Task> window) {
    for_each_index(threads_, window.size(), [&](size_t i) {
      if (window[i].is_open()) {
        window[i].error = failure_of([&] { read(window[i]); });
      }
    });
    std::map<std::pair<Mode, DType>, std::vector<Task*>> groups;
    for (Task& task : window) {
      if (task.is_open()) {
        groups[{task.recipe.decoded, task.recipe.dtype}].push_back(&task);
      }
    }
    for (const auto& [key, group] : groups) {
      for (std::span<Task* const> left = group; !left.empty() && stop_signal == 0;) {
        size_t count = 0;
        for (size_t bytes = 0; count < left.size() && bytes < kMostPixelBytes; ++count) {
          bytes += left[count]->pixel_bytes;
        }
        convert_batch(left.first(count));
        left = left.subspan(count);
      }
    }
  }

  void read(Task& task) {
    check_writable(task.output, arguments_->force);
    task.file = read_file(task.input);
    const Source source = Source::memory(task.file);
    const ImageInfo info = context_.info({&source, 1})[0];
    task.recipe = choose_recipe(info, format_, arguments_->wishes);
    task.pixel_bytes =
        static_cast<size_t>(info.width) * info.height * 4 * size_of(task.recipe.dtype);
  }

  void convert_batch(std::span<Task* const> tasks) {
    std::vector<Source> sources;
    for (const Task* task : tasks) {
      sources.push_back(Source::memory(task->file));
    }
    const DecodeOptions options{.mode = tasks[0]->recipe.decoded,
                                .dtype = tasks[0]->recipe.dtype,
                                .orient = !arguments_->no_orient,
                                .partial = arguments_->partial,
                                .device = Device::cpu(),
                                .engine = arguments_->engine};
    Batch batch;
    if (const auto failure = failure_of([&] { batch = context_.decode(sources, options); })) {
      if (failure->kind() != ErrorKind::out_of_memory) {
        throw Error(*failure);
      }
      if (tasks.size() == 1) {
        tasks[0]->error = failure;
      } else {
        convert_batch(tasks.first(tasks.size() / 2));
        convert_batch(tasks.subspan(tasks.size() / 2));
      }
      return;
    }
    for_each_index(threads_, tasks.size(), [&](size_t i) {
      if (stop_signal == 0) {
        tasks[i]->error = failure_of([&] { write(batch[i], *tasks[i]); });
        const std::lock_guard lock(progress_mutex_);
        progress_.show(++done_);
      }
    });
  }

  void write(const Image& image, Task& task) const {
    write_whole(task.output, encode(image, task.recipe, format_, arguments_->wishes),
                arguments_->force);
    task.written = true;
    task.engine = image.engine();
    task.message = both(image.warning(), task.recipe.warning);
  }

  void report(const Task& task) {
    if (task.is_open()) {
      return;  // A signal came first.
    }
    failed_ += task.error ? 1 : 0;
    skipped_ += task.skipped ? 1 : 0;
    if (task.engine) {
      ++by_engine_[*task.engine];
    }
    const bool warns = task.written && !task.message.empty();
    const std::string message = task.error ? message_of(*task.error) : task.message;
    if (arguments_->json) {
      using Json = nlohmann::ordered_json;
      const char* outcome = warns ? "warning" : "ok";
      print_json({{"input", task.input.string()},
                  {"output", task.error ? Json() : Json(task.output.string())},
                  {"engine", task.engine ? Json(to_string(*task.engine)) : Json()},
                  {"status", task.error ? "error" : outcome},
                  {"message", message}});
    } else if (task.error || warns) {
      complain(fmt::format("{}: {}{}", task.input.string(), warns ? "warning: " : "", message));
    }
  }

  void summarize() const {
    size_t written = 0;
    std::string engines;
    for (const auto& [engine, count] : by_engine_) {
      written += count;
      engines += fmt::format(", {} decoded by the {} engine", count, to_string(engine));
    }
    print(fmt::format("{} {} converted in {:.2f} s{}{}{}", written, written == 1 ? "file" : "files",
                      progress_.seconds(), engines,
                      skipped_ > 0 ? fmt::format("; {} skipped", skipped_) : "",
                      failed_ > 0 ? fmt::format("; {} failed", failed_) : ""));
  }

  const ConvertArguments* arguments_;
  FileFormat format_;
  Context context_;
  ThreadPool threads_;
  Progress progress_;
  std::mutex progress_mutex_;
  size_t done_ = 0;
  size_t reported_ = 0;
  size_t failed_ = 0;
  size_t skipped_ = 0;
  std::map<Engine, size_t> by_engine_;
};

// The first signal asks for a stop, and a second has its usual effect.
void stop_on(int signal) {
  struct sigaction action{};
  action.sa_handler = [](int number) { stop_signal = number; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

int convert(const ConvertArguments& arguments) {
  require_inputs(arguments.inputs);
  const FileFormat format = choose_format(arguments);
  std::vector<Task> tasks = plan_tasks(arguments, format);
  stop_on(SIGINT);
  stop_on(SIGTERM);
  const int status = Converter(arguments, format, tasks.size()).run(tasks);
  if (stop_signal != 0) {
    flush_output();
    return std::raise(stop_signal) == 0 ? status : kSomeFailed;
  }
  return status;
}

}  // namespace pixrush::cli
