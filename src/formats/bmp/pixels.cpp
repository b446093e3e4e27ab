#include "formats/bmp/pixels.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "codec/recovery.hpp"
#include "core/snapshot.hpp"

namespace pixrush::bmp {
namespace {

// Returns the place in the view of the file's row `y`.
u8* output_row(const Header& header, const ImageView& view, int y) {
  return static_cast<u8*>(view.data) +
         (header.is_top_down ? y : view.height - 1 - y) * view.pitch_bytes;
}

// The last row may lack its padding.
u64 whole_rows(const Header& header, size_t file_bytes) {
  const u64 first_end = header.pixels_at + header.row_bytes();
  return file_bytes < first_end ? 0 : 1 + (file_bytes - first_end) / header.pitch_bytes();
}

u8 index_at(const u8* packed, size_t x, int bits) {
  return packed[x * bits / 8] >> (8 - bits - x * bits % 8) & ((1 << bits) - 1);
}

// Writes a row of indices of `bits` each, or their colours.
void write_indexed_row(const Header& header, const u8* in, int bits, int channels, u8* out) {
  const size_t width = header.width;
  for (size_t x = 0; x < width; ++x) {
    const u8 index = bits == 8 ? in[x] : index_at(in, x, bits);
    if (channels == 1) {
      out[x] = index;
    } else {
      std::memcpy(out + 3 * x, header.palette[index].data(), 3);
    }
  }
}

// One channel of a pixel. Its top 8 bits are kept, and fewer are scaled up as in Pillow.
class BitField {
 public:
  explicit BitField(u32 mask)
      : shift_(mask == 0 ? 0 : std::countr_zero(mask) + std::max(std::popcount(mask) - 8, 0)),
        largest_(mask >> shift_) {
    for (u32 value = 1; value <= largest_; ++value) {
      levels_.at(value) = value * 255 / largest_;
    }
  }

  u8 operator()(u32 pixel) const { return levels_[pixel >> shift_ & largest_]; }

 private:
  int shift_;
  u32 largest_;
  std::array<u8, 256> levels_{};
};

using BitFields = std::array<BitField, 4>;

template <size_t kPixelBytes>
void write_masked_row(const BitFields& fields, const u8* in, size_t width, int channels, u8* out) {
  for (size_t x = 0; x < width; ++x) {
    u32 pixel = 0;
    std::memcpy(&pixel, in + kPixelBytes * x, kPixelBytes);
    for (int c = 0; c < channels; ++c) {
      *out++ = fields[c](pixel);
    }
  }
}

// Writes a row whose pixels start with a byte each of blue, green and red.
void write_bgr_row(const u8* in, size_t pixel_bytes, size_t width, u8* out) {
  for (size_t x = 0; x < width; ++x, in += pixel_bytes, out += 3) {
    out[0] = in[2];
    out[1] = in[1];
    out[2] = in[0];
  }
}

void decode_rows(Bytes file, const Header& header, const ImageView& view, CancelToken& cancel) {
  const auto [red, green, blue, alpha] = header.masks;
  const BitFields fields = {BitField(red), BitField(green), BitField(blue), BitField(alpha)};
  const bool is_bgr = red == 0xFF0000 && green == 0xFF00 && blue == 0xFF && alpha == 0;
  constexpr std::array kByPixelBytes = {write_masked_row<2>, write_masked_row<3>,
                                        write_masked_row<4>};
  const int rows = std::min<u64>(view.height, whole_rows(header, file.size()));
  for (int y = 0; y < rows; ++y) {
    cancel.check();
    const u8* in = &file[header.pixels_at + y * header.pitch_bytes()];
    u8* out = output_row(header, view, y);
    if (header.has_palette()) {
      write_indexed_row(header, in, header.bits, view.channels, out);
    } else if (is_bgr) {
      write_bgr_row(in, header.bits / 8, header.width, out);
    } else {
      kByPixelBytes.at(header.bits / 8 - 2)(fields, in, header.width, view.channels, out);
    }
  }
  check_has_all_rows(header, file.size());
}

// Decodes RLE4 and RLE8. Pixels that the data skips have the index 0, and those past the end of
// their row are dropped.
class RunLengthDecoder {
 public:
  RunLengthDecoder(Bytes file, const Header& header, const ImageView& view)
      : rest_(file.subspan(std::min(file.size(), header.pixels_at))),
        header_(&header),
        view_(view),
        row_(header.width) {}

  // Returns the warning, if any.
  std::string decode(CancelToken& cancel) {
    enum Escape { end_of_row, end_of_image, move };
    const int bits = header_->bits;
    while (y_ < view_.height) {
      if (y_ == view_.height - 1 && x_ >= row_.size()) {  // The closing escapes may be missing.
        finish_rows(1, cancel);
        break;
      }
      const auto [count, value] = take_pair();
      if (count != 0) {
        put(count,
            [byte = value, bits](size_t i) { return index_at(&byte, i % (8 / bits), bits); });
      } else if (value == end_of_row) {
        finish_rows(1, cancel);
        x_ = 0;
      } else if (value == end_of_image) {
        const bool is_early = y_ < view_.height - 1;
        finish_rows(view_.height, cancel);
        return is_early ? "the run-length data marks its end before the last row" : "";
      } else if (value == move) {
        const auto [across, rows] = take_pair();
        finish_rows(rows, cancel);
        x_ += across;
      } else {
        const Bytes literals = take(round_up(divide_up(value * bits, 8), 2));
        put(value, [&](size_t i) { return index_at(literals.data(), i, bits); });
      }
    }
    return "";
  }

 private:
  Bytes take(size_t count) {
    if (rest_.size() < count) {
      fail(ErrorKind::truncated, "the data ends in row ", y_, " of ", view_.height);
    }
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  std::array<u8, 2> take_pair() { return snapshot<2>(take(2)); }

  template <class IndexOf>
  void put(size_t count, const IndexOf& index_of) {
    for (size_t i = 0; i < count && x_ < row_.size(); ++i) {
      row_[x_++] = index_of(i);
    }
  }

  void finish_rows(int count, CancelToken& cancel) {
    for (; count > 0 && y_ < view_.height; --count, ++y_) {
      cancel.check();
      write_indexed_row(*header_, row_.data(), 8, view_.channels, output_row(*header_, view_, y_));
      std::ranges::fill(row_, 0);
    }
  }

  Bytes rest_;
  const Header* header_;
  ImageView view_;
  std::vector<u8> row_;
  size_t x_ = 0;
  int y_ = 0;
};

}  // namespace

void check_has_all_rows(const Header& header, size_t file_bytes) {
  if (const u64 rows = whole_rows(header, file_bytes);
      !header.is_run_length && rows < header.height) {
    fail(ErrorKind::truncated, "the data ends in row ", rows, " of ", header.height);
  }
}

std::string decode_pixels(Bytes file, const Header& header, const ImageView& view, bool partial,
                          CancelToken& cancel) {
  if (partial) {
    codec::clear_samples(view);
  }
  std::string warning;
  const std::string damage = codec::damage_as_warning(partial, [&] {
    if (header.is_run_length) {
      warning = RunLengthDecoder(file, header, view).decode(cancel);
    } else {
      decode_rows(file, header, view, cancel);
    }
  });
  warn(warning, damage);
  return warning;
}

}  // namespace pixrush::bmp
