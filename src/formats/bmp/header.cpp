#include "formats/bmp/header.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/snapshot.hpp"

namespace pixrush::bmp {
namespace {

// The file header is followed by an info header, which starts with its size. Each version of it
// extends the one before, except for the first.
constexpr size_t kFileHeaderBytes = 14;
constexpr size_t kCoreHeaderBytes = 12;
constexpr size_t kInfoHeaderBytes = 40;
constexpr size_t kOs2HeaderBytes = 64;
constexpr size_t kV5HeaderBytes = 124;
constexpr std::array<size_t, 8> kHeaderSizes = {kCoreHeaderBytes, 16,  kInfoHeaderBytes, 52, 56,
                                                kOs2HeaderBytes,  108, kV5HeaderBytes};

enum Method : u32 { plain, rle8, rle4, bit_fields, jpeg, png, alpha_bit_fields };

// Reads a little-endian field, of which the bytes that are missing count as zero.
template <class T>
T field(Bytes bytes, size_t at) {
  return std::bit_cast<T>(snapshot<sizeof(T)>(bytes.subspan(std::min(at, bytes.size()))));
}

void check_is_in_file(Bytes file, size_t end, std::string_view what) {
  if (file.size() < end) {
    fail(ErrorKind::truncated, "the file ends inside its ", what);
  }
}

void check_method(u32 method, int bits, bool is_os2) {
  if (is_os2 && (method == bit_fields || method == jpeg)) {
    fail(ErrorKind::unsupported, "the BMP has OS/2's compression ",
         method == jpeg ? "RLE24" : "Huffman 1D");
  }
  if (method == jpeg || method == png) {
    fail(ErrorKind::unsupported, "the BMP holds a ", method == png ? "PNG" : "JPEG", " file");
  }
  if (method > alpha_bit_fields || bits == 64) {
    fail(ErrorKind::unsupported, "the BMP has the compression ", method, " and ", bits,
         " bits a pixel");
  }
  const bool is_true_color = bits == 16 || bits == 24 || bits == 32;
  const bool fits = (method == rle8 && bits == 8) || (method == rle4 && bits == 4) ||
                    (method == plain && bits <= 8 && std::has_single_bit<u32>(bits)) ||
                    (method != rle8 && method != rle4 && is_true_color);
  if (!fits) {
    fail(ErrorKind::malformed, "the compression ", method, " does not allow ", bits,
         " bits a pixel");
  }
}

// The masks follow the first 40 bytes of the info header, whether or not its size includes them.
std::array<u32, 4> read_masks(Bytes file, size_t info_bytes, u32 method, int bits) {
  constexpr size_t kMasksAt = kFileHeaderBytes + kInfoHeaderBytes;
  std::array<u32, 4> masks{};
  if (method != plain) {
    const size_t count = method == alpha_bit_fields || info_bytes >= kInfoHeaderBytes + 16 ? 4 : 3;
    check_is_in_file(file, kMasksAt + 4 * count, "bit fields");
    masks = field<decltype(masks)>(file.first(kMasksAt + 4 * count), kMasksAt);
  }
  if (masks == decltype(masks){}) {
    return bits == 16 ? std::array<u32, 4>{0x7C00, 0x3E0, 0x1F, 0}
                      : std::array<u32, 4>{0xFF0000, 0xFF00, 0xFF, 0};
  }
  for (u32& mask : masks) {
    mask &= (u64{1} << bits) - 1;
    if (mask != 0 && !std::has_single_bit((u64{mask} >> std::countr_zero(mask)) + 1)) {
      fail(ErrorKind::malformed, "the bits of a channel's mask are not contiguous");
    }
  }
  return masks;
}

// Reads the palette, and returns the offset of its end.
size_t read_palette(Bytes file, size_t info_bytes, u32 declared_colors, Header& header) {
  const size_t start = kFileHeaderBytes + info_bytes;
  const size_t entry_bytes = info_bytes == kCoreHeaderBytes ? 3 : 4;
  size_t colors = declared_colors != 0 ? declared_colors : 1U << header.bits;
  if (header.pixels_at > start) {
    colors = std::min(colors, (header.pixels_at - start) / entry_bytes);
  }
  check_is_in_file(file, start + colors * entry_bytes, "palette");
  for (size_t i = 0; i < std::min(colors, header.palette.size()); ++i) {
    const Bytes bgr = file.subspan(start + i * entry_bytes);
    header.palette[i] = {bgr[2], bgr[1], bgr[0], 0};
  }
  return start + colors * entry_bytes;
}

// A profile that lies outside the file counts as absent.
Bytes embedded_profile(Bytes file, Bytes info) {
  const u64 start = kFileHeaderBytes + field<u32>(info, 112);
  const u64 size = field<u32>(info, 116);
  const bool is_embedded = info.size() == kV5HeaderBytes && as_text(info).substr(56, 4) == "DEBM";
  return is_embedded && start + size <= file.size() ? file.subspan(start, size) : Bytes();
}

}  // namespace

// Text may start with "BM" too, but has no zero byte.
bool has_signature(Bytes file) {
  if (!as_text(file).starts_with("BM")) {
    return false;
  }
  if (std::ranges::count(kHeaderSizes, field<u32>(file, kFileHeaderBytes)) > 0 &&
      file.size() >= kFileHeaderBytes + 4) {
    return true;
  }
  if (file.size() < kFileHeaderBytes + 4 && std::ranges::count(file, 0) > 0) {
    fail(ErrorKind::truncated, "the file ends inside its signature");
  }
  return false;
}

Header parse(Bytes file) {
  const size_t info_bytes = field<u32>(file, kFileHeaderBytes);
  check_is_in_file(file, kFileHeaderBytes + info_bytes, "headers");
  const Bytes info = file.subspan(kFileHeaderBytes, info_bytes);
  const bool is_core = info_bytes == kCoreHeaderBytes;
  const i64 width = is_core ? field<u16>(info, 4) : field<std::int32_t>(info, 4);
  const i64 height = is_core ? field<u16>(info, 6) : field<std::int32_t>(info, 8);
  if (width < 0) {
    fail(ErrorKind::malformed, "the width is ", width);
  }
  const u32 method = field<u32>(info, 16);
  Header header{.width = static_cast<u32>(width),
                .height = static_cast<u32>(std::abs(height)),
                .is_top_down = height < 0,
                .bits = field<u16>(info, is_core ? 10 : 14),
                .is_run_length = method == rle8 || method == rle4,
                .icc = embedded_profile(file, info),
                .pixels_at = field<u32>(file, 10)};
  check_method(method, header.bits, info_bytes == kOs2HeaderBytes);

  size_t headers_end = kFileHeaderBytes + info_bytes;
  if (header.has_palette()) {
    headers_end = read_palette(file, info_bytes, field<u32>(info, 32), header);
  } else {
    header.masks = read_masks(file, info_bytes, method, header.bits);
    if (method != plain && info_bytes == kInfoHeaderBytes) {
      headers_end += method == alpha_bit_fields ? 16 : 12;
    }
  }
  // Some writers give no offset, or one that leaves out the palette.
  header.pixels_at = std::max(header.pixels_at, headers_end);
  return header;
}

}  // namespace pixrush::bmp
