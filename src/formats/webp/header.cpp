#include "formats/webp/header.hpp"

#include <webp/demux.h>

#include <bit>
#include <cstring>
#include <memory>

#include "core/limits.hpp"
#include "core/snapshot.hpp"

namespace pixrush::webp {
namespace {

// A chunk starts with its name and the little-endian size of the rest. The file is one chunk.
constexpr size_t kChunkHeaderBytes = 8;
constexpr size_t kChunkSizeAt = 4;

using Demuxer = std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)>;

// Returns null if the chunks are malformed, or end too soon to tell.
Demuxer demux(Bytes file) {
  const WebPData data{file.data(), file.size()};
  return {WebPDemuxPartial(&data, nullptr), WebPDemuxDelete};
}

Bytes chunk_named(const Demuxer& demuxer, const char* name) {
  WebPChunkIterator found{};
  WebPDemuxGetChunk(demuxer.get(), name, 1, &found);
  const Bytes payload(found.chunk.bytes, found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return payload;
}

u64 declared_bytes(Bytes file) {
  return kChunkHeaderBytes + std::bit_cast<u32>(snapshot<4>(file.subspan(kChunkSizeAt)));
}

}  // namespace

Header parse(Bytes file, const Limits& limits) {
  const bool is_cut = file.size() < declared_bytes(file);
  const Demuxer demuxer = demux(file);
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(file.data(), file.size(), &features) != VP8_STATUS_OK ||
      (!demuxer && !is_cut)) {
    if (is_cut) {
      fail(ErrorKind::truncated, "the file ends inside its headers");
    }
    fail(ErrorKind::malformed, "the chunks or the image's header are invalid");
  }
  constexpr int kLossyFormat = 1;
  Header header{.width = features.width,
                .height = features.height,
                .has_alpha = features.has_alpha != 0,
                .is_lossy = features.format == kLossyFormat,
                .is_animated = features.has_animation != 0,
                .is_cut = is_cut,
                .metadata = {}};
  if (demuxer) {
    header.frames = std::max<int>(1, WebPDemuxGetI(demuxer.get(), WEBP_FF_FRAME_COUNT));
    const Bytes exif = without_exif_identifier(chunk_named(demuxer, "EXIF"));
    header.metadata = {has_tiff_header(exif) ? exif : Bytes(), chunk_named(demuxer, "ICCP"),
                       chunk_named(demuxer, "XMP ")};
  }
  const Metadata& metadata = header.metadata;
  check_metadata_bytes(metadata.exif.size() + metadata.icc.size() + metadata.xmp.size(), limits);
  return header;
}

std::vector<u8> whole_frames_of(Bytes file) {
  const Demuxer demuxer = demux(file);
  size_t end = 0;
  WebPIterator frame{};
  for (int is_found = WebPDemuxGetFrame(demuxer.get(), 1, &frame);
       is_found != 0 && frame.complete != 0; is_found = WebPDemuxNextFrame(&frame)) {
    end = frame.fragment.bytes + frame.fragment.size - file.data();
  }
  WebPDemuxReleaseIterator(&frame);
  std::vector<u8> whole(file.begin(), file.begin() + end);
  if (!whole.empty()) {
    const u32 size = end - kChunkHeaderBytes;
    std::memcpy(&whole[kChunkSizeAt], &size, sizeof size);
  }
  return whole;
}

}  // namespace pixrush::webp
