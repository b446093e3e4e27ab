#include "cli/bench/standard/convert_case.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "bench/rivals/rivals.hpp"
#include "cli/common/output_file.hpp"
#include "cli/common/signals.hpp"
#include "cli/convert/converter.hpp"
#include "cli/formats/jpeg/handler.hpp"
#include "core/fail.hpp"
#include "core/file.hpp"
#include "core/thread_pool.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

// Temporary folders for the inputs and the outputs, which the destructor removes.
class ConversionFolders {
 public:
  ConversionFolders(const bench::Files& files, size_t count, const fs::path& ram_disk)
      : root_{ram_disk / concat("pixrush-bench-", getpid())}, count_(count) {
    const bench::FileSet set(files, Mode::rgb);
    Context context({.device = Device::cpu()});
    for (size_t i = 0; i < files.size(); ++i) {
      expected_.push_back(
          context.encode(set.reference(i), Format::jpeg, {.quality = kConversionQuality})[0]);
    }
    OutputWriter writer(false);
    for_each_file([&](size_t i) { writer.write({input(i)}, files[i % files.size()]); });
  }

  [[nodiscard]] fs::path input(size_t i) const { return root_.path / "in" / name(i); }
  [[nodiscard]] fs::path output(size_t i) const { return root_.path / "out" / name(i); }
  [[nodiscard]] ConvertArguments arguments() const {
    ConvertArguments arguments;
    arguments.inputs.paths = {root_.path / "in"};
    arguments.output.path = root_.path / "out";
    arguments.output.to = FileFormat{Format::jpeg};
    return arguments;
  }

  // Calls body(i) for each file on all cores, and stops early if a signal arrives.
  void for_each_file(const std::function<void(size_t)>& body) const {
    std::atomic<size_t> next = 0;
    bench::sum_over_threads(available_cores(), [&](size_t /*thread*/) {
      for (size_t i = next++; i < count_ && !stop_requested(); i = next++) {
        body(i);
      }
      return size_t{0};
    });
  }

  // Times convert(), and then checks and removes the files that it wrote.
  bench::Measurement measure(const std::function<void()>& convert) const {
    fs::create_directory(root_.path / "out");
    const bench::Measurement measured = bench::measure_once(convert, count_);
    for_each_file([this](size_t i) {
      if (!std::ranges::equal(read_file(output(i)), expected_[i % expected_.size()].bytes())) {
        fail(ErrorKind::device, output(i).string(), " differs from the CPU engine's file");
      }
      fs::remove(output(i));
    });
    return measured;
  }

 private:
  struct TempFolder {
    fs::path path;
    ~TempFolder() {
      std::error_code ignored;
      fs::remove_all(path, ignored);
    }
  };

  static std::string name(size_t i) { return fmt::format("{:08}.jpg", i); }

  TempFolder root_;
  size_t count_;
  std::vector<EncodedFile> expected_;
};

// Does everything that the command does, starting with listing the folder.
void convert_with_pixrush(const ConversionFolders& folders) {
  const ConvertArguments arguments = folders.arguments();
  const ConversionPlan plan(arguments);
  Converter(plan, std::nullopt)
      .run(
          [](const Task& /*task*/, const TaskResult& result) {
            if (result.error) {
              throw Error(*result.error);
            }
          },
          [](size_t /*done*/, size_t /*total*/) {});
}

void convert_with_libjpeg(const ConversionFolders& folders) {
  folders.for_each_file([&](size_t i) {
    const std::vector<u8> file =
        bench::transcode_with_libjpeg(read_file(folders.input(i)), kConversionQuality);
    std::ofstream(folders.output(i), std::ios::binary) << as_text(file);
  });
}

}  // namespace

void measure_conversion(const bench::Files& files, const BenchArguments& arguments,
                        bench::Results& results, const bench::Reporter& reporter) {
  const auto add_row = [&](const char* impl, const std::string& setup,
                           bench::Measurement measured) {
    if (!stop_requested()) {
      results.rows.push_back({std::string(kConvertCase), impl, setup, measured, std::nullopt});
      reporter.log(to_text(results.rows.back()));
    }
  };
  reporter.log(fmt::format("\n{}: {} files in {}; time is for each", kConvertCase,
                           arguments.files_to_convert, arguments.ram_disk));
  const std::optional<Error> failure = failure_of([&] {
    defer_signals([&] {
      const ConversionFolders folders(files, arguments.files_to_convert, arguments.ram_disk);
      std::array<bench::Measurement, 3> runs;
      std::ranges::generate(
          runs, [&] { return folders.measure([&] { convert_with_pixrush(folders); }); });
      std::ranges::sort(runs, {}, &bench::Measurement::per_second);
      add_row("pixrush", "the middle of three runs", runs[1]);
      if (arguments.settings.rivals) {
        add_row("libjpeg-turbo", concat("threads: ", available_cores()),
                folders.measure([&] { convert_with_libjpeg(folders); }));
      }
    });
  });
  if (failure && failure->kind() != ErrorKind::io) {
    throw Error(*failure);
  }
  if (failure) {  // A RAM disk is often too small.
    reporter.log(fmt::format("  not measured: {}", failure->cause()));
  }
  reporter.save(results);
}

}  // namespace pixrush::cli
