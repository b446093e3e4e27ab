#include "formats/jpegls/headers.hpp"

#include "core/exif.hpp"
#include "core/limits.hpp"
#include "formats/jpegls/segments.hpp"

namespace pixrush::jpegls {
namespace {

void read_spiff_segment(Bytes file, Bytes payload, Headers& headers) {
  constexpr std::string_view kLabel{"SPIFF\0", 6};
  constexpr std::string_view kLastEntry{"\0\0\0\1\xFF\xD8", 6};
  constexpr size_t kColorSpaceByte = 18;
  if (as_text(payload).starts_with(kLabel) && payload.size() > kColorSpaceByte) {
    headers.spiff_color_space = payload[kColorSpaceByte];
  } else if (as_text(payload) == kLastEntry) {
    headers.first_byte = payload.last(kStartMarker.size()).data() - file.data();
  }
}

void read_application_segment(const Segment& segment, Headers& headers) {
  constexpr std::string_view kXmpLabel{"http://ns.adobe.com/xap/1.0/\0", 29};
  constexpr std::string_view kIccLabel{"ICC_PROFILE\0", 12};
  const int application = segment.code - marker::kApp0;
  const std::string_view text = as_text(segment.payload);
  if (application == 1 && text.starts_with(kExifIdentifier) && headers.exif.empty()) {
    headers.exif = without_exif_identifier(segment.payload);
  } else if (application == 1 && text.starts_with(kXmpLabel)) {
    headers.xmp = text.substr(kXmpLabel.size());
  } else if (application == 2 && text.starts_with(kIccLabel) &&
             text.size() >= kIccLabel.size() + 2) {
    const Bytes chunk = segment.payload.subspan(kIccLabel.size());
    headers.icc_chunks[chunk[0]] = chunk.subspan(2);
    headers.icc_chunk_count = chunk[1];
  }
}

// These refusals name the feature, which those of CharLS do not.
void check_features(const Segment& segment) {
  const Bytes payload = segment.payload;
  constexpr size_t kFirstSamplingByte = 7;
  for (size_t at = kFirstSamplingByte; segment.code == marker::kSof55 && at < payload.size();
       at += 3) {
    if (payload[at] != 0x11) {
      fail(ErrorKind::unsupported, "the file is JPEG-LS with subsampled components");
    }
  }
  constexpr u8 kMappingTable = 2;
  if (segment.code == marker::kLse && !payload.empty() && payload[0] == kMappingTable) {
    fail(ErrorKind::unsupported, "the file is JPEG-LS with a mapping table");
  }
}

// In coded data, the byte after a 0xFF has its top bit clear.
Bytes after_coded_data(Bytes data) {
  const std::string_view text = as_text(data);
  for (size_t at = text.find('\xFF'); at < text.size() - 1; at = text.find('\xFF', at + 1)) {
    const int code = data[at + 1];
    if (code >= 0x80 && code != 0xFF && (code < marker::kRst0 || code > marker::kRst7)) {
      return data.subspan(at);
    }
  }
  return {};
}

}  // namespace

std::vector<u8> Headers::icc() const {
  std::vector<u8> profile;
  if (icc_chunks.size() == icc_chunk_count) {
    for (const auto& [number, chunk] : icc_chunks) {
      profile.insert(profile.end(), chunk.begin(), chunk.end());
    }
  }
  return profile;
}

Headers read_headers(Bytes file, const Limits& limits) {
  Headers headers;
  size_t metadata_bytes = 0;
  Bytes rest = file.subspan(std::min(kStartMarker.size(), file.size()));
  for (auto segment = take_segment(rest); segment && !rest.empty(); segment = take_segment(rest)) {
    if (segment->code == marker::kSos) {
      return headers;
    }
    if (segment->code >= marker::kApp0 && segment->code <= marker::kApp15) {
      metadata_bytes += segment->payload.size();
      check_metadata_bytes(metadata_bytes, limits);
      read_application_segment(*segment, headers);
    }
    if (segment->code == marker::kApp0 + 8) {
      read_spiff_segment(file, segment->payload, headers);
    }
    check_features(*segment);
  }
  if (rest.size() < 2) {
    fail(ErrorKind::truncated, "the file ends before its first scan");
  }
  fail(ErrorKind::malformed, "there is no marker at byte ", file.size() - rest.size());
}

bool check_scans(Bytes file) {
  std::optional<std::pair<u8, u8>> first_scan;  // The number of components, and their interleaving.
  Bytes rest = file.subspan(std::min(kStartMarker.size(), file.size()));
  while (const std::optional<Segment> segment = take_segment(rest)) {
    if (segment->code == marker::kEoi) {
      return true;
    }
    if (const Bytes header = segment->payload;
        segment->code == marker::kSos && header.size() >= 2 && !rest.empty()) {
      const std::pair scan(header.front(), header[header.size() - 2]);
      if (first_scan.value_or(scan) != scan) {
        fail(ErrorKind::unsupported, "the file is JPEG-LS whose scans are interleaved differently");
      }
      first_scan = scan;
      rest = after_coded_data(rest);
    }
  }
  return false;
}

}  // namespace pixrush::jpegls
