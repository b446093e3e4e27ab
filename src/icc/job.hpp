// What the kernel is told of each image.
#pragma once

#include "gpu/device/batch_params.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "icc/arithmetic.hpp"
#include "pixrush/device.hpp"
#include "pixrush/image.hpp"

namespace pixrush::icc {

// A group has as many pixels as this many bytes have samples.
constexpr int kVectorBytes = 16;

struct Job {
  ImageView view;          // The rows are interleaved or planar.
  gpu::Offset<u8> staged;  // Where the pixels are, if the view's `data` is null.
  // These tables are ByteTables for 8 bits, and otherwise FineTables.
  gpu::Offset<u8> profile;
  gpu::Offset<u8> encoding;
  // Groups start at aligned addresses, so a row has one more than its pixels would fill.
  u32 groups_per_row;
  u8 bits;
  bool is_bgr;
};

struct Launch {
  gpu::BatchParams<Job> jobs;
  u32 groups_per_block;
};

// Converts the images to sRGB in place. `staging` is the base of Job::staged.
PIXRUSH_NEEDS_CUDA(void convert_to_srgb(const Launch& launch, gpu::Workspace workspace,
                                        gpu::Workspace staging, Stream stream));

}  // namespace pixrush::icc
