// The flags of the `expect` command.
#pragma once

#include "cli/expect/expect.hpp"
#include "cli/io/flags.hpp"

namespace pixrush::cli {

inline CLI::App* add_expect(CLI::App& app, ExpectArguments& arguments) {
  CLI::App& command = *app.add_subcommand(
      "expect", "Tell what work on your files, or on images of a size, should cost");
  Job& job = arguments.job;
  add_inputs(command, arguments.inputs);
  add_parsed(command, "--operation", arguments.steps, parse_steps, "STEPS",
             "A call's name, by default decode, or a chain such as "
             "decode:progressive,resize:640x360,gaussian_blur:5,track:1000,encode:png");
  CLI::Option* size = add_parsed(command, "--size", job.size, parse_full_size, "WxH",
                                 "Of each image, in place of files")
                          ->excludes("INPUT", "--files-from");
  command.add_option("--channels", job.channels, "Of such an image")
      ->check(CLI::Range(1, 4))
      ->capture_default_str()
      ->needs(size);
  add_choice(command, "--dtype", arguments.dtype, options::kPixelTypes,
             "Of such an image, by default uint8, or of a load's tensor, by default float32");
  command.add_option("--count", job.count, "The images in a call, by default one or all files")
      ->check(CLI::Range(1.0, 1e12));
  command
      .add_option("--quality", job.quality,
                  "Of JPEG: by default 75 if it is written, and 90 if described")
      ->check(CLI::Range(1, 100));
  add_field(command, job, "memory",
            "Where the input is. By default files are read, and pixels are on the GPU");
  add_parsed(command, "--device", arguments.device, Device::parse, "DEVICE",
             "Where the result must go: cpu, cuda or cuda:N");
  command.add_flag("!--inexact", job.exact, "Let auto use the hardware engine");
  command.add_flag("--overlapped", job.overlapped,
                   "For a stream of such calls, and not for one that is waited for");
  CLI::Option* measured =
      add_parsed(command, "--measured", arguments.measured_seconds, parse_seconds, "TIME",
                 "Judge a time that you measured, as in 26ms");
  add_choice(command, "--engine", arguments.engine, options::kEngines, "The one that was measured")
      ->needs(measured);
  command
      .add_option("--fps", arguments.frames_per_second,
                  "Show each step's share of a frame at this rate")
      ->excludes(measured);
  command.add_flag("--calibrate", arguments.calibrate,
                   "First time this machine for a few seconds, and keep the result");
  command.add_flag("--json", arguments.json, "Print it all as a line of JSON");
  return &command;
}

}  // namespace pixrush::cli
