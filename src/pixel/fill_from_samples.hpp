// Fills a target from samples of any type, depth and number of channels.
#pragma once

#include <functional>

#include "core/cancel_token.hpp"
#include "pixel/sample_format.hpp"
#include "pixel/target.hpp"

namespace pixrush::pixel {

// Whether a decode gives a file's samples as they are stored, or the picture that they show.
enum class Form { samples, picture };

// Calls function(Sample{}) for a type that SampleFormat::dtype() gives.
template <class Function>
void with_stored_type(DType dtype, const Function& function) {
  switch (dtype) {
    case DType::uint8:
      return function(u8{});
    case DType::uint16:
      return function(u16{});
    case DType::int16:
      return function(i16{});
    case DType::int32:
      return function(int{});
    case DType::int64:
      return function(i64{});
    case DType::float32:
      return function(float{});
    default:
      return function(double{});
  }
}

// Sets the mode, depth and type of `stored`. Doubles become floats unless `wanted` is `float64`.
void present(StoredImage& stored, const SampleFormat& format, Form form,
             std::optional<DType> wanted);

// `stored` has been through present(). `decode` writes all samples, unscaled and interleaved, into
// a view of the type `format.dtype()`, whose rows may have gaps between them.
void fill_from_samples(const StoredImage& stored, const SampleFormat& format, Form form,
                       const Target& target, CancelToken& cancel,
                       const std::function<void(const ImageView&)>& decode);

}  // namespace pixrush::pixel
