#include "cli/metadata/photoshop.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "cli/metadata/embedded_pictures.hpp"
#include "cli/metadata/private_data.hpp"
#include "core/fail.hpp"

namespace pixrush::cli::photoshop {
namespace {

constexpr u32 kIptcResource = 0x0404;
// The identifiers of the thumbnails of Photoshop 4 and 5, two copies of EXIF, and a copy of XMP.
constexpr std::array<u32, 5> kPictureResources = {0x0409, 0x040C, 0x0422, 0x0423, 0x0424};
constexpr char kIptcTagMarker = 0x1C;

// A resource is a signature, an identifier, a Pascal string, a size and the data. The string and
// the data are each padded to an even length.
constexpr size_t kIdentifierOffset = 4;
constexpr size_t kNameOffset = 6;

struct Resource {
  u32 identifier = 0;
  std::string_view header;  // The bytes before the size field.
  std::string_view data;
};

// Consumes the first resource, or returns nothing if it is truncated.
std::optional<Resource> take_resource(std::string_view& resources) {
  const Bytes bytes = as_bytes(resources);
  if (bytes.size() <= kNameOffset) {
    return std::nullopt;
  }
  const size_t size_offset = kNameOffset + round_up(size_t{1} + bytes[kNameOffset], 2);
  const size_t data_offset = size_offset + sizeof(u32);
  if (data_offset > bytes.size() ||
      big_endian_32(bytes, size_offset) > bytes.size() - data_offset) {
    return std::nullopt;
  }
  const Resource resource{big_endian_16(bytes, kIdentifierOffset), resources.substr(0, size_offset),
                          resources.substr(data_offset, big_endian_32(bytes, size_offset))};
  resources.remove_prefix(
      std::min(data_offset + round_up(resource.data.size(), 2), resources.size()));
  return resource;
}

bool is_thumbnail_or_copy(u32 identifier) {
  return std::ranges::count(kPictureResources, identifier) > 0;
}

std::string resource_of(std::string_view header, std::string_view data) {
  return concat(header, as_text(big_endian_bytes(data.size())), data,
                std::string(data.size() % 2, '\0'));
}

// A dataset is the tag marker, a record, a number, a length and the data (IPTC IIM 4.2, 1.5).
std::string iptc_without_pictures(std::string_view iptc, bool keeps_private) {
  constexpr size_t kHeaderBytes = 5;
  constexpr u32 kExtendedLength = 0x8000;
  constexpr std::array<u32, 3> kPreviewDatasets = {0x02C8, 0x02C9, 0x02CA};  // 2:200 to 2:202
  constexpr u32 kFirstObjectDataset = 0x0700;
  std::string kept;
  while (iptc.size() >= kHeaderBytes && iptc[0] == kIptcTagMarker) {
    const u32 dataset = big_endian_16(as_bytes(iptc), 1);
    size_t bytes = big_endian_16(as_bytes(iptc), 3);
    if (bytes >= kExtendedLength) {  // The low 15 bits give the size of the real length.
      const std::string_view length = iptc.substr(kHeaderBytes, bytes - kExtendedLength);
      bytes = 0;
      for (const u8 byte : as_bytes(length)) {
        bytes = std::min(bytes << 8 | byte, iptc.size());
      }
      bytes += length.size();
    }
    const std::string_view whole = iptc.substr(0, kHeaderBytes + bytes);
    if (std::ranges::count(kPreviewDatasets, dataset) == 0 && dataset < kFirstObjectDataset &&
        !may_hold_picture(whole) && (keeps_private || !is_geotag(whole.substr(kHeaderBytes)))) {
      kept += whole;
    }
    iptc.remove_prefix(whole.size());
  }
  return kept;
}

}  // namespace

std::string as_resources(std::string_view resources_or_iptc) {
  constexpr std::string_view kIptcHeader{"8BIM\x04\x04\0\0", 8};
  return resources_or_iptc.starts_with(kIptcTagMarker) ? resource_of(kIptcHeader, resources_or_iptc)
                                                       : std::string(resources_or_iptc);
}

std::string without_thumbnails_and_copies(std::string_view resources) {
  std::string kept;
  while (const std::optional<Resource> resource = take_resource(resources)) {
    if (!is_thumbnail_or_copy(resource->identifier)) {
      kept += resource_of(resource->header, resource->data);
    }
  }
  return kept.append(resources);
}

std::string without_pictures(std::string_view resources, bool keeps_private) {
  std::string kept;
  while (const std::optional<Resource> resource = take_resource(resources)) {
    const auto [identifier, header, data] = *resource;
    if (identifier == kIptcResource) {
      kept += resource_of(header, iptc_without_pictures(data, keeps_private));
    } else if (identifier != 0 && !is_thumbnail_or_copy(identifier) && !may_hold_picture(data)) {
      kept += resource_of(header, data);
    }
  }
  return kept;
}

}  // namespace pixrush::cli::photoshop
