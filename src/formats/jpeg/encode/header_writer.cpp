// Writes the segments before the scan of a baseline or lossless file, as libjpeg-turbo does.
#include <algorithm>
#include <array>

#include "formats/jpeg/encode/settings.hpp"
#include "formats/jpeg/metadata_segments.hpp"
#include "formats/jpeg/parse/tables.hpp"

namespace pixrush::jpeg {
namespace {

using namespace std::string_view_literals;

size_t component_id(int component, ColorSpace space) {
  switch (space) {
    case ColorSpace::rgb:
      return "RGB"sv[component];
    case ColorSpace::cmyk:
      return "CMYK"sv[component];
    case ColorSpace::unknown:
      return component;
    default:
      return component + 1;
  }
}

void append(std::vector<u8>& out, Bytes bytes) {
  out.insert(out.end(), bytes.begin(), bytes.end());
}

void append(std::vector<u8>& out, std::initializer_list<size_t> bytes) {
  out.insert(out.end(), bytes.begin(), bytes.end());
}

void begin_segment(std::vector<u8>& out, int code, size_t payload_bytes) {
  append(out, {0xFF, static_cast<size_t>(code), (payload_bytes + 2) >> 8, payload_bytes + 2});
}

void write_color_markers(std::vector<u8>& out, const Settings& settings, ColorSpace space) {
  // JFIF has version 1.01, square pixels and no thumbnail. Adobe has version 100 and no transform.
  constexpr std::string_view kJfif = "JFIF\0\1\1\0\0\1\0\1\0\0"sv;
  constexpr std::string_view kAdobe = "Adobe\0\x64\0\0\0\0\0"sv;
  if (space != ColorSpace::unknown) {
    const bool is_jfif = space == ColorSpace::gray || space == ColorSpace::ycbcr;
    const std::string_view kind = is_jfif ? kJfif : kAdobe;
    begin_segment(out, marker::kApp0 + (is_jfif ? 0 : 14), kind.size());
    append(out, as_bytes(kind));
  }
  // Lossless RGB often has a JFIF segment too, so only Adobe's transform 1 tells YCbCr from it.
  if (space == ColorSpace::ycbcr && settings.is_lossless()) {
    begin_segment(out, marker::kApp0 + 14, kAdobe.size());
    append(out, as_bytes(kAdobe.substr(0, kAdobe.size() - 1)));
    append(out, {1});
  }
}

void write_quantizers(std::vector<u8>& out, const Settings& settings, int components) {
  const size_t last_slot = settings.quantizer_slot(components - 1, components);
  for (size_t slot = 0; slot <= last_slot; ++slot) {
    std::array<u8, kBlockSamples> zigzag{};
    std::ranges::transform(kNaturalOrder, zigzag.begin(),
                           [&table = settings.quantizers[slot]](u8 at) { return table[at]; });
    begin_segment(out, marker::kDqt, 1 + kBlockSamples);
    append(out, {slot});
    append(out, zigzag);
  }
}

void write_frame(std::vector<u8>& out, const Settings& settings, const SourceImage& source) {
  const size_t width = source.width;
  const size_t height = source.height;
  const size_t components = source.components;
  const size_t precision = settings.precision(source);
  begin_segment(out, marker::kSof0 + (settings.is_lossless() ? 3 : 0), 6 + 3 * components);
  append(out, {precision, height >> 8, height, width >> 8, width, components});
  for (int c = 0; c < source.components; ++c) {
    const Sampling sampling = settings.sampling(source, c);
    const size_t slot = settings.quantizer_slot(c, source.components);
    append(out, {component_id(c, settings.space(source)),
                 static_cast<size_t>(sampling.across << 4 | sampling.down), slot});
  }
}

void write_standard_tables(std::vector<u8>& out, int components) {
  static const std::array tables = {Tables().dc(0), Tables().ac(0), Tables().dc(1), Tables().ac(1)};
  for (size_t i = 0; i < (components == 3 ? 4 : 2); ++i) {
    begin_segment(out, marker::kDht, 1 + tables.at(i).size());
    append(out, {i % 2 << 4 | i / 2});
    append(out, tables.at(i));
  }
}

void write_scan(std::vector<u8>& out, const Settings& settings, const SourceImage& source) {
  const int components = source.components;
  const ColorSpace space = settings.space(source);
  if (const size_t interval = settings.restart_interval; interval > 0) {
    begin_segment(out, marker::kDri, 2);
    append(out, {interval >> 8, interval});
  }
  begin_segment(out, marker::kSos, 4 + 2 * components);
  append(out, {static_cast<size_t>(components)});
  for (int c = 0; c < components; ++c) {
    append(out, {component_id(c, space), c > 0 && settings.has_chroma_tables(source) ? 0x11U : 0U});
  }
  if (settings.is_lossless()) {
    append(out, {static_cast<size_t>(settings.predictor), 0, 0});
  } else {
    append(out, {0, kBlockSamples - 1, 0});
  }
}

}  // namespace

size_t write_header(const SourceImage& source, const Settings& settings, const Metadata& metadata,
                    std::vector<u8>& out) {
  const size_t start = out.size();
  append(out, {0xFF, marker::kSoi});
  write_color_markers(out, settings, settings.space(source));
  for_each_segment(metadata, [&](int code, std::string_view label, Bytes content) {
    begin_segment(out, code, label.size() + content.size());
    append(out, as_bytes(label));
    append(out, content);
  });
  if (!settings.is_lossless()) {
    write_quantizers(out, settings, source.components);
  }
  write_frame(out, settings, source);
  const size_t tables_offset = out.size() - start;
  if (!settings.optimize) {
    write_standard_tables(out, source.components);
  }
  write_scan(out, settings, source);
  return tables_offset;
}

}  // namespace pixrush::jpeg
