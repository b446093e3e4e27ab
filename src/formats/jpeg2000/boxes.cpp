#include "formats/jpeg2000/boxes.hpp"

#include "core/limits.hpp"

namespace pixrush::jpeg2000 {
namespace {

struct Box {
  std::string type;
  Bytes content;
  bool is_whole;
};

// Removes the first box from `rest`. Returns nothing if `rest` ends inside the box's header.
std::optional<Box> take_box(Bytes& rest) {
  const std::array header = snapshot<16>(rest);
  u64 length = big_endian_32(header, 0);
  const size_t header_bytes = length == 1 ? 16 : 8;
  if (rest.size() < header_bytes) {
    return std::nullopt;
  }
  if (length == 1) {
    length = u64{big_endian_32(header, 8)} << 32 | big_endian_32(header, 12);
  } else if (length == 0) {
    length = rest.size();
  }
  const size_t end = std::clamp<u64>(length, header_bytes, rest.size());
  Box box{std::string(as_text(header).substr(4, 4)), rest.first(end).subspan(header_bytes),
          end == length};
  rest = rest.subspan(end);
  return box;
}

// Several such boxes describe the same colours in different ways, the preferred way first.
void read_color(Fields fields, Boxes& boxes) {
  const u32 method = fields.next(1);
  fields.next(2);  // The precedence and the accuracy.
  if (method == color_method::kEnumerated && !boxes.color_space) {
    boxes.color_space = fields.next(4);
  } else if ((method == color_method::kRestrictedIcc || method == color_method::kAnyIcc) &&
             boxes.metadata.icc.empty()) {
    boxes.metadata.icc = fields.rest();
  }
}

std::vector<PaletteColumn> read_palette(Fields fields) {
  constexpr u32 kMaxEntries = 1024;
  const u32 entries = fields.next(2);
  if (entries == 0 || entries > kMaxEntries) {
    fail(ErrorKind::malformed, "the palette has ", entries, " entries");
  }
  std::vector<PaletteColumn> palette(fields.next(1));
  for (PaletteColumn& column : palette) {
    column.depth = Depth::from_field(fields.next(1));
  }
  for (u32 i = 0; i < entries; ++i) {
    for (auto& [depth, values] : palette) {
      const i64 field = fields.next(divide_up(depth.bits, 8));
      values.push_back(
          static_cast<int>(((field - depth.smallest()) & depth.range()) + depth.smallest()));
    }
  }
  return palette;
}

std::vector<ChannelSource> read_mapping(Fields fields) {
  constexpr size_t kMaxChannels = 0xFFFF;  // A `cdef` box numbers them in 16 bits.
  std::vector<ChannelSource> mapping(std::min(fields.rest().size() / 4, kMaxChannels));
  for (ChannelSource& source : mapping) {
    source.component = fields.next(2);
    const bool uses_palette = fields.next(1) != 0;
    const size_t column = fields.next(1);
    source.column = uses_palette ? std::optional(column) : std::nullopt;
  }
  return mapping;
}

std::vector<ChannelDefinition> read_definitions(Fields fields) {
  std::vector<ChannelDefinition> definitions(fields.next(2));
  for (ChannelDefinition& definition : definitions) {
    definition = {fields.next(2), fields.next(2), fields.next(2)};
  }
  return definitions;
}

void read_header_box(Bytes rest, Boxes& boxes) {
  while (const std::optional<Box> box = take_box(rest)) {
    if (!box->is_whole) {
      fail(ErrorKind::malformed, "a box does not fit the jp2h box that holds it");
    }
    if (box->type == "colr") {
      read_color({box->content, "colr box"}, boxes);
    } else if (box->type == "pclr") {
      boxes.palette = read_palette({box->content, "pclr box"});
    } else if (box->type == "cmap") {
      boxes.mapping = read_mapping({box->content, "cmap box"});
    } else if (box->type == "cdef") {
      boxes.definitions = read_definitions({box->content, "cdef box"});
    }
  }
}

void read_uuid(Bytes content, Metadata& metadata) {
  if (as_text(content).starts_with(kExifUuid)) {
    const Bytes exif = without_exif_identifier(content.subspan(kExifUuid.size()));
    metadata.exif = has_tiff_header(exif) ? exif : metadata.exif;
  } else if (as_text(content).starts_with(kXmpUuid)) {
    metadata.xmp = content.subspan(kXmpUuid.size());
  }
}

}  // namespace

Boxes read_boxes(Bytes file, const Limits& limits) {
  Boxes boxes;
  if (!as_text(file).starts_with(kSignatureBox)) {
    return boxes;
  }
  Bytes rest = file;
  while (const std::optional<Box> box = take_box(rest)) {
    // Only metadata counts after the first codestream, where the bytes may also be junk.
    const bool is_before_codestream = boxes.codestream_byte == 0;
    if (box->type == "jp2c" && is_before_codestream) {
      boxes.codestream_byte = box->content.data() - file.data();
    } else if (!box->is_whole) {
      break;
    } else if (box->type == "jp2h" && is_before_codestream) {
      read_header_box(box->content, boxes);
    } else if (box->type == "ftbl" && is_before_codestream) {
      fail(ErrorKind::unsupported, "the file is JPX with a codestream in fragments");
    } else if (box->type == "uuid") {
      read_uuid(box->content, boxes.metadata);
    }
  }
  if (boxes.codestream_byte == 0) {
    if (rest.size() >= kSignatureBox.size()) {
      fail(ErrorKind::malformed, "the box before byte ", file.size() - rest.size(),
           " has a wrong length");
    }
    fail(ErrorKind::truncated, "the file ends before its codestream");
  }
  const auto& [exif, icc, xmp] = boxes.metadata;
  check_metadata_bytes(exif.size() + icc.size() + xmp.size(), limits);
  return boxes;
}

}  // namespace pixrush::jpeg2000
