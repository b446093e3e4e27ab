#include "core/format.hpp"

#include <array>

#include "core/fail.hpp"

namespace pixrush {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1A\n";
constexpr std::string_view kJpegStart = "\xFF\xD8";

struct Signature {
  std::string_view format;
  size_t offset;
  std::string_view bytes;
};

constexpr std::array kOtherFormats = {
    Signature{"DICOM", 128, "DICM"},
    Signature{"WebP", 8, "WEBPVP8"},
    Signature{"HEIC", 4, "ftyphei"},
    Signature{"HEIC", 4, "ftyphev"},
    Signature{"HEIC", 4, "ftypmif1"},
    Signature{"HEIC", 4, "ftypmsf1"},
    Signature{"AVIF", 4, "ftypavi"},
    Signature{"JPEG 2000", 4, "jP  \r\n"},
    Signature{"JPEG 2000", 0, "\xFF\x4F\xFF\x51"},
    Signature{"JPEG XL", 4, "JXL \r\n"},
    Signature{"JPEG XL", 0, "\xFF\x0A"},
    Signature{"TIFF", 0, "II*\0"sv},
    Signature{"TIFF", 0, "MM\0*"sv},
    Signature{"TIFF", 0, "II+\0"sv},
    Signature{"TIFF", 0, "MM\0+"sv},
    Signature{"GIF", 0, "GIF87a"},
    Signature{"GIF", 0, "GIF89a"},
};

}  // namespace

Format format_of(Bytes file) {
  const std::string_view start = as_text(file);
  if (start.starts_with(kJpegStart)) {
    return Format::jpeg;
  }
  if (start.starts_with(kPngSignature)) {
    return Format::png;
  }
  for (const Signature& other : kOtherFormats) {
    if (start.size() > other.offset && start.substr(other.offset).starts_with(other.bytes)) {
      fail(ErrorKind::unsupported, "the file is ", other.format, "; pixrush reads JPEG and PNG");
    }
  }
  if (start.starts_with("BM") && start.size() > 10 && start.substr(6, 4) == "\0\0\0\0"sv) {
    fail(ErrorKind::unsupported, "the file is BMP; pixrush reads JPEG and PNG");
  }
  if (start.empty()) {
    fail(ErrorKind::not_an_image, "the file is empty");
  }
  if (kJpegStart.starts_with(start) || kPngSignature.starts_with(start)) {
    fail(ErrorKind::truncated, "the file ends inside its signature");
  }
  if (start.substr(1).starts_with("PNG")) {
    fail(ErrorKind::malformed, "the PNG signature is damaged, as by a transfer in text mode");
  }
  fail(ErrorKind::not_an_image, "the file starts with neither JPEG's signature nor PNG's");
}

}  // namespace pixrush
