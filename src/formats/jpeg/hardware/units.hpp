// A context's way to the GPU's JPEG units, and which files they get.
#pragma once

#include <mutex>
#include <optional>

#include "formats/jpeg/hardware/session.hpp"
#include "formats/jpeg/parse/header.hpp"
#include "gpu/driver/stream.hpp"

namespace pixrush::jpeg::hardware {

// Why the units do not make that of the file, as far as its headers tell.
std::optional<Error> refusal(const Header& header, const pixel::Target& target);

// The part of a file that nvJPEG may be given. nvJPEG parses it again and writes a picture of the
// size that it finds, so `file` must be memory that cannot change. Throws unless the file has just
// one frame header, which is still that of `header`.
Bytes checked_for_units(Bytes file, const Header& header, const pixel::Target& target,
                        const Limits& limits);

// Thread-safe. Both calls need the context's GPU to be current.
class Units {
 public:
  // Why there are none, if there are none. The first answer takes a moment.
  const std::optional<Error>& absence();
  // Each call in flight has a session of its own.
  std::shared_ptr<Session> borrow();

 private:
  struct Opened {
    std::unique_ptr<Session> session = open_session();
  };

  std::once_flag asked_;
  std::optional<Error> absence_;
  gpu::Recycler<Opened> sessions_;
};

}  // namespace pixrush::jpeg::hardware
