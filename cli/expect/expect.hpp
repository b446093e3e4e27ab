// The `expect` command.
#pragma once

#include <optional>
#include <vector>

#include "cli/io/inputs.hpp"
#include "pixrush/context.hpp"

namespace pixrush::cli {

struct ExpectArguments {
  InputArguments inputs;
  std::vector<Job> steps;
  Job job;  // The properties of the images that the flags give.
  std::optional<DType> dtype;
  std::optional<Device> device;
  std::optional<double> measured_seconds;
  Engine engine = Engine::automatic;
  std::optional<double> frames_per_second;
  bool calibrate = false;
  bool json = false;
};
int expect(const ExpectArguments& arguments);

}  // namespace pixrush::cli
