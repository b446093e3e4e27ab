#include "formats/tiff/parse/fields.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/limits.hpp"

namespace pixrush::tiff {
namespace {

static_assert(std::endian::native == std::endian::little);

class ExifReader {
 public:
  ExifReader(const Parser& parser, const Limits& limits) : parser_(&parser), limits_(&limits) {}

  // NOLINTNEXTLINE(misc-no-recursion): The depth is at most 2.
  void add(const Entry& entry, int depth, std::vector<Field>& fields) {
    // EXIF has none of BigTIFF's types of 64 bits.
    constexpr u16 kFirstBigType = 16;
    const bool is_directory = entry.tag == Tag::exif_ifd || entry.tag == Tag::gps_ifd ||
                              entry.tag == Tag::interoperability_ifd;
    if (entry.count == 0 || std::ranges::count(fields, entry.tag, &Field::tag) > 0 ||
        (is_directory ? depth == 2 : static_cast<u16>(entry.type) >= kFirstBigType)) {
      return;
    }
    Field field{entry.tag, is_directory ? Type::long_integer : entry.type};
    Directory children;
    if (failure_of([&] {
          if (is_directory) {
            children = parser_->directory_at(parser_->numbers(entry, 0, 1).front());
          } else {
            field.values = parser_->values(entry, limits_->metadata_bytes + sizeof(u64));
          }
        })) {
      return;
    }
    check_metadata_bytes(bytes_ += field.values.size(), *limits_);
    for (const Entry& child : children.entries) {
      add(child, depth + 1, field.children);
    }
    if (!is_directory || !field.children.empty()) {
      fields.push_back(std::move(field));
    }
  }

 private:
  const Parser* parser_;
  const Limits* limits_;
  u64 bytes_ = 0;
};

// OME, tifffile, ImageJ and Aperio describe their file's pages there, which holds for no other
// file.
bool describes_layout(const Parser& parser, const Entry& description) {
  std::vector<u8> start;
  failure_of([&] { start = parser.values(description, 16); });
  return std::ranges::any_of(std::array{"<?xml", "{\"shape\"", "shape=", "ImageJ=", "Aperio"},
                             [&](const char* mark) { return as_text(start).starts_with(mark); });
}

class DirectoryWriter {
 public:
  explicit DirectoryWriter(std::vector<u8>& file) : file_(&file) {}

  template <class T>
  void put(size_t at, T value) {
    std::memcpy(file_->data() + at, &value, sizeof(T));
  }

  // Returns the directory's offset.
  // NOLINTNEXTLINE(misc-no-recursion): The depth is that of the fields.
  u32 write(std::vector<Field> fields) {
    constexpr size_t kEntryBytes = 12;
    std::ranges::sort(fields, {}, &Field::tag);
    const u32 start = grow(sizeof(u16) + fields.size() * kEntryBytes + sizeof(u32));
    put<u16>(start, fields.size());
    for (size_t at = start + sizeof(u16); Field & field : fields) {
      if (!field.children.empty()) {
        field = number_field(field.tag, write(std::move(field.children)));
      }
      put(at, field.tag);
      put(at + 2, field.type);
      put<u32>(at + 4, field.values.size() / value_bytes_of(field.type));
      u32 values_at = at + 8;
      if (field.values.size() > sizeof(u32)) {
        put(at + 8, values_at = grow(field.values.size()));
      }
      std::ranges::copy(field.values, file_->begin() + values_at);
      at += kEntryBytes;
    }
    return start;
  }

 private:
  // Appends zeros at an even offset, and returns that.
  u32 grow(size_t bytes) {
    const size_t start = round_up(file_->size(), 2);
    if (!std::in_range<u32>(start + bytes)) {
      fail(ErrorKind::too_large, "the TIFF file would have more than 4 GiB");
    }
    file_->resize(start + bytes);
    return start;
  }

  std::vector<u8>* file_;
};

}  // namespace

Field number_field(Tag tag, std::span<const u32> numbers) {
  const auto* first = reinterpret_cast<const u8*>(numbers.data());
  return {tag, Type::long_integer, {first, first + numbers.size_bytes()}};
}

std::vector<Field> exif_fields_of(const Parser& parser, const Directory& directory,
                                  const Limits& limits) {
  using enum Tag;
  ExifReader reader(parser, limits);
  std::vector<Field> fields;
  for (const Tag tag :
       {image_description, make, model, orientation, x_resolution, y_resolution, resolution_unit,
        software, date_time, artist, copyright, exif_ifd, gps_ifd}) {
    const Entry* entry = directory.find(tag);
    if (entry != nullptr && (tag != image_description || !describes_layout(parser, *entry))) {
      reader.add(*entry, 0, fields);
    }
  }
  return fields;
}

void append_directory(std::vector<u8>& file, std::vector<Field> fields) {
  constexpr u16 kVersion = 42;
  DirectoryWriter writer(file);
  if (file.empty()) {
    file.assign(8, 'I');
    writer.put(2, kVersion);
  }
  writer.put(4, writer.write(std::move(fields)));
}

}  // namespace pixrush::tiff
