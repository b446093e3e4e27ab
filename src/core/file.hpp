#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "core/cancel_token.hpp"
#include "core/descriptor.hpp"
#include "pixrush/options.hpp"

namespace pixrush {

// Reads a whole file, or a pipe to its end, into the memory that allocate(size) returns. That
// must not wait for a thread that opens a file, since such a thread may be waiting for this one.
Bytes read_file(const std::string& path, const Limits& limits, CancelToken& cancel,
                const std::function<u8*(size_t)>& allocate);

std::vector<u8> read_file(const std::string& path, const Limits& limits = {});

// Throws `io` with errno's text.
[[noreturn]] void fail_with_errno(std::string_view action);

// Returns a descriptor that does not block, since a pipe's writer may take any time to come or to
// write. Throws `io`.
Descriptor open_to_read(const std::string& path, Descriptor::Use use, CancelToken& cancel);
// From such a one. It gives 0 at the end, and nothing if no byte comes within a poll's period.
std::optional<size_t> read_some(const Descriptor& file, std::span<u8> into);
// Reads such a one to its end. Throws `io` and `too_large`.
std::vector<u8> read_pipe(const Descriptor& file, const Limits& limits, CancelToken& cancel);

}  // namespace pixrush
