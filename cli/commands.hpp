// The commands. Each returns the exit status, or throws `invalid_argument` for a wrong call.
#pragma once

#include <string>
#include <vector>

#include "bench/benchmark.hpp"
#include "cli/inputs.hpp"
#include "cli/output_arguments.hpp"
#include "pixrush/tracker.hpp"

namespace pixrush::cli {

constexpr int kAllWentWell = 0;
constexpr int kSomeFailed = 1;
constexpr int kWrongCall = 2;

// `filter` is a conversion too.
struct ConvertArguments {
  InputArguments inputs;
  OutputArguments output;
  std::string root;
  bool skip_existing = false;
  bool dry_run = false;
  bool json = false;
};
int convert(const ConvertArguments& arguments);

struct BlendArguments {
  InputArguments inputs;
  OutputArguments output;
  std::vector<std::string> masks;
  BlendOptions options;
  bool json = false;
};
int blend(const BlendArguments& arguments);

struct TrackArguments {
  InputArguments inputs;
  std::string csv;
  OutputArguments drawing;
  size_t trail = 20;
  TrackerOptions options;
};
int track(const TrackArguments& arguments);

struct InfoArguments {
  InputArguments inputs;
  bool json = false;
};
int info(const InfoArguments& arguments);

struct ExpectArguments {
  InputArguments inputs;
  std::vector<Job> steps;
  Job job;  // What the options say of the images.
  std::optional<DType> dtype;
  std::optional<Device> device;
  std::optional<double> measured_seconds;
  Engine engine = Engine::automatic;
  std::optional<double> frames_per_second;
  bool calibrate = false;
  bool json = false;
};
int expect(const ExpectArguments& arguments);

struct BenchArguments {
  InputArguments inputs;
  bench::Settings settings;
  std::string only;
  size_t files_to_convert = 10'000;
  std::string ram_disk = "/dev/shm";
  std::string from;  // Results to draw, in place of measuring.
  std::string out;
  std::string report;
  std::string charts;
  std::string commit;
  bool force = false;
  bool json = false;
};
int benchmark(const BenchArguments& arguments);

}  // namespace pixrush::cli
