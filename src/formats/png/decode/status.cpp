// Decides which PNG files the kernels support, and interprets their reports.
#include <algorithm>

#include "core/fail.hpp"
#include "formats/png/decode/plan.hpp"

namespace pixrush::png {

std::optional<Error> cuda_unsupported_reason(const Header& header) {
  if (header.is_cgbi) {
    return Error(ErrorKind::unsupported, "the cuda engine does not take Apple's CgBI PNG");
  }
  if (header.stream_bytes() <= kZlibHeaderBytes) {
    return Error(ErrorKind::truncated, concat("the data ends in row 0 of ", header.stored.height));
  }
  if (header.stream_bytes() > flate::kMaxStreamBytes ||
      header.shape.inflated_bytes() > flate::kMaxInflatedBytes) {
    return Error(ErrorKind::too_large,
                 concat("the cuda engine takes PNG data of up to ", flate::kMaxStreamBytes,
                        " bytes, which inflate to at most ", flate::kMaxInflatedBytes));
  }
  // Unfiltering takes as many serial steps as the width plus the height.
  constexpr u32 kMaxSide = 1'000'000;  // libpng's default limit.
  if (std::max(header.shape.width, header.shape.height) > kMaxSide) {
    return Error(ErrorKind::too_large,
                 concat("the cuda engine takes PNG with sides of up to ", kMaxSide, " pixels"));
  }
  return std::nullopt;
}

std::string check_status(const Header& header, const Report& report) {
  const auto found = [&](u32 flag) { return (report.flags & flag) != 0; };
  const auto where = [&] {
    const u64 row = report.inflated_bytes / (header.shape.size_of(0).row_bytes + 1);
    return header.shape.is_interlaced || row >= header.shape.height
               ? ""
               : concat(" in row ", row, " of ", header.shape.height);
  };
  constexpr bool kWithRow = true;
  const auto fail_if = [&](u32 flag, ErrorKind kind, std::string_view what, bool has_row = false) {
    if (found(flag)) {
      fail(kind, what, has_row ? where() : "");
    }
  };
  fail_if(Report::kWrongCrc, ErrorKind::malformed, "IDAT: CRC error");
  fail_if(Report::kInvalidZlibHeader, ErrorKind::malformed, "IDAT: the zlib header is invalid");
  fail_if(Report::kTooSlow, ErrorKind::unsupported,
          "the cuda engine would take too long over this file's data");
  fail_if(Report::kInvalidHeader, ErrorKind::malformed, "IDAT: there is an invalid block header",
          kWithRow);
  fail_if(Report::kInvalidCode, ErrorKind::malformed, "IDAT: there is an invalid code", kWithRow);
  fail_if(Report::kDataEnds, ErrorKind::truncated, "the data ends", kWithRow);
  fail_if(Report::kTooLittleData, ErrorKind::truncated,
          "the pixel data is shorter than the header says");
  fail_if(Report::kTooFarBack, ErrorKind::malformed, "IDAT: invalid distance too far back");
  fail_if(Report::kInvalidFilter, ErrorKind::malformed, "bad adaptive filter value");
  fail_if(Report::kWrongAdler, ErrorKind::malformed, "IDAT: incorrect data check");
  std::string warning = header.warning;
  if (found(Report::kTooMuchData)) {
    warn(warning, "IDAT: Too much image data");
  }
  if (found(Report::kExtraBytes)) {
    warn(warning, "IDAT: Extra compressed data");
  }
  if (found(Report::kWrongExtraCrc)) {
    warn(warning, "after the pixel data: IDAT: CRC error");
  }
  return warning;
}

}  // namespace pixrush::png
