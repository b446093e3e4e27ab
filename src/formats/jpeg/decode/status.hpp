// Decides which files the kernels support, and interprets their reports.
#pragma once

#include <optional>
#include <string>

#include "formats/jpeg/decode/job.hpp"
#include "formats/jpeg/parse/header.hpp"

namespace pixrush::jpeg {

// Returns the reason, if any, that the kernels do not support a file that passed prepare_decode().
std::optional<Error> cuda_unsupported_reason(const Header& header);

// Returns the warning for an image that the kernels finished. Throws if its pixels may be wrong.
std::string check_status(const Header& header, const Report& report);

}  // namespace pixrush::jpeg
