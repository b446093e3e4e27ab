#include "formats/jpeg/decode/libjpeg_source.hpp"

#include <algorithm>

#include "formats/jpeg/decode/geometry.hpp"

// jerror.h needs jpeglib.h first.
#include <jerror.h>

namespace pixrush::jpeg {
namespace {

void define_huffman(Bytes table, JHUFF_TBL*& slot, j_common_ptr cinfo) {
  if (!table.empty()) {
    slot = jpeg_alloc_huff_table(cinfo);
    *slot = {};
    std::ranges::copy(table.first(kMaxCodeBits), &slot->bits[1]);
    std::ranges::copy(table.subspan(kMaxCodeBits), &slot->huffval[0]);
  }
}

void define_quantizer(Bytes table, JQUANT_TBL*& slot, j_common_ptr cinfo) {
  if (!table.empty()) {
    slot = jpeg_alloc_quant_table(cinfo);
    const std::array divisors = divisors_of(table);
    for (int i = 0; i < kBlockSamples; ++i) {
      slot->quantval[natural_index(i)] = divisors.at(i);
    }
  }
}

// libjpeg keeps tables from one stream to the next, so the image's definitions replace these.
void define_tables(const Tables& tables, j_decompress_ptr cinfo) {
  auto* const common = reinterpret_cast<j_common_ptr>(cinfo);
  for (int slot = 0; slot < Tables::kSlots; ++slot) {
    const Tables::Slot defined = tables.defined_in(slot);
    define_huffman(defined.dc, cinfo->dc_huff_tbl_ptrs[slot], common);
    define_huffman(defined.ac, cinfo->ac_huff_tbl_ptrs[slot], common);
    define_quantizer(defined.quantizer, cinfo->quant_tbl_ptrs[slot], common);
  }
}

}  // namespace

LibjpegSource::LibjpegSource(Bytes file, const Header& header, Resync resync,
                             j_decompress_ptr cinfo)
    : jpeg_source_mgr{.next_input_byte = nullptr,
                      .bytes_in_buffer = 0,
                      .init_source = [](j_decompress_ptr /*cinfo*/) {},
                      .fill_input_buffer = fill,
                      .skip_input_data = skip,
                      .resync_to_restart = resync,
                      .term_source = [](j_decompress_ptr /*cinfo*/) {}},
      height_{static_cast<u8>(header.stored.height >> 8), static_cast<u8>(header.stored.height)} {
  const Bytes stream = file.first(std::min(header.end_byte, file.size()));
  if (const std::optional<size_t> at = header.provisional_height_byte) {
    buffers_ = {stream.first(*at).subspan(header.first_byte), height_,
                stream.subspan(*at + height_.size())};
  } else {
    buffers_[0] = stream.subspan(header.first_byte);
  }
  if (header.inherited_tables) {
    define_tables(*header.inherited_tables, cinfo);
  }
  cinfo->src = this;
}

// Supplies EOI markers past the end, as libjpeg's sources do.
boolean LibjpegSource::fill(j_decompress_ptr cinfo) {
  static constexpr std::array<u8, 2> kEndMarker = {0xFF, marker::kEoi};
  auto& self = *static_cast<LibjpegSource*>(cinfo->src);
  Bytes buffer;
  while (buffer.empty() && self.next_buffer_ < self.buffers_.size()) {
    buffer = self.buffers_.at(self.next_buffer_++);
  }
  if (buffer.empty()) {
    WARNMS(cinfo, JWRN_JPEG_EOF);
    buffer = kEndMarker;
  }
  self.next_input_byte = buffer.data();
  self.bytes_in_buffer = buffer.size();
  return TRUE;
}

void LibjpegSource::skip(j_decompress_ptr cinfo, long count) {
  jpeg_source_mgr& source = *cinfo->src;
  size_t left = std::max(count, 0L);
  for (; left > source.bytes_in_buffer; fill(cinfo)) {
    left -= source.bytes_in_buffer;
  }
  source.next_input_byte += left;
  source.bytes_in_buffer -= left;
}

}  // namespace pixrush::jpeg
