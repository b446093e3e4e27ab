// The GPU's JPEG units. A build links a session that uses nvJPEG, or an open_session() that says
// why there is none.
#pragma once

#include "codec/decoder.hpp"
#include "formats/jpeg/parse/header.hpp"

namespace pixrush::jpeg::hardware {

// Says why the units cannot make that target of the file, as far as its headers tell.
std::optional<Error> unsupported_reason(const Header& header, const pixel::Target& target);

// The part of a session that needs no nvJPEG.
class Session : public codec::HardwareSession {
 public:
  Bytes check(Bytes file, const codec::ParsedImage& image, const pixel::Target& target,
              const Limits& limits, std::string& warning) const final;
};

std::unique_ptr<codec::HardwareSession> open_session();

}  // namespace pixrush::jpeg::hardware
