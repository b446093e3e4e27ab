// What must hold between the engines for any bytes at all.
#pragma once

#include "support/pixels.hpp"

namespace pixrush::test {

// Of one entry in two decodes with the same options. The kernels may leave a file to the CPU, but
// what they deliver is what the CPU does.
testing::AssertionResult agrees(const Batch& kernels, const Batch& cpu, size_t index);

// Gives a PNG's chunks and zlib stream the checksums of their content, so that damage gets past
// those. Other files stay as they are.
File with_true_checksums(File file);

}  // namespace pixrush::test
