// The CPU engine decompresses each chunk, and unpacks the samples that the region shows.
#include "formats/tiff/decode/cpu.hpp"

#include <lcms2.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/samples.hpp"
#include "core/views.hpp"
#include "formats/tiff/decode/rows.hpp"

namespace pixrush::tiff {
namespace {

template <class T>
T load(const u8* row, size_t index) {
  T value;
  std::memcpy(&value, row + index * sizeof(T), sizeof(T));
  return value;
}

// Samples of other depths are packed from the most significant bit on, but those of 24 bits are in
// the host's order.
i64 load_packed(const u8* row, size_t index, const pixel::SampleFormat& format) {
  const size_t bits = format.bits;
  const size_t end = (index + 1) * bits;
  u64 value = 0;
  for (size_t byte = index * bits / 8; byte < divide_up(end, 8); ++byte) {
    value = value << 8 | row[bits == 24 ? 6 * index + 2 - byte : byte];
  }
  value <<= 64 - bits - (round_up(end, 8) - end);
  return format.number == pixel::Number::signed_integer ? static_cast<i64>(value) >> (64 - bits)
                                                        : static_cast<i64>(value >> (64 - bits));
}

// Sets each sample to value_of(y, index), where the index counts the samples of a row.
template <class ValueOf>
void generate(const ImageView& view, const ValueOf& value_of) {
  pixel::with_stored_type(view.dtype, [&]<class T>(T /*type*/) {
    for (int y = 0; y < view.height; ++y) {
      u8* out = static_cast<u8*>(view.data) + y * view.pitch_bytes;
      for (size_t x = 0, index = 0; std::cmp_less(x, view.width);
           ++x, out += view.pixel_stride_bytes) {
        for (int c = 0; c < view.channels; ++c) {
          reinterpret_cast<T*>(out)[c] = static_cast<T>(value_of(y, index++));
        }
      }
    }
  });
}

class ChunkDecoder {
 public:
  ChunkDecoder(const Page& page, const ImageView& samples)
      : page_(&page), samples_(samples), rows_(page) {}

  // With `partial`, what cannot be decoded is zeros.
  std::string decode(const Chunk& chunk, bool partial, const Limits& limits, CancelToken& cancel) {
    const ImageView out = view_of(chunk);
    if (chunk.is_sparse()) {
      fill(out, page_->nodata);
      return "";
    }
    std::string warning;
    std::optional<Error> error = failure_of([&] {
      if (page_->embedded.codec == nullptr) {
        unpack(chunk, rows_.decode(chunk), out);
      } else if (chunk.embedded) {
        warning = decode_embedded(chunk, out, partial, limits, cancel);
      } else {
        fill(out, 0);
      }
    });
    if (error) {
      error = error_in(*page_, chunk, *error);
      if (!partial || error->kind() == ErrorKind::out_of_memory) {
        throw Error(*error);
      }
      fill(out, 0);
    }
    error = chunk.error ? chunk.error : error;
    return error ? std::string(error->cause()) : warning;
  }

 private:
  [[nodiscard]] ImageView view_of(const Chunk& chunk) const {
    ImageView view = moved_by(samples_, chunk.at.y * samples_.pitch_bytes +
                                            chunk.at.x * samples_.pixel_stride_bytes +
                                            chunk.plane * samples_.channel_stride_bytes);
    view.width = chunk.shown.right - chunk.shown.left;
    view.height = chunk.shown.bottom - chunk.shown.top;
    view.channels = static_cast<int>(page_->chunk_samples);
    return view;
  }

  // A value that the samples cannot hold gives zeros.
  void fill(const ImageView& out, double value) const {
    const pixel::SampleFormat& format = page_->format;
    const double end =
        std::ldexp(1, format.bits - (format.number == pixel::Number::signed_integer ? 1 : 0));
    const double first = format.number == pixel::Number::signed_integer ? -end : 0;
    const bool fits = format.number == pixel::Number::floating || (value >= first && value < end);
    generate(out, [&](int /*y*/, size_t /*index*/) { return fits ? value : 0; });
  }

  std::string decode_embedded(const Chunk& chunk, const ImageView& out, bool partial,
                              const Limits& limits, CancelToken& cancel) {
    pixel::Target target = samples_target(*page_, chunk);
    const bool is_direct = has_dense_rows(out);
    buffer_.resize(is_direct ? 0 : out.packed_bytes());
    target.view = is_direct ? out : packed_at(buffer_.data(), out);
    std::string warning =
        chunk.embedded->decode_on_cpu(chunk.data, target, {.partial = partial}, limits, cancel);
    if (!is_direct) {
      copy_pixels({out, target.view});
    }
    return warning;
  }

  void unpack(const Chunk& chunk, const u8* rows, const ImageView& out) const {
    const pixel::SampleFormat& format = page_->format;
    const size_t pitch = page_->row_bytes();
    const size_t first = size_t{page_->chunk_samples} * chunk.shown.left;
    rows += chunk.shown.top * pitch;
    if (std::cmp_equal(format.bits, 8 * size_of(out.dtype))) {
      ImageView from = packed_at(const_cast<u8*>(rows) + first * size_of(out.dtype), out);
      from.pitch_bytes = static_cast<std::ptrdiff_t>(pitch);
      copy_pixels({out, from});
    } else if (format.number == pixel::Number::floating) {
      generate(out,
               [&](int y, size_t i) { return to_float(load<Half>(rows + y * pitch, first + i)); });
    } else if (format.bits == 32) {
      generate(out, [&](int y, size_t i) { return load<u32>(rows + y * pitch, first + i); });
    } else {
      generate(out,
               [&](int y, size_t i) { return load_packed(rows + y * pitch, first + i, format); });
    }
  }

  const Page* page_;
  ImageView samples_;
  RowDecoder rows_;
  std::vector<u8> buffer_;
};

template <class Index>
void expand_palette(const Index* indices, std::span<const u32> palette, const ImageView& colors) {
  for (int y = 0; y < colors.height; ++y) {
    u8* out = static_cast<u8*>(colors.data) + y * colors.pitch_bytes;
    for (int x = colors.width; x > 0; --x, out += 3) {
      std::memcpy(out, &palette[*indices++], 3);
    }
  }
}

void invert_inks(const ImageView& samples, int bits) {
  const i64 full = (i64{1} << bits) - 1;
  pixel::with_stored_type(samples.dtype, [&]<class T>(T /*type*/) {
    for (int y = 0; y < samples.height; ++y) {
      auto* pixel = static_cast<T*>(moved_by(samples, y * samples.pitch_bytes).data);
      for (int x = samples.width; x > 0; --x, pixel += samples.channels) {
        std::transform(pixel, pixel + 4, pixel,
                       [full](T ink) { return static_cast<T>(full - ink); });
      }
    }
  });
}

// libtiff's own conversion leaves the white of D50 yellow. This one is Pillow's.
void lab_to_srgb(const ImageView& pixels) {
  using Profile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;
  const Profile lab(cmsCreateLab2Profile(nullptr), cmsCloseProfile);
  const Profile srgb(cmsCreate_sRGBProfile(), cmsCloseProfile);
  const std::unique_ptr<void, decltype(&cmsDeleteTransform)> transform(
      lab && srgb
          ? cmsCreateTransform(lab.get(), TYPE_Lab_8, srgb.get(), TYPE_RGB_8, INTENT_PERCEPTUAL, 0)
          : nullptr,
      cmsDeleteTransform);
  if (!transform) {
    throw std::bad_alloc();
  }
  for (int y = 0; y < pixels.height; ++y) {
    u8* row = static_cast<u8*>(pixels.data) + y * pixels.pitch_bytes;
    for (size_t at = 0; at < pixels.row_bytes(); ++at) {
      row[at] ^= at % 3 == 0 ? 0 : 0x80;  // In TIFF, a and b are signed.
    }
    cmsDoTransform(transform.get(), row, row, pixels.width);
  }
}

}  // namespace

std::string decode_chunks(const TiffImage& image, const ImageView& samples, bool partial,
                          const Limits& limits, CancelToken& cancel) {
  const Page& page = image.page();
  ImageView indices{nullptr, samples.width, samples.height, 1, page.format.dtype()};
  std::vector<u16> memory(image.expands_palette() ? divide_up(indices.packed_bytes(), sizeof(u16))
                                                  : 0);
  indices.data = memory.data();
  ChunkDecoder decoder(page, image.expands_palette() ? indices : samples);
  std::string warning;
  for (const Chunk& chunk : image.chunks()) {
    cancel.check();
    warn(warning, decoder.decode(chunk, partial, limits, cancel));
  }
  if (image.expands_palette() && indices.dtype == DType::uint8) {
    expand_palette(static_cast<const u8*>(indices.data), page.palette, samples);
  } else if (image.expands_palette()) {
    expand_palette(memory.data(), page.palette, samples);
  } else if (page.is_lab) {
    lab_to_srgb(samples);
  } else if (image.inverts_inks()) {
    invert_inks(samples, page.format.bits);
  }
  warn(warning, image.warning());
  return warning;
}

}  // namespace pixrush::tiff
