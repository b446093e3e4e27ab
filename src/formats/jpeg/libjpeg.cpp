#include "formats/jpeg/libjpeg.hpp"

#include <jerror.h>

#include <array>

#include "core/fail.hpp"

#ifndef LIBJPEG_TURBO_VERSION
#error "pixrush needs libjpeg-turbo: other JPEG libraries give other pixels"
#endif

namespace pixrush::jpeg {
namespace {

ErrorKind kind_of(int code) {
  switch (code) {
    case JERR_OUT_OF_MEMORY:
      return ErrorKind::out_of_memory;
    case JERR_IMAGE_TOO_BIG:
      return ErrorKind::too_large;
    case JERR_SOF_UNSUPPORTED:
    case JERR_NOT_COMPILED:
      return ErrorKind::unsupported;
    default:
      return ErrorKind::malformed;
  }
}

}  // namespace

J_COLOR_SPACE libjpeg_color_space(ColorSpace space) {
  constexpr std::array kSpaces = {JCS_GRAYSCALE, JCS_YCbCr, JCS_RGB,
                                  JCS_CMYK,      JCS_YCCK,  JCS_UNKNOWN};
  return kSpaces.at(static_cast<size_t>(space));
}

std::string last_message(j_common_ptr cinfo) {
  std::array<char, JMSG_LENGTH_MAX> text{};
  cinfo->err->format_message(cinfo, text.data());
  return text.data();
}

void throw_last_error(j_common_ptr cinfo) {
  fail(kind_of(cinfo->err->msg_code), last_message(cinfo));
}

jpeg_error_mgr* throwing_errors(jpeg_error_mgr& manager) {
  jpeg_std_error(&manager);
  // libjpeg expects to be left by longjmp, so it holds nothing that unwinding would leak.
  manager.error_exit = throw_last_error;
  manager.emit_message = [](j_common_ptr /*cinfo*/, int /*level*/) {};
  return &manager;
}

}  // namespace pixrush::jpeg
