#include "formats/jpeg/encode/header_writer.hpp"

#include <algorithm>
#include <array>

#include "formats/jpeg/metadata_segments.hpp"
#include "formats/jpeg/parse/tables.hpp"

namespace pixrush::jpeg::encoder {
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

}  // namespace

HeaderWriter::Location HeaderWriter::add(const SourceImage& source, const Metadata& metadata) {
  const size_t start = data_.size();
  write({0xFF, marker::kSoi});
  write_color_markers(settings_->space(source));
  write_metadata(metadata);
  if (!settings_->is_lossless()) {
    write_quantizers(source.components);
  }
  write_frame(source);
  const size_t tables_offset = data_.size() - start;
  if (!settings_->optimize) {
    write_standard_tables(source.components);
  }
  write_scan(source);
  return {start, data_.size() - start, tables_offset};
}

void HeaderWriter::write(std::initializer_list<size_t> bytes) {
  data_.insert(data_.end(), bytes.begin(), bytes.end());
}

void HeaderWriter::begin_segment(int code, size_t payload_bytes) {
  write({0xFF, static_cast<size_t>(code), (payload_bytes + 2) >> 8, payload_bytes + 2});
}

void HeaderWriter::write_color_markers(ColorSpace space) {
  // JFIF has version 1.01, square pixels and no thumbnail. Adobe has version 100 and no transform.
  constexpr std::string_view kJfif = "JFIF\0\1\1\0\0\1\0\1\0\0"sv;
  constexpr std::string_view kAdobe = "Adobe\0\x64\0\0\0\0\0"sv;
  if (space != ColorSpace::unknown) {
    const bool is_jfif = space == ColorSpace::gray || space == ColorSpace::ycbcr;
    const std::string_view kind = is_jfif ? kJfif : kAdobe;
    begin_segment(marker::kApp0 + (is_jfif ? 0 : 14), kind.size());
    write(as_bytes(kind));
  }
  // Lossless RGB often has a JFIF segment too, so only Adobe's transform 1 tells YCbCr from it.
  if (space == ColorSpace::ycbcr && settings_->is_lossless()) {
    begin_segment(marker::kApp0 + 14, kAdobe.size());
    write(as_bytes(kAdobe.substr(0, kAdobe.size() - 1)));
    write({1});
  }
}

void HeaderWriter::write_metadata(const Metadata& metadata) {
  for_each_segment(metadata, [this](int code, std::string_view label, Bytes content) {
    begin_segment(code, label.size() + content.size());
    write(as_bytes(label));
    write(content);
  });
}

void HeaderWriter::write_quantizers(int components) {
  const size_t last_slot = settings_->quantizer_slot(components - 1, components);
  for (size_t slot = 0; slot <= last_slot; ++slot) {
    std::array<u8, kBlockSamples> zigzag{};
    std::ranges::transform(kNaturalOrder, zigzag.begin(),
                           [&table = settings_->quantizers[slot]](u8 at) { return table[at]; });
    begin_segment(marker::kDqt, 1 + kBlockSamples);
    write({slot});
    write(zigzag);
  }
}

void HeaderWriter::write_frame(const SourceImage& source) {
  const size_t width = source.width;
  const size_t height = source.height;
  const size_t components = source.components;
  const size_t precision = settings_->precision(source);
  begin_segment(marker::kSof0 + (settings_->is_lossless() ? 3 : 0), 6 + 3 * components);
  write({precision, height >> 8, height, width >> 8, width, components});
  for (int c = 0; c < source.components; ++c) {
    const Sampling sampling = settings_->sampling(source, c);
    const size_t slot = settings_->quantizer_slot(c, source.components);
    write({component_id(c, settings_->space(source)),
           static_cast<size_t>(sampling.across << 4 | sampling.down), slot});
  }
}

void HeaderWriter::write_standard_tables(int components) {
  static const std::array tables = {Tables().dc(0), Tables().ac(0), Tables().dc(1), Tables().ac(1)};
  for (size_t i = 0; i < (components == 3 ? 4 : 2); ++i) {
    begin_segment(marker::kDht, 1 + tables.at(i).size());
    write({i % 2 << 4 | i / 2});
    write(tables.at(i));
  }
}

void HeaderWriter::write_scan(const SourceImage& source) {
  const int components = source.components;
  const ColorSpace space = settings_->space(source);
  if (const size_t interval = settings_->restart_interval; interval > 0) {
    begin_segment(marker::kDri, 2);
    write({interval >> 8, interval});
  }
  begin_segment(marker::kSos, 4 + 2 * components);
  write({static_cast<size_t>(components)});
  for (int c = 0; c < components; ++c) {
    write({component_id(c, space), c > 0 && settings_->has_chroma_tables(source) ? 0x11U : 0U});
  }
  if (settings_->is_lossless()) {
    write({static_cast<size_t>(settings_->predictor), 0, 0});
  } else {
    write({0, kBlockSamples - 1, 0});
  }
}

}  // namespace pixrush::jpeg::encoder
