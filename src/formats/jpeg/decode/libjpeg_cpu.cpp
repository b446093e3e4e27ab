#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "core/snapshot.hpp"
#include "formats/jpeg/decode/cpu.hpp"
#include "formats/jpeg/libjpeg.hpp"
#include "pixel/fill_target.hpp"
#include "pixel/planes.hpp"

// jerror.h needs jpeglib.h first.
#include <jerror.h>

namespace pixrush::jpeg {
namespace {

void define_huffman(Bytes table, JHUFF_TBL*& slot, j_common_ptr cinfo) {
  if (!table.empty()) {
    slot = jpeg_alloc_huff_table(cinfo);
    *slot = {};
    std::ranges::copy(table.first(kMaxCodeBits), &slot->bits[1]);
    std::ranges::copy(table.subspan(kMaxCodeBits), &slot->huffval[0]);
  }
}

void define_quantizer(Bytes table, JQUANT_TBL*& slot, j_common_ptr cinfo) {
  if (!table.empty()) {
    slot = jpeg_alloc_quant_table(cinfo);
    const std::array divisors = divisors_of(table);
    for (int i = 0; i < kBlockSamples; ++i) {
      slot->quantval[natural_index(i)] = divisors.at(i);
    }
  }
}

// libjpeg keeps tables from one stream to the next, so the image's definitions replace these.
void define_tables(const Tables& tables, j_decompress_ptr cinfo) {
  auto* const common = reinterpret_cast<j_common_ptr>(cinfo);
  for (int slot = 0; slot < Tables::kSlots; ++slot) {
    const Tables::Slot defined = tables.defined_in(slot);
    define_huffman(defined.dc, cinfo->dc_huff_tbl_ptrs[slot], common);
    define_huffman(defined.ac, cinfo->ac_huff_tbl_ptrs[slot], common);
    define_quantizer(defined.quantizer, cinfo->quant_tbl_ptrs[slot], common);
  }
}

// A libjpeg source that presents a file as the parser has understood it: only the image's stream,
// with the true height in the frame header, and with the inherited tables already defined.
class LibjpegSource : private jpeg_source_mgr {
 public:
  // Becomes the source of `cinfo`, which must not read after this object is destroyed. `resync`
  // is called when another marker is found in place of the expected restart marker.
  LibjpegSource(Bytes file, const Header& header, decltype(resync_to_restart) resync,
                j_decompress_ptr cinfo)
      : jpeg_source_mgr{.next_input_byte = nullptr,
                        .bytes_in_buffer = 0,
                        .init_source = [](j_decompress_ptr /*cinfo*/) {},
                        .fill_input_buffer = fill,
                        .skip_input_data = skip,
                        .resync_to_restart = resync,
                        .term_source = [](j_decompress_ptr /*cinfo*/) {}},
        height_{static_cast<u8>(header.stored.height >> 8), static_cast<u8>(header.stored.height)} {
    const Bytes stream = file.first(std::min(header.end_byte, file.size()));
    if (const std::optional<size_t> at = header.provisional_height_byte) {
      buffers_ = {stream.first(*at).subspan(header.first_byte), height_,
                  stream.subspan(*at + height_.size())};
    } else {
      buffers_[0] = stream.subspan(header.first_byte);
    }
    if (header.inherited_tables) {
      define_tables(*header.inherited_tables, cinfo);
    }
    cinfo->src = this;
  }

  LibjpegSource(const LibjpegSource&) = delete;
  LibjpegSource& operator=(const LibjpegSource&) = delete;
  ~LibjpegSource() = default;

 private:
  // Supplies EOI markers past the end, as libjpeg's sources do.
  static boolean fill(j_decompress_ptr cinfo) {
    static constexpr std::array<u8, 2> kEndMarker = {0xFF, marker::kEoi};
    auto& self = *static_cast<LibjpegSource*>(cinfo->src);
    Bytes buffer;
    while (buffer.empty() && self.next_buffer_ < self.buffers_.size()) {
      buffer = self.buffers_.at(self.next_buffer_++);
    }
    if (buffer.empty()) {
      WARNMS(cinfo, JWRN_JPEG_EOF);
      buffer = kEndMarker;
    }
    self.next_input_byte = buffer.data();
    self.bytes_in_buffer = buffer.size();
    return TRUE;
  }

  static void skip(j_decompress_ptr cinfo, long count) {
    jpeg_source_mgr& source = *cinfo->src;
    size_t left = std::max(count, 0L);
    for (; left > source.bytes_in_buffer; fill(cinfo)) {
      left -= source.bytes_in_buffer;
    }
    source.next_input_byte += left;
    source.bytes_in_buffer -= left;
  }

  std::array<u8, 2> height_;
  std::array<Bytes, 3> buffers_;  // Any buffer may be empty.
  size_t next_buffer_ = 0;
};

class LibjpegDecoder {
 public:
  LibjpegDecoder(Bytes file, const Header& header, bool partial, const Limits& limits,
                 CancelToken& cancel)
      : header_(&header),
        cancel_(&cancel),
        time_limit_(limits, static_cast<u64>(header.stored.width) * header.stored.height,
                    file.size()),
        partial_(partial),
        warning_(header.warning),
        source_(file, header, resync, cinfo_.get()) {
    cinfo_->client_data = this;
    progress_.progress_monitor = [](j_common_ptr cinfo) {
      static_cast<LibjpegDecoder*>(cinfo->client_data)->on_progress();
    };
    cinfo_->progress = &progress_;
    cinfo_->err->emit_message = [](j_common_ptr cinfo, int level) {
      if (level < 0) {
        static_cast<LibjpegDecoder*>(cinfo->client_data)->on_warning(cinfo);
      } else {
        static_cast<LibjpegDecoder*>(cinfo->client_data)->on_trace(cinfo);
      }
    };
    cinfo_->err->error_exit = [](j_common_ptr cinfo) {
      static_cast<LibjpegDecoder*>(cinfo->client_data)->on_error(cinfo);
    };
    jpeg_read_header(cinfo_.get(), TRUE);
    check_unchanged(has_parsed_frame());
    cinfo_->jpeg_color_space = libjpeg_color_space(header.color_space);
  }

  void convert_to(J_COLOR_SPACE space) { cinfo_->out_color_space = space; }

  void read(const ImageView& view) {
    start();
    constexpr u32 kRowsPerCall = 16;
    std::array<JSAMPROW, kRowsPerCall> rows{};
    while (cinfo_->output_scanline < cinfo_->output_height) {
      const u32 first = cinfo_->output_scanline;
      const u32 count = std::min(kRowsPerCall, cinfo_->output_height - first);
      for (u32 i = 0; i < count; ++i) {
        rows.at(i) = static_cast<u8*>(view.data) + (first + i) * view.pitch_bytes;
      }
      jpeg_read_scanlines(cinfo_.get(), rows.data(), count);
    }
    finish();
  }

  // Reads the raw planes, a row of MCUs at a time.
  void read(const HostPlanes& planes) {
    cinfo_->raw_data_out = TRUE;
    start();
    std::array<std::array<JSAMPROW, kBlockSide * MAX_SAMP_FACTOR>, kMaxComponents> rows{};
    std::array<JSAMPARRAY, kMaxComponents> components{};
    for (int mcu_row = 0; cinfo_->output_scanline < cinfo_->output_height; ++mcu_row) {
      for (int c = 0; c < cinfo_->num_components; ++c) {
        const int count = kBlockSide * cinfo_->comp_info[c].v_samp_factor;
        for (int i = 0; i < count; ++i) {
          rows.at(c).at(i) = planes.row<u8>(c, mcu_row * count + i);
        }
        components.at(c) = rows.at(c).data();
      }
      jpeg_read_raw_data(cinfo_.get(), components.data(), kBlockSide * cinfo_->max_v_samp_factor);
    }
    finish();
  }

  [[nodiscard]] std::string warning() const { return damage_ ? damage_->what() : warning_; }

 private:
  // Returns whether libjpeg has read the frame header for which the memory was allocated.
  bool has_parsed_frame() {
    const pixel::StoredImage& stored = header_->stored;
    const auto has_sampling = [](const FrameComponent& ours, const jpeg_component_info& theirs) {
      return ours.sampling == Sampling{theirs.h_samp_factor, theirs.v_samp_factor};
    };
    return cinfo_->image_width == static_cast<u32>(stored.width) &&
           cinfo_->image_height == static_cast<u32>(stored.height) &&
           cinfo_->data_precision == stored.bits &&
           (cinfo_->arith_code != FALSE) == (header_->kind == FileKind::jpeg_arithmetic) &&
           std::ranges::equal(header_->active_components(),
                              std::span(cinfo_->comp_info, cinfo_->num_components), has_sampling);
  }

  void start() {
    jpeg_start_decompress(cinfo_.get());
    check_scans_complete();
  }

  void finish() {
    if (damage_in_last_row_) {
      if (!has_complete_scans(*header_, Tolerance::damaged_last_mcu, time_limit_, *cancel_)) {
        throw Error(*damage_in_last_row_);
      }
      warning_ = kLastMcuWarning;
    }
    // All pixels are written, so any later error is only a warning.
    if (const auto error = failure_of([this] { jpeg_finish_decompress(cinfo_.get()); })) {
      warn(warning_, concat("after the pixel data: ", error->cause()));
    }
  }

  // The Huffman-coded scans that the parser has accepted take bounded work, as long as they are in
  // order. In any other scan, a few bytes can cause any amount of work.
  void on_progress() {
    cancel_->check();
    if (std::cmp_greater(cinfo_->input_scan_number,
                         header_->first_scan_out_of_order.value_or(header_->scans.size()))) {
      time_limit_.check(cinfo_->arith_code != FALSE ? "arithmetic JPEG" : "damaged JPEG");
    }
  }

  [[noreturn]] void on_error(j_common_ptr cinfo) const {
    // Past the end of the file libjpeg reads inserted EOI markers, and would blame those.
    if (file_ended_) {
      fail(ErrorKind::truncated, "the file ends inside a segment");
    }
    const int code = cinfo->err->msg_code;
    if (code == JERR_NO_QUANT_TABLE || code == JERR_NO_HUFF_TABLE) {
      throw undefined_table(code == JERR_NO_QUANT_TABLE ? "quantisation" : "Huffman",
                            cinfo->err->msg_parm.i[0]);
    }
    throw_last_error(cinfo);
  }

  // A wrong marker number alone loses no pixel. If libjpeg leaves the marker unread, it is about to
  // fill in a whole restart segment. Segments that it skips make it do so later in the scan.
  static boolean resync(j_decompress_ptr cinfo, int expected) {
    const boolean result = jpeg_resync_to_restart(cinfo, expected);
    if (auto& self = *static_cast<LibjpegDecoder*>(cinfo->client_data); cinfo->unread_marker != 0) {
      self.on_damage(
          self.file_ended_ ? ErrorKind::truncated : ErrorKind::malformed,
          self.file_ended_ ? "the data ends" : "a restart marker is missing or out of order");
    }
    return result;
  }

  // The parser looks for a DNL marker only near the file's end, where a trailer may hide it.
  void on_trace(j_common_ptr cinfo) {
    if (cinfo->err->msg_code == JTRC_MISC_MARKER && cinfo->err->msg_parm.i[0] == marker::kDnl &&
        cinfo_->input_scan_number > 0 && !header_->provisional_height_byte) {
      warning_ = "a DNL marker follows the pixel data, and the height is still the frame header's";
    }
  }

  void on_warning(j_common_ptr cinfo) {
    switch (cinfo->err->msg_code) {
      case JWRN_JPEG_EOF:
        file_ended_ = true;
        warn(warning_, "the end marker is missing");
        // An arithmetic decoder normally reads past its data, and so reports nothing.
        if (cinfo_->arith_code != FALSE) {
          on_damage(ErrorKind::truncated, "the data ends");
        }
        break;
      case JWRN_HIT_MARKER:
        on_damage(ErrorKind::truncated, "the data ends");
        break;
      case JWRN_MUST_RESYNC:
        warn(warning_, kRestartWarning);
        break;
      case JWRN_HUFF_BAD_CODE:
      case JWRN_ARITH_BAD_CODE:
        on_damage(ErrorKind::malformed, "there is an invalid code");
        break;
      case JWRN_BOGUS_PROGRESSION:
        // libjpeg warns before it records the scan's bits.
        if (cinfo_->coef_bits[cinfo->err->msg_parm.i[0]][0] < 0 && cinfo_->Ss == 0) {
          on_damage(Error(ErrorKind::malformed, last_message(cinfo)));
        }
        warn(warning_, last_message(cinfo));
        break;
      default:
        warn(warning_, last_message(cinfo));
    }
  }

  // Decoding a refinement depends on the coefficients of earlier scans. After a missing or repeated
  // scan the decoder loses synchronisation, although none of the refinement's data is missing.
  bool refines_wrong_coefficients() {
    return header_->first_scan_out_of_order && !header_->scan_error && !file_ended_ &&
           std::cmp_greater(cinfo_->input_scan_number, *header_->first_scan_out_of_order) &&
           cinfo_->Ss > 0 && cinfo_->Ah > 0;
  }

  void on_damage(ErrorKind kind, std::string_view what) {
    if (damage_ || refines_wrong_coefficients()) {
      return;
    }
    const int height = header_->stored.height;
    const int row =
        static_cast<int>(cinfo_->input_iMCU_row) * cinfo_->max_v_samp_factor * kBlockSide;
    const std::string scan =
        cinfo_->input_scan_number > 1 ? concat(" of scan ", cinfo_->input_scan_number) : "";
    const Error error(kind,
                      concat(what, " in row ", std::min(row, height - 1), " of ", height, scan));
    // libjpeg reports only the row of MCUs, so finish() finds out whether the last MCU is at fault.
    if (!partial_ && cinfo_->arith_code == FALSE && !header_->lacks_scans &&
        cinfo_->input_iMCU_row + 1 == cinfo_->total_iMCU_rows) {
      damage_in_last_row_ = damage_in_last_row_.value_or(error);
    } else {
      on_damage(error);
    }
  }

  void on_damage(const Error& error) {
    if (!partial_) {
      throw damage_in_last_row_.value_or(error);
    }
    damage_ = damage_.value_or(error);
  }

  // For a file that is truncated between two scans, libjpeg reports only the missing EOI marker.
  void check_scans_complete() {
    for (int c = 0; c < cinfo_->num_components; ++c) {
      const bool unscanned = cinfo_->comp_info[c].quant_table == nullptr ||
                             (cinfo_->coef_bits != nullptr && cinfo_->coef_bits[c][0] < 0);
      const bool unrefined =
          cinfo_->coef_bits != nullptr &&
          std::ranges::any_of(cinfo_->coef_bits[c], [](int bit) { return bit != 0; });
      if (unscanned || (unrefined && file_ended_)) {
        on_damage(
            Error(file_ended_ ? ErrorKind::truncated : ErrorKind::malformed,
                  concat("the file ends after scan ", cinfo_->input_scan_number,
                         ", before component ", cinfo_->comp_info[c].component_id, " is whole")));
      }
    }
  }

  const Header* header_;
  CancelToken* cancel_;
  TimeLimit time_limit_;
  jpeg_progress_mgr progress_{};
  bool partial_;
  bool file_ended_ = false;
  std::string warning_;
  std::optional<Error> damage_;
  std::optional<Error> damage_in_last_row_;  // The first such error in any scan.
  Decompressor cinfo_;
  LibjpegSource source_;
};

// Returns libjpeg's colour space for the modes that it writes as Pillow would. Grey is not among
// them, since libjpeg's grey is the Y plane.
std::optional<J_COLOR_SPACE> direct_space(const Header& header, const pixel::Target& target) {
  if (!pixel::keeps_shape(header.stored, target) || header.stored.mode == Mode::cmyk) {
    return std::nullopt;
  }
  switch (target.mode) {
    case Mode::rgb:
      return JCS_RGB;
    case Mode::bgr:
      return JCS_EXT_BGR;
    case Mode::rgba:
      return JCS_EXT_RGBA;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::string decode_with_libjpeg(Bytes file, const Header& header, const pixel::Target& target,
                                bool partial, const Limits& limits, CancelToken& cancel) {
  LibjpegDecoder decoder(file, header, partial, limits, cancel);
  if (pixel::is_planar(target.mode)) {
    const HostPlanes planes(header, target.mode);
    decoder.read(planes);
    planes.fill(target, cancel);
  } else if (const auto space = direct_space(header, target)) {
    decoder.convert_to(*space);
    decoder.read(target.view);
  } else {
    pixel::StoredImage stored = header.stored;
    if (target.mode == Mode::luma) {
      decoder.convert_to(JCS_GRAYSCALE);
      stored.mode = Mode::gray;
    }
    pixel::fill_target(stored, target, cancel, [&](const ImageView& view) { decoder.read(view); });
  }
  return decoder.warning();
}

}  // namespace pixrush::jpeg
