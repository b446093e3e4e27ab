// Which PNG files the kernels take, and what their reports mean.
#pragma once

#include <optional>
#include <string>

#include "png/decode/job.hpp"
#include "png/parse/header.hpp"

namespace pixrush::png {

// Why the kernels do not take a file, if they do not.
std::optional<Error> cuda_refusal(const Header& header);

// The warning for an image that the kernels finished. Throws if they could not vouch for its
// pixels.
std::string judge(const Header& header, const Report& report);

}  // namespace pixrush::png
