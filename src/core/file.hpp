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

// Reads a whole file, or a pipe to its end, into the memory that allocate(size) returns. `allocate`
// must not wait for a thread that opens a file, since that thread may be waiting for this file's
// descriptor.
Bytes read_file(const std::string& path, const Limits& limits, CancelToken& cancel,
                const std::function<u8*(size_t)>& allocate);

std::vector<u8> read_file(const std::string& path, const Limits& limits = {});

// Throws `io` with errno's text.
[[noreturn]] void fail_with_errno(std::string_view action);

// Returns a non-blocking descriptor, since a pipe's writer may take any time to connect or to
// write. Throws `io`.
Descriptor open_to_read(const std::string& path, Descriptor::Use use, CancelToken& cancel);
// Reads from a non-blocking descriptor. Returns 0 at the end of the file, and nothing if no byte
// arrives within CancelToken::kPeriod.
std::optional<size_t> read_some(const Descriptor& file, std::span<u8> into);
// Reads a non-blocking descriptor to its end. Throws `io` and `too_large`.
std::vector<u8> read_pipe(const Descriptor& file, const Limits& limits, CancelToken& cancel);

}  // namespace pixrush
