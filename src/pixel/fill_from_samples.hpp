// Fills a target from samples of any type, depth and number of channels.
#pragma once

#include <functional>

#include "core/cancel_token.hpp"
#include "pixel/sample_format.hpp"
#include "pixel/target.hpp"

namespace pixrush::pixel {

// Whether a decode gives a file's samples as they are stored, or the picture that they show.
enum class Form { samples, picture };

// Sets the mode, depth and type of `stored`. Doubles become floats unless `wanted` is `float64`.
void present(StoredImage& stored, const SampleFormat& format, Form form,
             std::optional<DType> wanted);

// `stored` has been through present(). `decode` writes all samples, unscaled and interleaved, into
// a view of the type `format.dtype()`, whose rows may have gaps between them.
void fill_from_samples(const StoredImage& stored, const SampleFormat& format, Form form,
                       const Target& target, CancelToken& cancel,
                       const std::function<void(const ImageView&)>& decode);

}  // namespace pixrush::pixel
