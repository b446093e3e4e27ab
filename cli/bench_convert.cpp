#include "cli/bench_convert.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "cli/common/output_file.hpp"
#include "cli/common/signals.hpp"
#include "cli/convert/converter.hpp"
#include "core/fail.hpp"
#include "core/file.hpp"
#include "core/thread_pool.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

// A folder of inputs and one for the outputs, for as long as it lives.
class Site {
 public:
  Site(const bench::Files& files, size_t count, const fs::path& ram_disk)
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
    arguments.output.to = FileFormat::jpeg;
    return arguments;
  }

  // On all cores, until a signal comes.
  void for_each_file(const std::function<void(size_t)>& body) const {
    std::atomic<size_t> next = 0;
    bench::sum_over_threads(available_cores(), [&](size_t /*thread*/) {
      for (size_t i = next++; i < count_ && !stop_requested(); i = next++) {
        body(i);
      }
      return size_t{0};
    });
  }

  // Times convert(), and then checks and removes all that it wrote.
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
  struct Folder {
    fs::path path;
    ~Folder() {
      std::error_code ignored;
      fs::remove_all(path, ignored);
    }
  };

  static std::string name(size_t i) { return fmt::format("{:08}.jpg", i); }

  Folder root_;
  size_t count_;
  std::vector<EncodedFile> expected_;
};

// All that the command does, from listing the folder on.
void convert_with_pixrush(const Site& site) {
  const ConvertArguments arguments = site.arguments();
  const ConversionPlan plan(arguments);
  Converter(plan, std::nullopt)
      .run(
          [](const Task& /*task*/, const TaskResult& outcome) {
            if (outcome.error) {
              throw Error(*outcome.error);
            }
          },
          [](size_t /*done*/, size_t /*total*/) {});
}

void convert_with_libjpeg(const Site& site) {
  site.for_each_file([&](size_t i) {
    const std::vector<u8> file = bench::recode(read_file(site.input(i)), kConversionQuality);
    std::ofstream(site.output(i), std::ios::binary) << as_text(file);
  });
}

}  // namespace

std::vector<bench::Row> measure_conversion(const bench::Files& files,
                                           const BenchArguments& arguments,
                                           const std::function<void(const std::string&)>& say) {
  std::vector<bench::Row> rows;
  const auto record = [&](const char* impl, const std::string& setup, bench::Measurement measured) {
    if (!stop_requested()) {
      rows.push_back({std::string(kConvertCase), impl, setup, measured, std::nullopt});
      say(to_text(rows.back()));
    }
  };
  say(fmt::format("\n{}: {} files in {}; time is for each", kConvertCase,
                  arguments.files_to_convert, arguments.ram_disk));
  const std::optional<Error> failure = failure_of([&] {
    defer_signals([&] {
      const Site site(files, arguments.files_to_convert, arguments.ram_disk);
      std::array<bench::Measurement, 3> runs;
      std::ranges::generate(runs,
                            [&] { return site.measure([&] { convert_with_pixrush(site); }); });
      std::ranges::sort(runs, {}, &bench::Measurement::per_second);
      record("pixrush", "the middle of three runs", runs[1]);
      if (arguments.settings.rivals) {
        record("libjpeg-turbo", concat("threads: ", available_cores()),
               site.measure([&] { convert_with_libjpeg(site); }));
      }
    });
  });
  if (failure && failure->kind() != ErrorKind::io) {
    throw Error(*failure);
  }
  if (failure) {  // A RAM disk is often too small.
    say(fmt::format("  not measured: {}", failure->cause()));
  }
  return rows;
}

}  // namespace pixrush::cli
