// Which files the kernels take, and what their reports mean.
#pragma once

#include <optional>
#include <string>

#include "formats/jpeg/decode/job.hpp"
#include "formats/jpeg/parse/header.hpp"

namespace pixrush::jpeg {

// Why the kernels do not take a file that prepare_decode() has passed, if they do not.
std::optional<Error> cuda_unsupported_reason(const Header& header);

// The warning for an image that the kernels finished. Throws if they could not vouch for its
// pixels.
std::string check_status(const Header& header, const Report& report);

}  // namespace pixrush::jpeg
