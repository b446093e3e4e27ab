// Checks that the engines agree on any input, whether it is valid or not.
#pragma once

#include "support/pixels.hpp"

namespace pixrush::test {

// Compares one entry of two decodes with the same options. The kernels may reject a file that the
// CPU engine decodes, but any image that they return must equal the CPU engine's.
testing::AssertionResult agrees(const Batch& kernels, const Batch& cpu, size_t index);

// Recomputes a PNG file's CRCs and Adler-32, so that damage passes those checks. Files of other
// formats are returned unchanged.
File with_valid_checksums(File file);

}  // namespace pixrush::test
