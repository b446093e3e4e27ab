// The `track` command.
#pragma once

#include "cli/io/inputs.hpp"
#include "cli/io/output_arguments.hpp"
#include "pixrush/tracker.hpp"

namespace pixrush::cli {

struct TrackArguments {
  InputArguments inputs;
  std::string csv;
  OutputArguments drawing;
  size_t trail = 20;
  TrackerOptions options;
};
int track(const TrackArguments& arguments);

}  // namespace pixrush::cli
