// What the host reads of a JPEG file. The scans' data and the metadata point into the file, whose
// bytes may change at any time. All else is a copy.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"
#include "jpeg/format.hpp"
#include "jpeg/parse/table_store.hpp"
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
  bool is_overridden = false;  // Whether the caller has put another in place of the guess.
  std::array<FrameComponent, kMaxComponents> components;
  int component_count = 0;
  Sampling largest_sampling;
  std::vector<ScanHeader> scans;  // Of Huffman-coded files only.
  // Whether a progressive file ends without all bits of its first nine AC coefficients.
  // libjpeg-turbo then guesses them from the neighbouring blocks.
  bool is_coarse = false;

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
  [[nodiscard]] PlaneScale scale_of(int component) const {
    const Sampling own = components.at(component).sampling;
    return {largest_sampling.across / own.across, largest_sampling.down / own.down};
  }
};

// Refuses at least what libjpeg-turbo refuses, by throwing or in `flaw`, so that the kernels never
// decode a file that the CPU engine would not.
Header parse(Bytes file, const Limits& limits);

ImageInfo describe(const Header& header);

}  // namespace pixrush::jpeg
