#include "core/fail.hpp"
#include "formats/jpeg/hardware/session.hpp"

namespace pixrush::jpeg::hardware {

std::unique_ptr<codec::HardwareSession> open_session() {
  fail(ErrorKind::unsupported, "this pixrush was built without nvjpeg.h");
}

}  // namespace pixrush::jpeg::hardware
