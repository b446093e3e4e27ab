// The commands. Each returns the exit status, or throws `invalid_argument` for a wrong call.
#pragma once

#include <optional>
#include <string>

#include "bench/benchmark.hpp"
#include "cli/inputs.hpp"
#include "cli/recipe.hpp"

namespace pixrush::cli {

constexpr int kAllWentWell = 0;
constexpr int kSomeFailed = 1;
constexpr int kWrongCall = 2;

struct ConvertArguments {
  InputArguments inputs;
  std::string out;
  std::optional<FileFormat> to;
  Wishes wishes;
  std::string jpeg_option;  // The name of one that was given, if any.
  bool force = false;
  bool skip_existing = false;
  bool json = false;
};
int convert(const ConvertArguments& arguments);

struct InfoArguments {
  InputArguments inputs;
  bool json = false;
};
int info(const InfoArguments& arguments);

struct BenchArguments {
  InputArguments inputs;
  bench::Settings settings;
  std::string only;
  size_t files_to_convert = 10'000;
  std::string ram_disk = "/dev/shm";
  std::string out;
  std::string commit;
  bool force = false;
  bool json = false;
};
int benchmark(const BenchArguments& arguments);

}  // namespace pixrush::cli
