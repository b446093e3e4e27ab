// Translates a job, as a user describes it, into a request to the planner.
#pragma once

#include <span>
#include <vector>

#include "ops/registry.hpp"
#include "plan/choose.hpp"

namespace pixrush::expect {

// One of a job's distinct images.
struct JobImage {
  ImageView pixels;  // It has a shape, but no memory.
  Work decoding;
};

// Throws `invalid_argument` for a value that is missing, or that no call could have.
void check(const Job& job);

// Returns the one image of a job without files.
JobImage described(const Job& job);

inline bool reads_files(const Job& job) { return job.operation <= OperationKind::load; }
inline bool is_operator(const Job& job) { return ops::descriptor_of(job.operation) != nullptr; }

// These give the settings of a job's call, with the defaults filled in.
using ops::count_of;
MemoryKind memory_of(const Job& job, bool has_gpu);
bool goes_to_gpu(const Job& job, bool has_gpu);
Format format_of(const Job& job);
EncodeOptions encode_options_of(const Job& job);
LoadOptions load_options_of(const Job& job);
// Returns the shape that the job makes of an image, or the same shape if it makes no image.
ImageView result_of(const Job& job, const ImageView& pixels);

// `buckets` gets the index of each image's bucket. Throws if an image cannot be encoded.
plan::PlanRequest request_of(const Job& job, std::span<const JobImage> images, int threads,
                             bool has_gpu, std::vector<size_t>* buckets = nullptr);

}  // namespace pixrush::expect
