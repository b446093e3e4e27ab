#include "formats/jpeg/parse/header.hpp"

#include <algorithm>
#include <iomanip>

#include "core/exif.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/snapshot.hpp"
#include "formats/jpeg/metadata_segments.hpp"
#include "formats/jpeg/parse/scans.hpp"
#include "formats/jpeg/parse/segments.hpp"

namespace pixrush::jpeg {
namespace {

using namespace std::string_view_literals;

constexpr int kMaxDimension = 65500;  // This is libjpeg-turbo's limit.
constexpr int kMaxSamplingFactor = 4;
constexpr size_t kUsualProgressiveScans = 10;

FileKind kind_of_frame(int code) {
  constexpr int kHierarchical = 4;
  constexpr int kArithmetic = 8;
  const int process = code - marker::kSof0;
  if ((process & kHierarchical) != 0 || process == kArithmetic) {
    fail(ErrorKind::unsupported, "the file is hierarchical JPEG");
  }
  if ((process & kArithmetic) != 0) {
    return FileKind::jpeg_arithmetic;
  }
  if (process == 3) {
    return FileKind::jpeg_lossless;
  }
  return process == 2 ? FileKind::jpeg_progressive : FileKind::jpeg_sequential;
}

Mode native_mode(int components) {
  constexpr std::array kModes = {Mode::gray, Mode::gray_alpha, Mode::rgb, Mode::cmyk};
  return kModes.at(components - 1);
}

// Checks the conditioning tables of arithmetic coding (T.81 B.2.4.3).
void check_conditioning(Bytes segment) {
  bool valid = segment.size() % 2 == 0;
  for (size_t at = 0; valid && at < segment.size(); at += 2) {
    const bool is_dc = segment[at] < 16;
    valid = segment[at] < 32 && (!is_dc || (segment[at + 1] & 15) <= segment[at + 1] >> 4);
  }
  if (!valid) {
    fail(ErrorKind::malformed, "the table for arithmetic coding is invalid");
  }
}

class Parser {
 public:
  // The shared tables, if there are any, must outlive the parser.
  Parser(Bytes file, const Limits& limits, const Tables* shared_tables, Header& header)
      : file_(file), reader_(file), limits_(limits), header_(header) {
    if (shared_tables != nullptr) {
      tables_.borrow(*shared_tables);
    }
  }

  void run() {
    read_to_first_scan();
    if (header_.component_count == 0) {
      fail(ErrorKind::malformed, "a scan comes before the frame header");
    }
    choose_color_space();
    header_.stored.orientation = find_orientation(header_.exif, header_.xmp);
    if (const std::optional<Error> error = failure_of([this] { read_scans(); })) {
      if (error->kind() == ErrorKind::too_large) {
        throw Error(*error);
      }
      header_.scan_error = header_.scan_error.value_or(*error);
    }
    check_size();
    if (reader_.junk_bytes() > 0) {
      warn(header_.warning, concat(reader_.junk_bytes(), " bytes of junk lie between segments"));
    }
  }

 private:
  std::span<FrameComponent> components() {
    return std::span(header_.components).first(header_.component_count);
  }

  [[nodiscard]] bool is_lossless() const { return header_.kind == FileKind::jpeg_lossless; }

  [[nodiscard]] size_t offset_of(Bytes part) const { return part.data() - file_.data(); }

  // Junk may be the inside of a segment whose length is wrong, so an SOI marker after junk may
  // belong to a thumbnail.
  [[nodiscard]] bool may_restart_stream() const {
    return header_.component_count == 0 && reader_.junk_bytes() == 0;
  }

  // An SOI marker resets everything but the tables (T.81 B.2.4.4 and B.5).
  void restart_stream() {
    header_.first_byte = offset_of(reader_.rest()) - 2;
    restart_interval_ = 0;
    has_jfif_ = false;
    adobe_transform_ = -1;
  }

  void read_to_first_scan() {
    for (int code = 0; (code = read_to_scan()) != marker::kSos; restart_stream()) {
      if (code == marker::kEndOfFile) {
        fail(ErrorKind::truncated, "the file ends before its pixel data");
      }
      if (!may_restart_stream()) {
        fail(ErrorKind::malformed, "the end marker comes before any pixel data");
      }
      if (reader_.next_marker() != marker::kSoi) {
        fail(ErrorKind::malformed,
             "the end marker comes before any pixel data; a tables-only stream is no picture, "
             "and belongs in the option tables");
      }
    }
    if (header_.first_byte > 0) {
      header_.inherited_tables = tables_.clone();
    }
  }

  // Returns the marker at which it stopped: SOS, EOI or the end of the file.
  int read_to_scan() {
    while (true) {
      const int code = reader_.next_marker();
      if (code == marker::kSos || code == marker::kEoi || code == marker::kEndOfFile) {
        return code;
      }
      read_segment(code);
    }
  }

  void read_segment(int code) {
    if (code == marker::kDht) {
      tables_.define_huffman(reader_.payload());
    } else if (code == marker::kDqt) {
      tables_.define_quantizers(reader_.payload());
    } else if (code == marker::kDac) {
      check_conditioning(reader_.payload());
    } else if (code == marker::kDri) {
      read_restart_interval(reader_.payload());
    } else if (code >= marker::kSof0 && code <= marker::kSof15) {
      const FileKind kind = kind_of_frame(code);
      read_frame(kind, reader_.payload());
    } else if (code == marker::kSoi && may_restart_stream()) {
      warn(header_.warning, "the start marker is doubled");
      restart_stream();
    } else if (marker::is_metadata(code) || code == marker::kDnl) {
      read_metadata(code - marker::kApp0, reader_.lenient_payload());
    } else if (code == marker::kSofJpegLs || code == marker::kJpegLsParameters) {
      fail(ErrorKind::unsupported, "the file mixes the segments of JPEG and of JPEG-LS");
    } else if (code == marker::kDhp) {
      fail(ErrorKind::unsupported, "the file is hierarchical JPEG");
    } else if (!marker::is_restart(code) && code != marker::kTem) {
      fail(ErrorKind::malformed, "the marker 0x", std::hex, std::uppercase, std::setw(2),
           std::setfill('0'), code, " is unknown or out of place");
    }
  }

  void read_restart_interval(Bytes segment) {
    if (segment.size() != 2) {
      fail(ErrorKind::malformed, "the restart interval has ", segment.size(), " bytes");
    }
    restart_interval_ = big_endian_16(snapshot<2>(segment), 0);
  }

  // A later segment with its own TIFF header is a duplicate.
  void read_exif(Bytes exif) {
    if (header_.exif.empty()) {
      header_.exif = exif;
    } else if (!has_tiff_header(exif)) {
      header_.exif_continuations.push_back(exif);
    }
  }

  void read_metadata(int application, Bytes segment) {
    metadata_bytes_ += segment.size();
    check_metadata_bytes(metadata_bytes_, limits_);
    const std::string_view text = as_text(segment);
    if (application == 0 && text.size() >= 14 && text.starts_with("JFIF\0"sv)) {
      has_jfif_ = true;
      if (segment[5] != 1) {
        warn(header_.warning, concat("JFIF version ", int{segment[5]}, " is unknown"));
      }
    } else if (application == 1 && text.starts_with(kExifIdentifier)) {
      read_exif(without_exif_identifier(segment));
    } else if (application == 1 && text.starts_with(kXmpLabel)) {
      header_.xmp = text.substr(kXmpLabel.size());
    } else if (application == 1 && text.starts_with(kXmpExtensionLabel)) {
      header_.xmp_extension.push_back(segment.subspan(kXmpExtensionLabel.size()));
    } else if (application == 2 && text.size() >= kIccLabel.size() + 2 &&
               text.starts_with(kIccLabel)) {
      const Bytes chunk = segment.subspan(kIccLabel.size());
      header_.icc_chunks.push_back({chunk[0], chunk[1], chunk.subspan(2)});
    } else if (application == 14 && text.size() >= 12 && text.starts_with("Adobe")) {
      adobe_transform_ = segment[11];
    }
  }

  // A second frame header must change nothing, since the scans before it may still be decoded.
  void read_frame(FileKind kind, Bytes source) {
    if (header_.component_count > 0) {
      fail(ErrorKind::malformed, "there is a second frame header");
    }
    header_.kind = kind;
    const std::array copy = snapshot<6 + 3 * kMaxComponents>(source);
    const Bytes segment = copy;
    if (segment[5] == 0 || source.size() != 6 + 3 * size_t{segment[5]}) {
      fail(ErrorKind::malformed, "the frame header's ", source.size(),
           " bytes do not fit its components");
    }
    if (segment[5] > kMaxComponents) {
      fail(ErrorKind::unsupported, "the frame has ", int{segment[5]}, " components");
    }
    read_frame_size(segment);
    height_byte_ = offset_of(source) + 1;
    header_.component_count = segment[5];
    header_.stored.mode = native_mode(header_.component_count);
    size_t at = 6;
    for (FrameComponent& component : components()) {
      const Sampling sampling{segment[at + 1] >> 4, segment[at + 1] & 15};
      if (std::min(sampling.across, sampling.down) < 1 ||
          std::max(sampling.across, sampling.down) > kMaxSamplingFactor) {
        fail(ErrorKind::malformed, "a component has sampling factors ", sampling.across, " x ",
             sampling.down);
      }
      component = {segment[at], sampling, segment[at + 2], false, {}};
      header_.max_sampling = {std::max(header_.max_sampling.across, sampling.across),
                              std::max(header_.max_sampling.down, sampling.down)};
      at += 3;
    }
  }

  void read_frame_size(Bytes segment) {
    pixel::StoredImage& stored = header_.stored;
    stored.bits = segment[0];
    stored.height = static_cast<int>(big_endian_16(segment, 1));
    stored.width = static_cast<int>(big_endian_16(segment, 3));
    const bool any_depth =
        header_.kind == FileKind::jpeg_lossless || header_.kind == FileKind::jpeg_arithmetic;
    if (any_depth ? stored.bits < 2 || stored.bits > 16 : stored.bits != 8 && stored.bits != 12) {
      fail(ErrorKind::malformed, "the frame has samples of ", stored.bits, " bits");
    }
    if (stored.width == 0) {
      fail(ErrorKind::malformed, "the frame's width is 0");
    }
  }

  // This check runs after the first scan, since a DNL marker there may redefine the height.
  void check_size() const {
    const pixel::StoredImage& stored = header_.stored;
    if (stored.height == 0) {
      const bool file_ended = !as_text(file_).ends_with("\xFF\xD9");
      fail(file_ended ? ErrorKind::truncated : ErrorKind::malformed,
           "the frame leaves its height to a DNL marker, and none follows the first scan");
    }
    check_pixels(stored.width, stored.height, limits_);
    if (std::max(stored.width, stored.height) > kMaxDimension) {
      fail(ErrorKind::too_large, stored.width, " x ", stored.height,
           " pixels are past JPEG's limit of ", kMaxDimension, " a side");
    }
  }

  // Guesses as libjpeg-turbo does, from the segments before the first scan. In a lossless file, any
  // sign of RGB outweighs a JFIF segment.
  void choose_color_space() {
    const auto has_adobe_transform = [this](int expected) {
      if (adobe_transform_ > 0 && adobe_transform_ != expected) {
        warn(header_.warning, concat("Adobe's colour transform ", adobe_transform_, " is unknown"));
      }
      return adobe_transform_ > 0;
    };
    const auto& all = header_.components;
    const bool named_rgb = all[0].id == 'R' && all[1].id == 'G' && all[2].id == 'B';
    ColorSpace& space = header_.color_space;
    if (header_.component_count == 1) {
      space = ColorSpace::gray;
    } else if (header_.component_count == 4) {
      space = has_adobe_transform(2) ? ColorSpace::ycck : ColorSpace::cmyk;
    } else if (header_.component_count == 3 && has_jfif_) {
      space = ColorSpace::ycbcr;
      if (is_lossless() && (named_rgb || adobe_transform_ == 0)) {
        space = ColorSpace::rgb;
        warn(header_.warning, "the lossless file is RGB, and has a JFIF segment");
      }
      header_.is_ycbcr_by_jfif_alone =
          is_lossless() && space == ColorSpace::ycbcr && adobe_transform_ < 0;
    } else if (header_.component_count == 3 && adobe_transform_ >= 0) {
      space = has_adobe_transform(1) ? ColorSpace::ycbcr : ColorSpace::rgb;
    } else if (header_.component_count == 3) {
      space = named_rgb || is_lossless() ? ColorSpace::rgb : ColorSpace::ycbcr;
    }
  }

  void read_scans() {
    ScanParser scans(header_);
    const bool is_huffman = header_.kind != FileKind::jpeg_arithmetic;
    const bool progressive = header_.kind == FileKind::jpeg_progressive;
    if (header_.kind != FileKind::jpeg_sequential) {
      tables_.forget_standard();
    }
    header_.scans.reserve(progressive ? kUsualProgressiveScans : 1);
    int code = marker::kSos;
    for (int count = 1; code == marker::kSos; ++count) {
      if (count > limits_.scans) {
        fail(ErrorKind::too_large, "the file is past the limit of ", limits_.scans, " scans");
      }
      const Bytes segment = reader_.payload();
      // libjpeg-turbo reads on after an invalid scan header, so the scans are still counted.
      if (is_huffman && !header_.scan_error) {
        header_.scan_error = failure_of(
            [&] { header_.scans.push_back(scans.read(segment, tables_, restart_interval_)); });
      }
      ScanHeader* scan = is_huffman && !header_.scan_error ? &header_.scans.back() : nullptr;
      if (scan != nullptr && count == 1 && !progressive &&
          scan->component_count == header_.component_count) {
        read_single_scan(*scan);
        return;
      }
      const Bytes data = count == 1 ? read_first_scan_data() : reader_.scan_data();
      if (scan != nullptr) {
        scan->data = data;
      }
      code = scan != nullptr && accept_truncated_eoi() ? marker::kEndOfFile : read_to_scan();
    }
    if (is_huffman && !header_.scan_error) {
      scans.finish(code == marker::kEndOfFile);
    }
  }

  // Also reads the DNL segment after the data, if there is one.
  Bytes read_first_scan_data() {
    const Bytes data = reader_.scan_data();
    if (const std::optional<int> lines = reader_.read_dnl()) {
      header_.stored.height = *lines;
      header_.provisional_height_byte = height_byte_;
    }
    return data;
  }

  // The engines find the end of the scan, unless the file seems to have a DNL marker.
  void read_single_scan(ScanHeader& scan) {
    const Bytes remainder = reader_.rest();
    const int height = header_.stored.height;
    if (height == 0 || height > kMaxDimension ||
        static_cast<u64>(header_.stored.width) * height > limits_.pixels ||
        has_dnl_near_end(remainder)) {
      scan.data = read_first_scan_data();
    }
    if (!header_.provisional_height_byte) {
      scan.data = remainder;
      scan.runs_to_file_end = true;
    } else if (const int code = reader_.next_marker(); code != marker::kEoi) {
      warn(header_.warning, code == marker::kEndOfFile
                                ? "the end marker is missing"
                                : "a marker other than the end marker follows the pixel data");
    }
  }

  // In a Motion JPEG frame that lacks its last byte, the next byte looks like a marker code.
  bool accept_truncated_eoi() {
    SegmentReader ahead = reader_;
    if (!marker::is_reserved(ahead.next_marker()) || ahead.next_marker() != marker::kEndOfFile) {
      return false;
    }
    header_.end_byte = offset_of(reader_.rest());
    return true;
  }

  Bytes file_;
  SegmentReader reader_;
  Limits limits_;
  Tables tables_;
  Header& header_;
  size_t height_byte_ = 0;
  u32 restart_interval_ = 0;
  u64 metadata_bytes_ = 0;
  bool has_jfif_ = false;
  int adobe_transform_ = -1;
};

// Returns an empty profile unless every chunk is present.
std::vector<u8> join_icc_chunks(std::vector<IccChunk> chunks) {
  std::ranges::sort(chunks, {}, &IccChunk::number);
  std::vector<u8> profile;
  for (const IccChunk& chunk : chunks) {
    if (chunk.count != chunks.size()) {
      return {};
    }
    profile.insert(profile.end(), chunk.content.begin(), chunk.content.end());
  }
  return profile;
}

// An interrupted copy or download leaves zeros at the end of a file, and those may be mistaken for
// entropy-coded data. One zero stays, since it may be the stuffed byte after a 0xFF.
Bytes without_zero_fill(Bytes file) {
  constexpr size_t kMinFillBytes = 16;
  const size_t end = as_text(file).find_last_not_of('\0') + 1;
  return file.size() - end < kMinFillBytes ? file : file.first(end + 1);
}

}  // namespace

Header parse(Bytes file, const Limits& limits, const std::shared_ptr<const Tables>& shared_tables) {
  Header header;
  header.inherited_tables = shared_tables;
  const Bytes stream = without_zero_fill(file);
  header.end_byte = stream.size();
  Parser(stream, limits, shared_tables.get(), header).run();
  return header;
}

ImageInfo describe(const Header& header) {
  ImageInfo info = pixel::describe(header.stored);
  info.kind = header.kind;
  for (const FrameComponent& component : header.active_components()) {
    info.sampling.push_back(component.sampling);
  }
  info.exif.assign(header.exif.begin(), header.exif.end());
  for (const Bytes continuation : header.exif_continuations) {
    info.exif.insert(info.exif.end(), continuation.begin(), continuation.end());
  }
  info.icc = join_icc_chunks(header.icc_chunks);
  info.xmp = join_xmp(header.xmp, header.xmp_extension);
  return info;
}

}  // namespace pixrush::jpeg
