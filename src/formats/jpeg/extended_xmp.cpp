// Splits and joins XMP that does not fit one segment.
#include <md5.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "core/fail.hpp"
#include "core/xmp.hpp"
#include "formats/jpeg/metadata_segments.hpp"

namespace pixrush::jpeg {
namespace {

// An extension segment starts with the GUID, the extension's full length and the portion's offset.
constexpr size_t kGuidBytes = 32;
constexpr size_t kPortionOffset = kGuidBytes + 2 * sizeof(u32);
constexpr size_t kPortionBytes = 65400;
constexpr std::string_view kGuidProperty = "HasExtendedXMP";

// The GUID is the extension's MD5 digest, in capitals.
std::string guid_of(std::string_view extension) {
  std::array<char, MD5_DIGEST_STRING_LENGTH> digits{};
  std::string guid = MD5Data(as_bytes(extension).data(), extension.size(), digits.data());
  std::ranges::transform(guid, guid.begin(), [](unsigned char c) { return std::toupper(c); });
  return guid;
}

// Removes the property that names the extension, and returns its value.
std::string take_guid(XmpDocument& packet) {
  std::string guid;
  for (XmpProperty& property : packet.properties()) {
    if (property.local_name() == kGuidProperty) {
      guid = property.value();
      property.remove();
    }
  }
  return guid;
}

std::string packet_with_guid(const std::string& guid) {
  return concat(R"(<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">)",
                R"(<rdf:Description rdf:about="" xmlns:xmpNote="http://ns.adobe.com/xmp/note/")",
                " xmpNote:", kGuidProperty, "=\"", guid, "\"/></rdf:RDF>");
}

// Both documents start as copies of one packet, and each property stays in one of them. The
// smallest properties stay in the standard packet, since many programs read only that packet.
void distribute_properties(XmpDocument& standard, XmpDocument& extension) {
  std::vector<XmpProperty> in_standard = standard.properties();
  std::vector<XmpProperty> in_extension = extension.properties();
  std::multimap<size_t, size_t, std::greater<>> by_size;
  for (size_t i = 0; i < in_standard.size(); ++i) {
    by_size.emplace(in_standard[i].serialized_bytes(), i);
  }
  size_t bytes = standard.serialize().size() + packet_with_guid(guid_of("")).size();
  for (const auto& [size, i] : by_size) {
    const bool moves = bytes > kMaxStandardXmpBytes;
    (moves ? in_standard : in_extension)[i].remove();
    bytes -= moves ? size : 0;
  }
}

// Returns an empty string unless the portions cover the whole length.
std::string assemble_extension(std::string_view guid, std::span<const Bytes> segments) {
  std::map<size_t, std::string_view> portions;
  size_t length = 0;
  for (const Bytes segment : segments) {
    if (segment.size() >= kPortionOffset && as_text(segment.first(kGuidBytes)) == guid) {
      length = big_endian_32(segment, kGuidBytes);
      portions.emplace(big_endian_32(segment, kGuidBytes + sizeof(u32)),
                       as_text(segment.subspan(kPortionOffset)));
    }
  }
  std::string extension;
  for (const auto& [offset, portion] : portions) {
    if (offset != extension.size()) {
      return {};
    }
    extension += portion;
  }
  return extension.size() == length ? extension : "";
}

}  // namespace

XmpSegments split_xmp(std::string_view packet) {
  if (packet.size() <= kMaxStandardXmpBytes) {
    return {std::string(packet), {}};
  }
  const auto too_large = [&] {
    return Error(ErrorKind::too_large,
                 concat("the XMP has ", packet.size(), " bytes, and a JPEG holds more than ",
                        kMaxStandardXmpBytes, " only if they are well-formed RDF"));
  };
  std::optional<XmpDocument> standard = XmpDocument::parse(packet);
  std::optional<XmpDocument> extension = XmpDocument::parse(packet);
  if (!standard || !extension) {
    throw too_large();
  }
  if (std::string unpadded = standard->serialize(); unpadded.size() <= kMaxStandardXmpBytes) {
    return {std::move(unpadded), {}};
  }
  take_guid(*standard);
  take_guid(*extension);
  distribute_properties(*standard, *extension);
  extension->remove_wrapper();
  const std::string text = extension->serialize();
  const std::string guid = guid_of(text);
  const std::optional<XmpDocument> note = XmpDocument::parse(packet_with_guid(guid));
  if (!note || !standard->add_properties_of(*note)) {
    throw too_large();
  }
  XmpSegments segments{standard->serialize(), {}};
  if (segments.standard.size() > kMaxStandardXmpBytes) {
    throw too_large();
  }
  for (size_t offset = 0; offset < text.size(); offset += kPortionBytes) {
    segments.extension.push_back(concat(guid, as_text(big_endian_bytes(text.size())),
                                        as_text(big_endian_bytes(offset)),
                                        std::string_view(text).substr(offset, kPortionBytes)));
  }
  return segments;
}

std::string join_xmp(std::string_view standard, std::span<const Bytes> extension_segments) {
  std::string unchanged(standard);
  std::optional<XmpDocument> joined =
      extension_segments.empty() ? std::nullopt : XmpDocument::parse(unchanged);
  if (!joined) {
    return unchanged;
  }
  const std::optional<XmpDocument> extension =
      XmpDocument::parse(assemble_extension(take_guid(*joined), extension_segments));
  return extension && joined->add_properties_of(*extension) ? joined->serialize() : unchanged;
}

}  // namespace pixrush::jpeg
