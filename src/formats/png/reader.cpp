#include "formats/png/reader.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/fail.hpp"
#include "core/snapshot.hpp"
#include "formats/png/parse/chunks.hpp"
#include "pixel/convert.hpp"

namespace pixrush::png {

namespace {

// libpng inflates all that follows the last row, and each byte of that may expand to a thousand.
constexpr size_t kMaxExtraBytes = 64 << 10;
struct TooMuchExtraData {};

}  // namespace

Reader::Reader(Bytes file, std::function<Bytes()> next_chunk)
    : file_(file),
      unread_(file.subspan(kSignature.size() + cgbi_chunk_of(file).size())),
      next_chunk_(std::move(next_chunk)) {
  // libpng expects to be left by longjmp, so it holds nothing that unwinding would leak.
  const auto on_error = [](png_structp /*library*/, const char* message) {
    const std::string_view text = message;
    if (text == "Not enough image data") {
      fail(ErrorKind::truncated, "the pixel data is shorter than the header says");
    }
    fail(text == "Out of memory" ? ErrorKind::out_of_memory : ErrorKind::malformed, text);
  };
  const auto on_warning = [](png_structp library, const char* message) {
    warn(static_cast<Reader*>(png_get_error_ptr(library))->warning_, message);
  };
  png_.library = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning);
  png_.info = png_create_info_struct(png_.library);
  if (png_.info == nullptr) {
    throw std::bad_alloc();
  }
  png_set_read_fn(png_.library, this, [](png_structp library, png_bytep into, size_t size) {
    static_cast<Reader*>(png_get_io_ptr(library))->read_bytes(into, size);
  });
  png_set_sig_bytes(png_.library, kSignature.size());
  // The context's limits apply instead of libpng's.
  png_set_user_limits(png_.library, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_chunk_malloc_max(png_.library, 0);
  // Some encoders declare a smaller window than they use. Pillow and browsers read their files.
  png_set_option(png_.library, PNG_MAXIMUM_INFLATE_WINDOW, PNG_OPTION_ON);
  // Skip all chunks but those that make the pixels.
  png_set_keep_unknown_chunks(png_.library, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  const auto failure = failure_of([this] { png_read_info(png_.library, png_.info); });
  if (failure) {
    // Only the warning says which field of the header is invalid.
    const bool is_generic = failure->cause() == "Invalid IHDR data";
    fail(failure->kind(), is_generic ? warning_ : failure->cause());
  }
}

// libpng drops a tRNS chunk that comes before PLTE only by zeroing its count.
bool Reader::has_transparency() const {
  int count = 0;
  png_get_tRNS(png_.library, png_.info, nullptr, &count, nullptr);
  return count > 0;
}

pixel::StoredImage Reader::stored() const {
  const int type = png_get_color_type(png_.library, png_.info);
  const bool color = (type & PNG_COLOR_MASK_COLOR) != 0;
  const bool alpha = (type & PNG_COLOR_MASK_ALPHA) != 0 || has_transparency();
  return {static_cast<int>(png_get_image_width(png_.library, png_.info)),
          static_cast<int>(png_get_image_height(png_.library, png_.info)),
          pixel::default_mode((color ? 3 : 1) + (alpha ? 1 : 0)),
          std::max<int>(png_get_bit_depth(png_.library, png_.info), 8)};
}

Shape Reader::shape() const {
  Shape shape{png_get_image_width(png_.library, png_.info),
              png_get_image_height(png_.library, png_.info),
              png_get_bit_depth(png_.library, png_.info), png_get_channels(png_.library, png_.info),
              png_get_interlace_type(png_.library, png_.info) != PNG_INTERLACE_NONE};
  if (png_get_color_type(png_.library, png_.info) != PNG_COLOR_TYPE_PALETTE && has_transparency()) {
    png_color_16p key = nullptr;
    png_get_tRNS(png_.library, png_.info, nullptr, nullptr, &key);
    // libpng ignores the bits above the bit depth.
    const u32 max_sample = (1U << shape.bits) - 1;
    shape.has_key = true;
    shape.key[0] = (shape.channels == 1 ? key->gray : key->red) & max_sample;
    shape.key[1] = shape.channels == 1 ? 0 : key->green & max_sample;
    shape.key[2] = shape.channels == 1 ? 0 : key->blue & max_sample;
  }
  return shape;
}

std::vector<u32> Reader::palette() const {
  const Shape file = shape();
  const bool is_indexed = png_get_color_type(png_.library, png_.info) == PNG_COLOR_TYPE_PALETTE;
  std::vector<u32> palette(is_indexed || file.bits < 8 ? 1U << file.bits : 0);
  if (!is_indexed) {
    for (u32 level = 0; level < palette.size(); ++level) {
      const u32 alpha = file.has_key && level == file.key[0] ? 0 : 255;
      palette[level] = level * 255 / (palette.size() - 1) | alpha << 8;
    }
    return palette;
  }
  png_colorp colors = nullptr;
  png_bytep alphas = nullptr;
  int color_count = 0;
  int alpha_count = 0;
  png_get_PLTE(png_.library, png_.info, &colors, &color_count);
  png_get_tRNS(png_.library, png_.info, &alphas, &alpha_count, nullptr);
  for (int i = 0; i < std::ssize(palette); ++i) {  // An index past the colours is black.
    const png_color color = i < color_count ? colors[i] : png_color{};
    const u32 alpha = i < alpha_count ? alphas[i] : 255;
    palette[i] = color.red | color.green << 8 | color.blue << 16 | alpha << 24;
  }
  return palette;
}

void Reader::start_rows(const pixel::StoredImage& expected, bool keeps_indices,
                        CancelToken& cancel) {
  // This check comes first, since libpng is about to allocate rows of the width that it has read.
  const pixel::StoredImage found = stored();
  check_unchanged(found.width == expected.width && found.height == expected.height &&
                  (keeps_indices || found.mode == expected.mode) && found.bits == expected.bits);
  if (keeps_indices) {
    png_set_packing(png_.library);
    png_set_check_for_invalid_index(png_.library, 0);  // A mask's palette may lack its indices.
  } else {
    png_set_expand(png_.library);
  }
  if (std::endian::native == std::endian::little) {
    png_set_swap(png_.library);
  }
  passes_ = png_set_interlace_handling(png_.library);
  png_read_update_info(png_.library, png_.info);
  check_unchanged(png_get_rowbytes(png_.library, png_.info) ==
                  pixel::native_view(expected).row_bytes());
  cancel_ = &cancel;
}

void Reader::read_rows(const ImageView& view) {
  try {
    for (int pass = 0; pass < passes_; ++pass) {
      for (int y = 0; y < view.height; ++y) {
        row_ = rows_read_ + y;
        cancel_->check();
        png_read_row(png_.library, static_cast<u8*>(view.data) + y * view.pitch_bytes, nullptr);
      }
    }
  } catch (const TooMuchExtraData&) {
    check_current_chunk();
    warn(warning_, "IDAT: Too much image data");
  }
  rows_read_ += view.height;
  row_ = -1;
}

void Reader::read_end() const {
  if (extra_bytes_ <= kMaxExtraBytes) {
    png_read_end(png_.library, nullptr);
  }
}

// libpng counts a row once it has delivered it.
bool Reader::is_past_rows() const {
  return png_get_current_pass_number(png_.library) == PNG_INTERLACE_ADAM7_PASSES ||
         png_get_current_row_number(png_.library) == png_get_image_height(png_.library, png_.info);
}

// Checks the CRC of the chunk that libpng is reading, which may hold pixels too. libpng has checked
// the chunks before it.
void Reader::check_current_chunk() const {
  for (Bytes remaining = file_.subspan(kSignature.size()), chunk;
       !(chunk = first_chunk(remaining)).empty();) {
    remaining = remaining.subspan(chunk.size());
    if (remaining.size() <= unread_.size()) {
      if (!has_valid_crc(chunk)) {
        fail(ErrorKind::malformed, "IDAT: CRC error");
      }
      return;
    }
  }
  fail(ErrorKind::truncated, "the file ends before its end chunk");
}

void Reader::read_bytes(u8* into, size_t size) {
  if (next_chunk_ && unread_.empty()) {
    unread_ = next_chunk_();
  }
  if (size > unread_.size()) {
    if (row_ >= 0) {
      fail(ErrorKind::truncated, "the data ends in row ", row_, " of ", stored().height);
    }
    fail(ErrorKind::truncated, "the file ends before its end chunk");
  }
  if (row_ >= 0) {
    cancel_->check();  // One row may take all of the file.
    extra_bytes_ += is_past_rows() ? size : 0;
    if (extra_bytes_ > kMaxExtraBytes) {
      throw TooMuchExtraData();
    }
  }
  std::copy_n(unread_.data(), size, into);
  unread_ = unread_.subspan(size);
}

}  // namespace pixrush::png
