// What the host reads of a JPEG file. The scans' data and the metadata point into the file, whose
// bytes may change at any time. All else is a copy.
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
#include "formats/jpeg/parse/table_store.hpp"
#include "formats/jpeg/parse/tables.hpp"
#include "pixel/target.hpp"
#include "pixrush/info.hpp"

namespace pixrush::jpeg {

struct FrameComponent {
  int id = 0;
  Sampling sampling;
  int quantizer_slot = 0;
  bool scanned = false;
  // As it stood at the component's first scan: 64 values of one or two bytes, in zig-zag order.
  TableRef quantizer;
};

struct ScanComponent {
  int index = 0;  // Among the frame's components.
  // Sixteen counts, and then the symbols. Empty if the scan has no use for it.
  TableRef dc_table;
  TableRef ac_table;
};

struct ScanHeader {
  std::array<ScanComponent, kMaxComponents> components;
  int component_count = 0;
  u32 restart_interval = 0;
  Coding coding = Coding::sequential;
  Band band;
  int predictor = 0;  // Of a lossless scan.
  // The entropy-coded bytes and the marker after them. A file of one scan is not searched for that
  // marker, so there the data runs on to the file's end.
  Bytes data;
  bool runs_to_file_end = false;

  [[nodiscard]] std::span<const ScanComponent> parts() const {
    return std::span(components).first(component_count);
  }
};

struct IccChunk {
  u8 number = 0;
  u8 count = 0;  // Of the profile's chunks.
  Bytes content;
};

struct Header {
  FileKind kind = FileKind::jpeg_sequential;
  pixel::Stored stored;
  ColorSpace color_space = ColorSpace::unknown;
  bool is_overridden = false;           // Whether the caller has put another in place of the guess.
  bool is_ycbcr_by_jfif_alone = false;  // Of a lossless file, for which that is weak evidence.
  std::array<FrameComponent, kMaxComponents> components;
  int component_count = 0;
  Sampling largest_sampling;
  std::vector<ScanHeader> scans;  // Of Huffman-coded files only.
  // Whether a progressive file ends without all bits of its first nine AC coefficients.
  // libjpeg-turbo then guesses them from the neighbouring blocks.
  bool is_coarse = false;
  // Whether a progressive file ends without all bits of all coefficients. Damage in a last MCU then
  // shows that the file was cut, and so is not tolerated.
  bool lacks_scans = false;
  // The index of the first progressive scan that does not follow from those before it.
  std::optional<size_t> first_scan_out_of_order;

  // The picture's own stream starts at the last start marker before the frame header. It ends
  // before the file does only if zeros fill its end, or stray bytes stand in place of the end
  // marker's second byte.
  size_t first_byte = 0;
  size_t end_byte = std::numeric_limits<size_t>::max();
  // Where the frame header has its height, if a DNL marker gives the true one.
  std::optional<size_t> provisional_height_byte;
  // Null unless tables may have been defined outside the picture's own stream.
  std::shared_ptr<const Tables> inherited_tables;

  Bytes exif;
  std::vector<Bytes> exif_sequels;  // Of EXIF that goes on in further segments.
  std::string_view xmp;
  std::vector<Bytes> xmp_extension;
  std::vector<IccChunk> icc_chunks;

  std::string warning;
  // Why the scans cannot be taken as described. The picture's size is known all the same, and
  // libjpeg-turbo may still make something of the file.
  std::optional<Error> flaw;

  TableStore tables;

  [[nodiscard]] std::span<const FrameComponent> parts() const {
    return std::span(components).first(component_count);
  }
  // The factors of a lone component mean nothing (T.81 A.2.2).
  [[nodiscard]] bool is_subsampled() const {
    return component_count > 1 && largest_sampling != Sampling{};
  }
  [[nodiscard]] PlaneScale scale_of(int component) const {
    const Sampling own = components.at(component).sampling;
    return {largest_sampling.across / own.across, largest_sampling.down / own.down};
  }
};

// Refuses at least what the CPU engine refuses, by throwing or in `flaw`, so that the kernels never
// decode a file that it would not. The file starts with `shared_tables` defined, if there are any.
Header parse(Bytes file, const Limits& limits,
             const std::shared_ptr<const Tables>& shared_tables = nullptr);

ImageInfo describe(const Header& header);

}  // namespace pixrush::jpeg
