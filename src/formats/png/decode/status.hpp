// Decides which PNG files the kernels support, and interprets their reports.
#pragma once

#include <optional>
#include <string>

#include "formats/png/decode/job.hpp"
#include "formats/png/parse/header.hpp"

namespace pixrush::png {

// Returns the reason why the kernels do not support a file, if there is one.
std::optional<Error> cuda_unsupported_reason(const Header& header);

// Returns the warning for an image that the kernels have finished. Throws if they found an error.
std::string check_status(const Header& header, const Report& report);

}  // namespace pixrush::png
