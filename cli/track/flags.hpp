// The flags of the `track` command.
#pragma once

#include "cli/io/flags.hpp"
#include "cli/track/track.hpp"

namespace pixrush::cli {

inline CLI::App* add_track(CLI::App& app, TrackArguments& arguments) {
  CLI::App& command = *app.add_subcommand(
      "track", "Follow corners through frames, or Motion JPEG (- is standard input)");
  add_inputs(command, arguments.inputs);
  command.add_option("-o,--out", arguments.csv, "The CSV file, by default standard output");
  CLI::Option* draw = command.add_option("--draw", arguments.drawing.path,
                                         "A folder for the frames, with the tracks drawn on them");
  command.add_option("--trail", arguments.trail, "For how many frames a track is drawn")
      ->capture_default_str()
      ->needs(draw);
  const auto add_setting = [&](const char* name, auto& value, const char* help) {
    command.add_option(name, value, help)->capture_default_str();
  };
  TrackerOptions& options = arguments.options;
  add_setting("--max-corners", options.corners.max_corners, "The most that are followed at a time");
  add_setting("--corner-quality", options.corners.quality,
              "A new point's least score, as a share of the best");
  add_setting("--min-distance", options.corners.min_distance,
              "From a new point to any other, in pixels");
  add_setting("--window", options.flow.window, "The side of the patch that is followed, in pixels");
  add_setting("--levels", options.flow.levels, "Of the pyramid. More follow faster motion");
  add_setting("--max-residual", options.max_residual,
              "A patch that changes by more, in levels on average, is lost");
  add_output_options(command, arguments.drawing,
                     std::string(formats::codec_of(kCameraFormat).title));
  return &command;
}

}  // namespace pixrush::cli
