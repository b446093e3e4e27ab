#pragma once

#include <functional>

#include "core/cancel_token.hpp"
#include "pixel/target.hpp"

namespace pixrush::pixel {

// A decoder that goes from top to bottom can give the rows in bands, which stay in the cache.
enum class Rows { all_at_once, in_bands };

// Fills a target in host memory. `decode` writes the next stored rows into the view that it is
// given. That view is the whole target if no conversion is needed, and otherwise a buffer from
// which the rows are converted, oriented and cropped.
void fill_target(const StoredImage& stored, const Target& target, CancelToken& cancel,
                 const std::function<void(const ImageView&)>& decode,
                 Rows rows = Rows::all_at_once);

}  // namespace pixrush::pixel
