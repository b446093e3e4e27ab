#include "formats/jpeg/decode/libjpeg_cpu.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "core/snapshot.hpp"
#include "core/time_limit.hpp"
#include "formats/jpeg/decode/check_scans.hpp"
#include "formats/jpeg/decode/host_planes.hpp"
#include "formats/jpeg/decode/libjpeg_source.hpp"
#include "formats/jpeg/libjpeg.hpp"
#include "pixel/fill_target.hpp"
#include "pixel/planes.hpp"

// This one needs jpeglib.h first.
#include <jerror.h>

namespace pixrush::jpeg {
namespace {

class Decoder {
 public:
  Decoder(Bytes file, const Header& header, bool partial, const Limits& limits, CancelToken& cancel)
      : header_(&header),
        cancel_(&cancel),
        time_limit_(limits, static_cast<u64>(header.stored.width) * header.stored.height,
                    file.size()),
        partial_(partial),
        warning_(header.warning),
        source_(file, header, resync, library_.get()) {
    library_->client_data = this;
    progress_.progress_monitor = [](j_common_ptr library) {
      static_cast<Decoder*>(library->client_data)->on_progress();
    };
    library_->progress = &progress_;
    library_->err->emit_message = [](j_common_ptr library, int level) {
      if (level < 0) {
        static_cast<Decoder*>(library->client_data)->on_warning(library);
      } else {
        static_cast<Decoder*>(library->client_data)->on_trace(library);
      }
    };
    library_->err->error_exit = [](j_common_ptr library) {
      static_cast<Decoder*>(library->client_data)->on_error(library);
    };
    jpeg_read_header(library_.get(), TRUE);
    check_unchanged(has_parsed_frame());
    library_->jpeg_color_space = library_space(header.color_space);
  }

  void convert_to(J_COLOR_SPACE space) { library_->out_color_space = space; }

  void read(const ImageView& view) {
    start();
    constexpr u32 kRowsPerCall = 16;
    std::array<JSAMPROW, kRowsPerCall> rows{};
    while (library_->output_scanline < library_->output_height) {
      const u32 first = library_->output_scanline;
      const u32 count = std::min(kRowsPerCall, library_->output_height - first);
      for (u32 i = 0; i < count; ++i) {
        rows.at(i) = static_cast<u8*>(view.data) + (first + i) * view.pitch_bytes;
      }
      jpeg_read_scanlines(library_.get(), rows.data(), count);
    }
    finish();
  }

  // A row of MCUs at a time.
  void read(const HostPlanes& planes) {
    library_->raw_data_out = TRUE;
    start();
    std::array<std::array<JSAMPROW, kBlockSide * MAX_SAMP_FACTOR>, kMaxComponents> rows{};
    std::array<JSAMPARRAY, kMaxComponents> components{};
    for (int mcu_row = 0; library_->output_scanline < library_->output_height; ++mcu_row) {
      for (int c = 0; c < library_->num_components; ++c) {
        const int count = kBlockSide * library_->comp_info[c].v_samp_factor;
        for (int i = 0; i < count; ++i) {
          rows.at(c).at(i) = planes.row<u8>(c, mcu_row * count + i);
        }
        components.at(c) = rows.at(c).data();
      }
      jpeg_read_raw_data(library_.get(), components.data(),
                         kBlockSide * library_->max_v_samp_factor);
    }
    finish();
  }

  [[nodiscard]] std::string warning() const { return damage_ ? damage_->what() : warning_; }

 private:
  // Whether the library has read the frame header for which the memory was set aside.
  bool has_parsed_frame() {
    const pixel::Stored& stored = header_->stored;
    const auto has_sampling = [](const FrameComponent& ours, const jpeg_component_info& theirs) {
      return ours.sampling == Sampling{theirs.h_samp_factor, theirs.v_samp_factor};
    };
    return library_->image_width == static_cast<u32>(stored.width) &&
           library_->image_height == static_cast<u32>(stored.height) &&
           library_->data_precision == stored.bits &&
           (library_->arith_code != FALSE) == (header_->kind == FileKind::jpeg_arithmetic) &&
           std::ranges::equal(header_->parts(),
                              std::span(library_->comp_info, library_->num_components),
                              has_sampling);
  }

  void start() {
    jpeg_start_decompress(library_.get());
    check_all_scans_came();
  }

  void finish() {
    if (damage_in_last_row_) {
      if (!has_whole_scans(*header_, Tolerance::damaged_last_mcu, time_limit_, *cancel_)) {
        throw Error(*damage_in_last_row_);
      }
      warning_ = kLastMcuWarning;
    }
    // Every pixel is out, so nothing after them can be worse than odd.
    if (const auto error = failure_of([this] { jpeg_finish_decompress(library_.get()); })) {
      warn(warning_, concat("after the pixel data: ", error->cause()));
    }
  }

  // The Huffman-coded scans that the parser has accepted bound their own work, as long as they are
  // in order. In any other scan, a few bytes can stand for any amount of it.
  void on_progress() {
    cancel_->check();
    if (std::cmp_greater(library_->input_scan_number,
                         header_->first_scan_out_of_order.value_or(header_->scans.size()))) {
      time_limit_.check(library_->arith_code != FALSE ? "arithmetic JPEG" : "damaged JPEG");
    }
  }

  [[noreturn]] void on_error(j_common_ptr library) const {
    // Past the file's end the library reads end markers, and would blame them.
    if (file_ended_) {
      fail(ErrorKind::truncated, "the file ends inside a segment");
    }
    const int code = library->err->msg_code;
    if (code == JERR_NO_QUANT_TABLE || code == JERR_NO_HUFF_TABLE) {
      throw undefined_table(code == JERR_NO_QUANT_TABLE ? "quantisation" : "Huffman",
                            library->err->msg_parm.i[0]);
    }
    throw_last_error(library);
  }

  // A wrong number alone costs no pixel. If the library leaves the marker unread, it is about to
  // fill in a whole restart segment. Segments that it skips make it do so later in the scan.
  static boolean resync(j_decompress_ptr library, int expected) {
    const boolean result = jpeg_resync_to_restart(library, expected);
    if (auto& self = *static_cast<Decoder*>(library->client_data); library->unread_marker != 0) {
      self.on_damage(
          self.file_ended_ ? ErrorKind::truncated : ErrorKind::malformed,
          self.file_ended_ ? "the data ends" : "a restart marker is missing or out of order");
    }
    return result;
  }

  // The parser looks for a DNL marker only near the file's end, where a trailer may hide it.
  void on_trace(j_common_ptr library) {
    if (library->err->msg_code == JTRC_MISC_MARKER && library->err->msg_parm.i[0] == marker::kDnl &&
        library_->input_scan_number > 0 && !header_->provisional_height_byte) {
      warning_ = "a DNL marker follows the pixel data, and the height is still the frame header's";
    }
  }

  void on_warning(j_common_ptr library) {
    switch (library->err->msg_code) {
      case JWRN_JPEG_EOF:
        file_ended_ = true;
        warn(warning_, "the end marker is missing");
        // An arithmetic decoder reads on past its data as a matter of course, and never complains.
        if (library_->arith_code != FALSE) {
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
        // The library warns before it notes the scan's bits.
        if (library_->coef_bits[library->err->msg_parm.i[0]][0] < 0 && library_->Ss == 0) {
          on_damage(Error(ErrorKind::malformed, last_message(library)));
        }
        warn(warning_, last_message(library));
        break;
      default:
        warn(warning_, last_message(library));
    }
  }

  // A refinement is read by the coefficients that earlier scans have left. After a scan that is
  // missing or repeated it falls out of step, although none of its own data is missing.
  bool refines_wrong_coefficients() {
    return header_->first_scan_out_of_order && !header_->flaw && !file_ended_ &&
           std::cmp_greater(library_->input_scan_number, *header_->first_scan_out_of_order) &&
           library_->Ss > 0 && library_->Ah > 0;
  }

  void on_damage(ErrorKind kind, std::string_view what) {
    if (damage_ || refines_wrong_coefficients()) {
      return;
    }
    const int height = header_->stored.height;
    const int row =
        static_cast<int>(library_->input_iMCU_row) * library_->max_v_samp_factor * kBlockSide;
    const std::string scan =
        library_->input_scan_number > 1 ? concat(" of scan ", library_->input_scan_number) : "";
    const Error error(kind,
                      concat(what, " in row ", std::min(row, height - 1), " of ", height, scan));
    // The library tells only the row of MCUs, so finish() finds out whether it is the last MCU.
    if (!partial_ && library_->arith_code == FALSE && !header_->lacks_scans &&
        library_->input_iMCU_row + 1 == library_->total_iMCU_rows) {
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

  // A file that is cut between two scans draws no complaint but for its end marker.
  void check_all_scans_came() {
    for (int c = 0; c < library_->num_components; ++c) {
      const bool unscanned = library_->comp_info[c].quant_table == nullptr ||
                             (library_->coef_bits != nullptr && library_->coef_bits[c][0] < 0);
      const bool unrefined =
          library_->coef_bits != nullptr &&
          std::ranges::any_of(library_->coef_bits[c], [](int bit) { return bit != 0; });
      if (unscanned || (unrefined && file_ended_)) {
        on_damage(
            Error(file_ended_ ? ErrorKind::truncated : ErrorKind::malformed,
                  concat("the file ends after scan ", library_->input_scan_number,
                         ", before component ", library_->comp_info[c].component_id, " is whole")));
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
  std::optional<Error> damage_in_last_row_;  // The first, in any scan.
  Decompressor library_;
  LibjpegSource source_;
};

// The modes that the library itself can write as Pillow would. Its grey is the Y plane, so not
// that.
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
  Decoder decoder(file, header, partial, limits, cancel);
  if (pixel::is_planar(target.mode)) {
    const HostPlanes planes(header, target.mode);
    decoder.read(planes);
    planes.fill(target, cancel);
  } else if (const auto space = direct_space(header, target)) {
    decoder.convert_to(*space);
    decoder.read(target.view);
  } else {
    pixel::Stored stored = header.stored;
    if (target.mode == Mode::luma) {
      decoder.convert_to(JCS_GRAYSCALE);
      stored.mode = Mode::gray;
    }
    pixel::fill_target(stored, target, cancel, [&](const ImageView& view) { decoder.read(view); });
  }
  return decoder.warning();
}

}  // namespace pixrush::jpeg
