// The cases that decode and encode files.
#pragma once

#include <future>

#include "bench/codecs/implementations.hpp"
#include "bench/measure/runner.hpp"

namespace pixrush::bench {

// A set of files that is loaded when a case first needs it, and freed with the last such case.
using LazyFileSet = std::shared_future<FileSet>;
LazyFileSet load_lazily(std::function<Files()> load, Mode mode = Mode::rgb);

// How a decoder gets its files: in batches from either kind of host memory, or one at a time.
enum class DecodeInput { pinned, pageable, single };

// Measures the rivals of a decoding case.
using DecodeRivals = void (*)(Runner& runner, const DecodeWorkload& workload, DecodeInput input);
// Measures nvJPEG's hardware and CUDA back ends, and for single files also libjpeg-turbo.
void measure_jpeg_rivals(Runner& runner, const DecodeWorkload& workload, DecodeInput input);
// Measures nvjpegDecodeBatched on the number of threads that is fastest.
void measure_nvjpeg(Runner& runner, const std::string& impl, NvjpegBackend backend,
                    const DecodeWorkload& workload, DecodeInput input);

// `rivals` may be null.
Case decode_case(std::string name, const LazyFileSet& set, DecodeInput input, Engine engine,
                 DecodeRivals rivals);
Case cpu_decode_case(std::string name, const LazyFileSet& set);
Case encode_case(std::string name, const LazyFileSet& set, Format format, bool optimize = false);

// Returns the cases of `pixrush bench FOLDER`.
std::vector<Case> cases_for(Files files);

}  // namespace pixrush::bench
