// The steps of a decode for the option `to_srgb`.
#pragma once

#include "pipeline/decode/item.hpp"

namespace pixrush::pipeline {

// Throws `invalid_argument` if the option is set, and the mode has no colours to convert.
void check_to_srgb(bool to_srgb, Mode mode);

// Gives an item the conversion from its file's profile, or the warning why it has none. This comes
// between select_image() and prepare(). A file that has no profile, or has that of sRGB, gets
// neither.
void plan_colors(const Limits& limits, Item& item);

// Says why the GPU cannot convert the colours of an item that has a conversion, if it cannot.
std::optional<Error> unsupported_colors(const Item& item);

// Decodes an item that has a conversion into a target on the host, and returns the warning, if any.
std::string decode_to_srgb(const Item& item, const pixel::Target& target,
                           const DecodeOptions& options, const Limits& limits, CancelToken& cancel);

}  // namespace pixrush::pipeline
