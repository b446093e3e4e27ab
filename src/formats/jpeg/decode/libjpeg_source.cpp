#include "formats/jpeg/decode/libjpeg_source.hpp"

#include <algorithm>

#include "formats/jpeg/decode/geometry.hpp"

// This one needs jpeglib.h first.
#include <jerror.h>

namespace pixrush::jpeg {
namespace {

void define_huffman(Bytes table, JHUFF_TBL*& slot, j_common_ptr library) {
  if (!table.empty()) {
    slot = jpeg_alloc_huff_table(library);
    *slot = {};
    std::ranges::copy(table.first(kMaxCodeBits), &slot->bits[1]);
    std::ranges::copy(table.subspan(kMaxCodeBits), &slot->huffval[0]);
  }
}

void define_quantizer(Bytes table, JQUANT_TBL*& slot, j_common_ptr library) {
  if (!table.empty()) {
    slot = jpeg_alloc_quant_table(library);
    const std::array divisors = divisors_of(table);
    for (int i = 0; i < kBlockSamples; ++i) {
      slot->quantval[natural_index(i)] = divisors.at(i);
    }
  }
}

// The library keeps tables from one stream to the next, so the picture's own replace these.
void define_tables(const Tables& tables, j_decompress_ptr library) {
  auto* const common = reinterpret_cast<j_common_ptr>(library);
  for (int slot = 0; slot < Tables::kSlots; ++slot) {
    const Tables::Slot defined = tables.defined_in(slot);
    define_huffman(defined.dc, library->dc_huff_tbl_ptrs[slot], common);
    define_huffman(defined.ac, library->ac_huff_tbl_ptrs[slot], common);
    define_quantizer(defined.quantizer, library->quant_tbl_ptrs[slot], common);
  }
}

}  // namespace

LibjpegSource::LibjpegSource(Bytes file, const Header& header, Resync resync,
                             j_decompress_ptr library)
    : jpeg_source_mgr{.next_input_byte = nullptr,
                      .bytes_in_buffer = 0,
                      .init_source = [](j_decompress_ptr /*library*/) {},
                      .fill_input_buffer = fill,
                      .skip_input_data = skip,
                      .resync_to_restart = resync,
                      .term_source = [](j_decompress_ptr /*library*/) {}},
      height_{static_cast<u8>(header.stored.height >> 8), static_cast<u8>(header.stored.height)} {
  const Bytes stream = file.first(std::min(header.end_byte, file.size()));
  if (const std::optional<size_t> at = header.provisional_height_byte) {
    pieces_ = {stream.first(*at).subspan(header.first_byte), height_,
               stream.subspan(*at + height_.size())};
  } else {
    pieces_[0] = stream.subspan(header.first_byte);
  }
  if (header.inherited_tables) {
    define_tables(*header.inherited_tables, library);
  }
  library->src = this;
}

// Past the end it gives end markers, as the library's own sources do.
boolean LibjpegSource::fill(j_decompress_ptr library) {
  static constexpr std::array<u8, 2> kEndMarker = {0xFF, marker::kEoi};
  auto& self = *static_cast<LibjpegSource*>(library->src);
  Bytes piece;
  while (piece.empty() && self.next_piece_ < self.pieces_.size()) {
    piece = self.pieces_.at(self.next_piece_++);
  }
  if (piece.empty()) {
    WARNMS(library, JWRN_JPEG_EOF);
    piece = kEndMarker;
  }
  self.next_input_byte = piece.data();
  self.bytes_in_buffer = piece.size();
  return TRUE;
}

void LibjpegSource::skip(j_decompress_ptr library, long count) {
  jpeg_source_mgr& source = *library->src;
  size_t left = std::max(count, 0L);
  for (; left > source.bytes_in_buffer; fill(library)) {
    left -= source.bytes_in_buffer;
  }
  source.next_input_byte += left;
  source.bytes_in_buffer -= left;
}

}  // namespace pixrush::jpeg
