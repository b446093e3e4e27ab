#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "bench/sets.hpp"
#include "cli/bench_convert.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/output_file.hpp"
#include "core/fail.hpp"
#include "core/file.hpp"

namespace pixrush::cli {
namespace {

// Four batches of this size are in flight, and each rival thread has one.
constexpr size_t kMostBatchBytes = 3072 * kMiB;

// A batch's worth of the user's files, spread evenly over them. Those that do not decode are
// reported and left out, and the batch shrinks if its pixels would not fit.
bench::Files sample_files(const InputArguments& arguments, bench::Settings& settings, int& status) {
  const std::vector<Input> inputs = find_inputs(arguments);
  const size_t count = std::min(inputs.size(), settings.batch_size);
  Context context({.device = Device::cpu()});
  bench::Files files;
  size_t pixel_bytes = 0;
  for (size_t i = 0; i < count && pixel_bytes < kMostBatchBytes; ++i) {
    const Input& input = inputs[i * inputs.size() / count];
    const auto failure = failure_of([&] {
      std::vector<u8> file = read_file(input.path);
      pixel_bytes += context.decode(Source::memory(file)).view().packed_bytes();
      files.push_back(std::move(file));
    });
    if (failure) {
      complain(input.path + ": " + message_of(input.error ? *input.error : *failure));
      status = kSomeFailed;
    }
  }
  if (files.empty()) {
    fail(ErrorKind::not_an_image, "none of the files decodes");
  }
  settings.batch_size =
      std::clamp<size_t>(kMostBatchBytes * files.size() / pixel_bytes, 1, settings.batch_size);
  return files;
}

std::filesystem::path standard_sets() {
  const char* data = secure_getenv("PIXRUSH_DATA");
  std::filesystem::path folder =
      std::filesystem::path(data != nullptr ? data : "../shared") / "bench";
  if (!std::filesystem::is_directory(folder)) {
    fail(ErrorKind::invalid_argument,
         "name a folder of your images, or set PIXRUSH_DATA: the standard sets are not in ",
         folder.string());
  }
  return folder;
}

}  // namespace

int benchmark(const BenchArguments& arguments) {
  OutputWriter writer(arguments.force);
  if (!arguments.out.empty()) {
    writer.check(arguments.out);
  }
  int status = kAllWentWell;
  bench::Settings settings = arguments.settings;
  std::vector<bench::Case> cases =
      arguments.inputs.empty() ? bench::standard_cases(standard_sets())
                               : bench::cases_for(sample_files(arguments.inputs, settings, status));
  std::erase_if(cases, [&](const bench::Case& test) {
    return test.name.find(arguments.only) == std::string::npos;
  });
  const bool converts =
      arguments.inputs.empty() && kConvertCase.find(arguments.only) != std::string::npos;
  if (cases.empty() && !converts) {
    fail(ErrorKind::invalid_argument, "no case's name contains '", arguments.only, "'");
  }

  const auto say = [&](const std::string& line) {
    (arguments.json ? std::cerr : std::cout) << line << '\n' << std::flush;
  };
  bench::Results results = bench::run(cases, settings, say);
  if (converts) {
    std::ranges::move(
        measure_conversion(bench::read_folder(standard_sets() / "hd"), arguments, say),
        std::back_inserter(results.rows));
  }
  complain_of_gpu(find_gpus().problem);
  results.commit = arguments.commit;
  const std::string json = bench::to_json(results);
  if (arguments.json) {
    std::cout << json;
  }
  if (!arguments.out.empty()) {
    writer.write(arguments.out, {as_bytes(json)});
  }
  return status;
}

}  // namespace pixrush::cli
