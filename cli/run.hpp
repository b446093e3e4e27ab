#pragma once

namespace pixrush::cli {

// Runs the command line, for both the program and the Python package. Returns the exit status.
int run(int argc, const char* const* argv);

}  // namespace pixrush::cli
