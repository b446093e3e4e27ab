#pragma once

namespace pixrush::cli {

// The whole command, for the program and for the Python package. Returns the exit status.
int run(int argc, const char* const* argv);

}  // namespace pixrush::cli
