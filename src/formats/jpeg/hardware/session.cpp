#include "formats/jpeg/hardware/session.hpp"

#include <string_view>

#include "core/fail.hpp"
#include "core/snapshot.hpp"
#include "formats/jpeg/codec.hpp"
#include "formats/jpeg/parse/segments.hpp"

namespace pixrush::jpeg::hardware {

std::optional<Error> unsupported_reason(const Header& header, const pixel::Target& target) {
  const auto refuse = [](const auto&... what) {
    return Error(ErrorKind::unsupported, concat("the hardware engine ", what...));
  };
  if (header.scan_error) {
    return header.scan_error;
  }
  if (header.kind != FileKind::jpeg_sequential) {
    return refuse("does not take ", to_string(header.kind), " JPEG");
  }
  if (header.stored.bits != 8 || header.scans.size() != 1 ||
      (header.color_space != ColorSpace::gray && header.color_space != ColorSpace::ycbcr)) {
    return refuse("takes only grey and YCbCr of 8 bits, in one scan");
  }
  if (header.inherited_tables || header.provisional_height_byte) {
    return refuse("takes no DNL marker, second start marker or tables from outside the picture");
  }
  if (header.is_color_space_overridden) {
    return refuse("takes no colorspace other than the file's own");
  }
  const Mode mode = target.mode;
  if (target.view.dtype != DType::uint8 ||
      (mode != Mode::rgb && mode != Mode::bgr && mode != Mode::gray && mode != Mode::luma)) {
    return refuse("gives only rgb, bgr, gray and luma, of uint8");
  }
  // The units make a picture of whatever they are given. A whole file ends soon after its EOI.
  const Bytes data = header.scans[0].data;
  if (as_text(data).rfind("\xFF\xD9") == std::string_view::npos) {
    return Error(ErrorKind::truncated,
                 "the end marker is missing, and the hardware engine cannot tell what else is");
  }
  return std::nullopt;
}

Bytes Session::check(Bytes file, const codec::ParsedImage& image, const pixel::Target& target,
                     const Limits& limits, std::string& warning) const {
  const Header& header = header_of(image);
  warning = header.warning;
  const Header found = parse(file, limits);
  check_unchanged(
      found.stored.width == header.stored.width && found.stored.height == header.stored.height &&
      found.component_count == header.component_count && !unsupported_reason(found, target));
  const size_t first_data_byte = found.scans[0].data.data() - file.data();
  const Bytes data = SegmentReader(file, first_data_byte).scan_data();
  if (!as_text(data).ends_with("\xFF\xD9")) {
    fail(ErrorKind::unsupported,
         "the hardware engine takes no marker between the pixel data and the end marker");
  }
  return file.first(first_data_byte + data.size());
}

}  // namespace pixrush::jpeg::hardware
