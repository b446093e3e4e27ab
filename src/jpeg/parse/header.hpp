// What the host reads of a JPEG file. Everything points into the file's bytes.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"
#include "jpeg/format.hpp"
#include "pixel/target.hpp"
#include "pixrush/info.hpp"

namespace pixrush::jpeg {

struct FrameComponent {
  int id = 0;
  Sampling sampling;
  int quantizer_slot = 0;
  bool scanned = false;
  // As it stood at the component's first scan: 64 values of one or two bytes, in zig-zag order.
  Bytes quantizer;
};

struct ScanComponent {
  int index = 0;  // Among the frame's components.
  // Sixteen counts, and then the symbols.
  Bytes dc_table;
  Bytes ac_table;
};

struct ScanHeader {
  std::array<ScanComponent, kMaxComponents> components;
  int component_count = 0;
  u32 restart_interval = 0;
  int predictor = 0;  // These two are of lossless files.
  int point_transform = 0;
  // The entropy-coded bytes and the marker after them. A file of one scan is not searched for that
  // marker, so there the data runs on to the file's end.
  Bytes data;
};

struct Header {
  FileKind kind = FileKind::jpeg_sequential;
  pixel::Stored stored;
  ColorSpace color_space = ColorSpace::unknown;
  std::array<FrameComponent, kMaxComponents> components;
  int component_count = 0;
  Sampling largest_sampling;
  std::vector<ScanHeader> scans;  // Of sequential and lossless Huffman files only.

  Bytes exif;
  std::vector<Bytes> exif_sequels;  // Of EXIF that goes on in further segments.
  std::string_view xmp;
  std::vector<Bytes> icc_chunks;  // Each starts with its number and the count.

  std::string warning;
  // Why the scans cannot be taken as described. The picture's size is known all the same, and
  // libjpeg-turbo may still make something of the file.
  std::optional<Error> flaw;
};

// Refuses at least what libjpeg-turbo refuses, by throwing or in `flaw`, so that the kernels never
// decode a file that the CPU engine would not.
Header parse(Bytes file, const Limits& limits);

// Throws `unsupported` for a kind of JPEG that no engine decodes to this mode.
void check_decodable(const Header& header, Mode mode);

ImageInfo describe(const Header& header);

}  // namespace pixrush::jpeg
