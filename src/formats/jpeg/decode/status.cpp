// Decides which files the kernels support, and interprets their reports.
#include "core/fail.hpp"
#include "formats/jpeg/decode/plan.hpp"

namespace pixrush::jpeg {

std::optional<Error> cuda_unsupported_reason(const Header& header) {
  if (header.kind == FileKind::jpeg_arithmetic) {
    return Error(ErrorKind::unsupported, "the cuda engine does not take arithmetic JPEG");
  }
  if (header.scan_error) {
    return header.scan_error;
  }
  if (header.first_scan_out_of_order) {
    return Error(ErrorKind::unsupported,
                 "the cuda engine does not take progressive JPEG whose scans are out of order");
  }
  if (header.kind == FileKind::jpeg_lossless && header.is_subsampled()) {
    return Error(ErrorKind::unsupported,
                 "the cuda engine does not take lossless JPEG with subsampling");
  }
  if (header.needs_block_smoothing) {
    return Error(ErrorKind::unsupported,
                 "the cuda engine does not take progressive JPEG that lacks bits of its lowest "
                 "frequencies");
  }
  // Bit positions must fit in 32 bits, including a block's worth of padding, and in a progressive
  // scan in 30 bits. The index of a lossless sample must also fit in 32 bits.
  const size_t max_scan_bytes = (header.kind == FileKind::jpeg_progressive ? 127 : 511) * kMiB;
  for (const ScanHeader& scan : header.scans) {
    if (scan.data.size() > max_scan_bytes) {
      return Error(ErrorKind::too_large,
                   concat("the cuda engine takes scans of up to ", max_scan_bytes, " bytes"));
    }
  }
  if (header.kind == FileKind::jpeg_lossless &&
      pixel::native_view(header.stored).packed_bytes() > 8 * max_scan_bytes) {
    return Error(ErrorKind::too_large, concat("the cuda engine takes lossless images of up to ",
                                              8 * max_scan_bytes, " bytes"));
  }
  return std::nullopt;
}

std::string check_status(const Header& header, const Report& report) {
  const auto found = [&](u32 flag) { return (report.flags & flag) != 0; };
  const auto where = [&] {
    const u32 height = header.stored.height;
    return report.first_bad_row < height ? concat(" in row ", report.first_bad_row, " of ", height)
                                         : "";
  };
  constexpr bool kWithRow = true;
  const auto fail_if = [&](u32 flag, ErrorKind kind, std::string_view what, bool has_row = false) {
    if (found(flag)) {
      fail(kind, what, has_row ? where() : "");
    }
  };
  fail_if(Report::kTooSlow, ErrorKind::unsupported,
          "the cuda engine would take too long over this file's data");
  fail_if(Report::kWrongMarker, ErrorKind::malformed, "a marker is out of order", kWithRow);
  fail_if(Report::kDataEnds, ErrorKind::truncated, "the data ends", kWithRow);
  fail_if(Report::kInvalidCode, ErrorKind::malformed, "there is an invalid code", kWithRow);
  fail_if(Report::kBlocksMissing, ErrorKind::truncated, "the data ends", kWithRow);
  fail_if(Report::kOutOfRange, ErrorKind::malformed, "coefficients are out of range", kWithRow);
  // These are all the files that read_lossless() may attribute to the Cornell encoder.
  if ((found(Report::kCategory16) && found(Report::kExtraneousBytes)) ||
      (found(Report::kExtra32768) && found(Report::kNonstandardPadding))) {
    fail(ErrorKind::unsupported,
         "the cuda engine does not take lossless JPEG that may have extra bits after category 16, "
         "as the Cornell encoder writes them");
  }
  std::string warning = header.warning;
  if (found(Report::kExtraneousBytes)) {
    warn(warning, "spare bytes follow the pixel data");
  }
  if (found(Report::kOtherMarker)) {
    warn(warning, "a marker other than the end marker follows the pixel data");
  }
  if (found(Report::kNoEndMarker)) {
    warn(warning, "the end marker is missing");
  }
  return warning;
}

}  // namespace pixrush::jpeg
