#include "core/exif.hpp"

#include <algorithm>
#include <optional>

#include "core/metadata.hpp"
#include "core/snapshot.hpp"

namespace pixrush {
namespace {

namespace tag {
constexpr u32 kWidth = 0x0100;
constexpr u32 kHeight = 0x0101;
constexpr u32 kOrientation = 0x0112;
constexpr u32 kThumbnailStart = 0x0201;
constexpr u32 kThumbnailBytes = 0x0202;
constexpr u32 kExifDirectory = 0x8769;
constexpr u32 kPixelsAcross = 0xA002;
constexpr u32 kPixelsDown = 0xA003;
}  // namespace tag

// Where a whole number lies.
struct Field {
  size_t at;
  size_t bytes;
};

// A directory is a count, that many entries, and the place of the next directory (TIFF 6.0, 2).
class Tiff {
 public:
  explicit Tiff(Bytes bytes) : bytes_(bytes), little_endian_(as_text(bytes).starts_with("II")) {}

  // 0 is no directory, here and below.
  [[nodiscard]] size_t first_directory() const {
    return little_endian_ || as_text(bytes_).starts_with("MM") ? read(Field{4, 4}).value_or(0) : 0;
  }

  [[nodiscard]] size_t second_directory() const {
    return first_directory() == 0 ? 0 : read(link_after(first_directory())).value_or(0);
  }

  [[nodiscard]] Field link_after(size_t directory) const {
    return {directory + 2 + entries_in(directory) * kEntryBytes, 4};
  }

  [[nodiscard]] std::optional<Field> find(size_t directory, u32 wanted) const {
    constexpr u32 kTypeShort = 3;
    constexpr u32 kTypeLong = 4;
    const size_t end = std::min(link_after(directory).at, bytes_.size());
    for (size_t entry = directory + 2; entry + kEntryBytes <= end; entry += kEntryBytes) {
      const u32 type = read(Field{entry + 2, 2}).value_or(0);
      if (read(Field{entry, 2}) == wanted && (type == kTypeShort || type == kTypeLong)) {
        return Field{entry + 8, type == kTypeShort ? 2U : 4U};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<u32> read(std::optional<Field> field) const {
    if (!field || field->at + field->bytes > bytes_.size()) {
      return std::nullopt;
    }
    const std::array copy = snapshot<sizeof(u32)>(bytes_.subspan(field->at));
    u32 value = 0;
    for (size_t byte = 0; byte < field->bytes; ++byte) {
      value |= u32{copy.at(place_of({0, field->bytes}, byte))} << 8 * byte;
    }
    return value;
  }

  // `bytes` are the ones that this reads.
  void write(std::span<u8> bytes, std::optional<Field> field, u32 value) const {
    for (size_t byte = 0; field && byte < field->bytes; ++byte) {
      bytes[place_of(*field, byte)] = static_cast<u8>(value >> 8 * byte);
    }
  }

 private:
  static constexpr size_t kEntryBytes = 12;

  [[nodiscard]] size_t entries_in(size_t directory) const {
    return directory == 0 ? 0 : read(Field{directory, 2}).value_or(0);
  }
  // From the least significant byte up.
  [[nodiscard]] size_t place_of(Field field, size_t byte) const {
    return field.at + (little_endian_ ? byte : field.bytes - 1 - byte);
  }

  Bytes bytes_;
  bool little_endian_;
};

std::optional<u32> xmp_orientation(std::string_view xmp) {
  for (const std::string_view key :
       {"tiff:Orientation=\"", "tiff:Orientation='", "<tiff:Orientation>"}) {
    const size_t at = xmp.find(key);
    if (at != std::string_view::npos && at + key.size() < xmp.size()) {
      return snapshot<1>(as_bytes(xmp).subspan(at + key.size()))[0] - '0';
    }
  }
  return std::nullopt;
}

}  // namespace

bool has_tiff_header(Bytes exif) {
  const std::string_view start = as_text(exif).substr(0, 4);
  return exif.size() >= 8 &&
         (start == std::string_view("II*\0", 4) || start == std::string_view("MM\0*", 4));
}

int find_orientation(Bytes exif, std::string_view xmp) {
  const Tiff tiff(exif);
  const std::optional<u32> own = tiff.read(tiff.find(tiff.first_directory(), tag::kOrientation));
  const u32 value = own ? *own : xmp_orientation(xmp).value_or(1);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

Bytes without_exif_label(Bytes exif) {
  while (as_text(exif).starts_with(kExifLabel)) {
    exif = exif.subspan(kExifLabel.size());
  }
  return exif;
}

void reset_orientation(std::span<u8> exif) {
  const Tiff tiff(exif);
  tiff.write(exif, tiff.find(tiff.first_directory(), tag::kOrientation), 1);
}

void set_size(std::span<u8> exif, u32 width, u32 height) {
  const Tiff tiff(exif);
  const size_t directory = tiff.first_directory();
  const size_t inner = tiff.read(tiff.find(directory, tag::kExifDirectory)).value_or(0);
  tiff.write(exif, tiff.find(directory, tag::kWidth), width);
  tiff.write(exif, tiff.find(directory, tag::kHeight), height);
  tiff.write(exif, tiff.find(inner, tag::kPixelsAcross), width);
  tiff.write(exif, tiff.find(inner, tag::kPixelsDown), height);
}

ThumbnailClaim claimed_thumbnail(Bytes exif) {
  const Tiff tiff(exif);
  const size_t directory = tiff.second_directory();
  return {tiff.read(tiff.find(directory, tag::kThumbnailStart)).value_or(0),
          tiff.read(tiff.find(directory, tag::kThumbnailBytes)).value_or(0)};
}

void drop_thumbnail(std::vector<u8>& exif) {
  const Tiff tiff(exif);
  if (tiff.second_directory() == 0) {
    return;
  }
  const ThumbnailClaim claim = claimed_thumbnail(exif);
  const size_t start = std::min(claim.start, exif.size());
  const std::string_view claimed = as_text(exif).substr(start, claim.bytes);
  tiff.write(exif, tiff.link_after(tiff.first_directory()), 0);
  // Programs that search for JPEG data would still find it. But a wrong claim must cost no other
  // tag.
  const size_t end_marker = claimed.rfind("\xFF\xD9");
  if (claimed.starts_with("\xFF\xD8") && end_marker != std::string_view::npos) {
    std::ranges::fill(std::span(exif).subspan(start, end_marker + 2), 0);
    if (start + claimed.size() == exif.size()) {
      exif.resize(start);
    }
  }
}

}  // namespace pixrush
