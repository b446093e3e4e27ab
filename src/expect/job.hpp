// From a job as a user describes it to what the planner works with.
#pragma once

#include <span>

#include "plan/choose.hpp"

namespace pixrush::expect {

using namespace plan;

// One of a job's distinct images.
struct Subject {
  ImageView pixels;  // Without memory.
  Work decoding;
};

// Throws `invalid_argument` for a figure that no call could have, or that is missing.
void check(const Job& job);

// The one subject of a job without files.
Subject described(const Job& job);

size_t count_of(const Job& job);
// Where its input is, and whether its result goes to the GPU, once the defaults are filled in.
MemoryKind memory_of(const Job& job, bool has_gpu);
bool goes_to_gpu(const Job& job, bool has_gpu);
Format format_of(const Job& job);
EncodeOptions encode_options_of(const Job& job);
Resampling filter_of(const Job& job);
// The pixels that it makes of those, or the same if it makes none.
ImageView result_of(const Job& job, const ImageView& pixels);

// `lots` gets each subject's lot.
PlanRequest request_of(const Job& job, std::span<const Subject> subjects, int threads, bool has_gpu,
                       std::vector<size_t>* buckets = nullptr);

}  // namespace pixrush::expect
