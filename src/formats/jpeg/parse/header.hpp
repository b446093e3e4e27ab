// The parsed headers of a JPEG file. The scans' data and the metadata point into the file, whose
// bytes may change at any time. Everything else is copied.
#pragma once

#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"
#include "formats/jpeg/format.hpp"
#include "formats/jpeg/parse/tables.hpp"
#include "pixel/target.hpp"
#include "pixrush/info.hpp"

namespace pixrush::jpeg {

struct FrameComponent {
  int id = 0;
  Sampling sampling;
  int quantizer_slot = 0;
  bool scanned = false;
  // The table in force at the component's first scan: 64 values of 1 or 2 bytes, in zig-zag order.
  TableRef quantizer;
};

struct ScanComponent {
  int index = 0;  // The index among the frame's components.
  // Each table has 16 counts and then the symbols. A table that the scan does not use is empty.
  TableRef dc_table;
  TableRef ac_table;
};

struct ScanHeader {
  std::array<ScanComponent, kMaxComponents> components;
  int component_count = 0;
  u32 restart_interval = 0;
  Coding coding = Coding::sequential;
  Band band;
  int predictor = 0;  // Only lossless scans have a predictor.
  // The entropy-coded bytes and the marker after them. A single-scan file is not searched for that
  // marker, so its data runs to the end of the file.
  Bytes data;
  bool runs_to_file_end = false;

  [[nodiscard]] std::span<const ScanComponent> active_components() const {
    return std::span(components).first(component_count);
  }
};

struct IccChunk {
  u8 number = 0;
  u8 count = 0;  // The number of chunks in the profile.
  Bytes content;
};

struct Header {
  FileKind kind = FileKind::jpeg_sequential;
  pixel::StoredImage stored;
  ColorSpace color_space = ColorSpace::unknown;
  bool is_color_space_overridden = false;  // Whether the caller has replaced the guess.
  // Whether the file is lossless and only a JFIF segment, which is weak evidence, indicates YCbCr.
  bool is_ycbcr_by_jfif_alone = false;
  std::array<FrameComponent, kMaxComponents> components;
  int component_count = 0;
  Sampling max_sampling;
  std::vector<ScanHeader> scans;  // Empty for arithmetic coding.
  // Whether a progressive file ends without all bits of its first nine AC coefficients.
  // libjpeg-turbo then estimates them from the neighbouring blocks.
  bool needs_block_smoothing = false;
  // Whether a progressive file ends without all bits of all coefficients. Damage in a last MCU then
  // shows that the file was truncated, and so is not tolerated.
  bool lacks_scans = false;
  // The index of the first scan that violates the order of progression.
  std::optional<size_t> first_scan_out_of_order;

  // The image's stream starts at the last SOI marker before the frame header. It ends before the
  // file does only if zeros fill the end of the file, or stray bytes replace the second byte of
  // EOI.
  size_t first_byte = 0;
  size_t end_byte = std::numeric_limits<size_t>::max();
  // The offset of the height in the frame header, if a DNL marker gives the true height.
  std::optional<size_t> provisional_height_byte;
  // The tables that may have been defined outside the image's stream, or null.
  std::shared_ptr<const Tables> inherited_tables;

  Bytes exif;
  std::vector<Bytes> exif_continuations;  // The further segments of a long EXIF.
  std::string_view xmp;
  std::vector<Bytes> xmp_extension;
  std::vector<IccChunk> icc_chunks;

  std::string warning;
  // The reason that the scans cannot be decoded as described. The image's size is still known, and
  // libjpeg-turbo may still decode some of the file.
  std::optional<Error> scan_error;

  TableStore tables;

  [[nodiscard]] std::span<const FrameComponent> active_components() const {
    return std::span(components).first(component_count);
  }
  // The sampling factors of a single component have no effect (T.81 A.2.2).
  [[nodiscard]] bool is_subsampled() const {
    return component_count > 1 && max_sampling != Sampling{};
  }
  [[nodiscard]] PlaneScale scale_of(int component) const {
    const Sampling sampling = components.at(component).sampling;
    return {max_sampling.across / sampling.across, max_sampling.down / sampling.down};
  }
};

// Rejects at least what the CPU engine rejects, by throwing or through `scan_error`, so that the
// kernels never decode such a file. Any `shared_tables` are defined at the start of the file.
Header parse(Bytes file, const Limits& limits,
             const std::shared_ptr<const Tables>& shared_tables = nullptr);

ImageInfo describe(const Header& header);

// Decides the colour space of the file's components. Throws `unsupported` for a kind of JPEG that
// no engine decodes to the mode, and `invalid_argument` for a colour space that does not fit the
// file.
void prepare_decode(Header& header, const DecodeOptions& options);

}  // namespace pixrush::jpeg
