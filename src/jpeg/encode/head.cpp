#include "jpeg/encode/head.hpp"

#include <algorithm>
#include <array>

#include "jpeg/parse/tables.hpp"

namespace pixrush::jpeg::encoder {
namespace {

using namespace std::string_view_literals;

constexpr std::array<u8, kBlockSamples> kNaturalOrder = [] {
  std::array<u8, kBlockSamples> order{};
  for (int zigzag = 0; zigzag < kBlockSamples; ++zigzag) {
    order.at(zigzag) = natural_index(zigzag);
  }
  return order;
}();

size_t component_id(int component, int components) {
  return components == 4 ? "CMYK"sv[component] : component + 1;
}

}  // namespace

HeadWriter::Place HeadWriter::add(const ImageView& view, const Metadata& metadata) {
  const size_t start = text_.size();
  write({0xFF, marker::kSoi});
  write_metadata(view.channels, metadata);
  write_quantizers(view.channels);
  write_frame(view);
  const size_t tables_at = text_.size() - start;
  if (!settings_->optimize) {
    write_standard_tables(view.channels);
  }
  write_scan(view.channels);
  return {start, text_.size() - start, tables_at};
}

void HeadWriter::write(std::initializer_list<size_t> bytes) {
  text_.insert(text_.end(), bytes.begin(), bytes.end());
}

void HeadWriter::begin_segment(int code, size_t payload_bytes) {
  write({0xFF, static_cast<size_t>(code), (payload_bytes + 2) >> 8, payload_bytes + 2});
}

void HeadWriter::write_metadata(int components, const Metadata& metadata) {
  // Version 1.01, square pixels and no thumbnail; version 100 and no colour transform.
  constexpr std::string_view kJfif = "JFIF\0\1\1\0\0\1\0\1\0\0"sv;
  constexpr std::string_view kAdobe = "Adobe\0\x64\0\0\0\0\0"sv;
  constexpr std::string_view kIccLabel = "ICC_PROFILE\0"sv;
  const std::string_view kind = components == 4 ? kAdobe : kJfif;
  begin_segment(marker::kApp0 + (components == 4 ? 14 : 0), kind.size());
  write(as_bytes(kind));
  if (!metadata.exif.empty()) {
    begin_segment(marker::kApp0 + 1, kExifLabel.size() + metadata.exif.size());
    write(as_bytes(kExifLabel));
    write(metadata.exif);
  }
  const size_t chunks = divide_up(metadata.icc.size(), kIccChunkBytes);
  for (size_t i = 0; i < chunks; ++i) {
    const Bytes rest = metadata.icc.subspan(i * kIccChunkBytes);
    const Bytes chunk = rest.first(std::min(rest.size(), kIccChunkBytes));
    begin_segment(marker::kApp0 + 2, kIccLabel.size() + 2 + chunk.size());
    write(as_bytes(kIccLabel));
    write({i + 1, chunks});
    write(chunk);
  }
}

void HeadWriter::write_quantizers(int components) {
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

void HeadWriter::write_frame(const ImageView& view) {
  const size_t width = view.width;
  const size_t height = view.height;
  const size_t components = view.channels;
  begin_segment(marker::kSof0, 6 + 3 * components);
  write({8, height >> 8, height, width >> 8, width, components});
  for (int c = 0; c < view.channels; ++c) {
    const Sampling sampling = c == 0 ? settings_->sampling(view.channels) : Sampling{};
    write({component_id(c, view.channels),
           static_cast<size_t>(sampling.across << 4 | sampling.down),
           static_cast<size_t>(settings_->quantizer_slot(c, view.channels))});
  }
}

void HeadWriter::write_standard_tables(int components) {
  static const std::array tables = {Tables().dc(0), Tables().ac(0), Tables().dc(1), Tables().ac(1)};
  for (size_t i = 0; i < (components == 3 ? 4 : 2); ++i) {
    begin_segment(marker::kDht, 1 + tables.at(i).size());
    write({i % 2 << 4 | i / 2});
    write(tables.at(i));
  }
}

void HeadWriter::write_scan(int components) {
  if (const size_t interval = settings_->restart_interval; interval > 0) {
    begin_segment(marker::kDri, 2);
    write({interval >> 8, interval});
  }
  begin_segment(marker::kSos, 4 + 2 * components);
  write({static_cast<size_t>(components)});
  for (int c = 0; c < components; ++c) {
    write({component_id(c, components), components == 3 && c > 0 ? 0x11U : 0x00U});
  }
  write({0, kBlockSamples - 1, 0});
}

}  // namespace pixrush::jpeg::encoder
