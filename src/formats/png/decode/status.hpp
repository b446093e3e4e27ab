// Which PNG files the kernels take, and what their reports mean.
#pragma once

#include <optional>
#include <string>

#include "formats/png/decode/job.hpp"
#include "formats/png/parse/header.hpp"

namespace pixrush::png {

// Why the kernels do not take a file, if they do not.
std::optional<Error> cuda_unsupported_reason(const Header& header);

// The warning for an image that the kernels finished. Throws if they could not vouch for its
// pixels.
std::string check_status(const Header& header, const Report& report);

}  // namespace pixrush::png
