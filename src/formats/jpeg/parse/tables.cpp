#include "formats/jpeg/parse/tables.hpp"

#include <numeric>

#include "core/fail.hpp"
#include "core/snapshot.hpp"
#include "formats/jpeg/parse/segments.hpp"

namespace pixrush::jpeg {
namespace {

// The standard Huffman tables (T.81 K.3.3), which Motion JPEG frames omit.
constexpr std::array<u8, 28> kLumaDc = {0x00, 0x01, 0x05, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01, 0x00,
                                        0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x01, 0x02, 0x03,
                                        0x04, 0x05, 0x06, 0x07, 0x08, 0x09, 0x0A, 0x0B};
constexpr std::array<u8, 28> kChromaDc = {
    0x00, 0x03, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x00, 0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07, 0x08, 0x09, 0x0A, 0x0B};
constexpr std::array<u8, 178> kLumaAc = {
    0x00, 0x02, 0x01, 0x03, 0x03, 0x02, 0x04, 0x03, 0x05, 0x05, 0x04, 0x04, 0x00, 0x00, 0x01,
    0x7D, 0x01, 0x02, 0x03, 0x00, 0x04, 0x11, 0x05, 0x12, 0x21, 0x31, 0x41, 0x06, 0x13, 0x51,
    0x61, 0x07, 0x22, 0x71, 0x14, 0x32, 0x81, 0x91, 0xA1, 0x08, 0x23, 0x42, 0xB1, 0xC1, 0x15,
    0x52, 0xD1, 0xF0, 0x24, 0x33, 0x62, 0x72, 0x82, 0x09, 0x0A, 0x16, 0x17, 0x18, 0x19, 0x1A,
    0x25, 0x26, 0x27, 0x28, 0x29, 0x2A, 0x34, 0x35, 0x36, 0x37, 0x38, 0x39, 0x3A, 0x43, 0x44,
    0x45, 0x46, 0x47, 0x48, 0x49, 0x4A, 0x53, 0x54, 0x55, 0x56, 0x57, 0x58, 0x59, 0x5A, 0x63,
    0x64, 0x65, 0x66, 0x67, 0x68, 0x69, 0x6A, 0x73, 0x74, 0x75, 0x76, 0x77, 0x78, 0x79, 0x7A,
    0x83, 0x84, 0x85, 0x86, 0x87, 0x88, 0x89, 0x8A, 0x92, 0x93, 0x94, 0x95, 0x96, 0x97, 0x98,
    0x99, 0x9A, 0xA2, 0xA3, 0xA4, 0xA5, 0xA6, 0xA7, 0xA8, 0xA9, 0xAA, 0xB2, 0xB3, 0xB4, 0xB5,
    0xB6, 0xB7, 0xB8, 0xB9, 0xBA, 0xC2, 0xC3, 0xC4, 0xC5, 0xC6, 0xC7, 0xC8, 0xC9, 0xCA, 0xD2,
    0xD3, 0xD4, 0xD5, 0xD6, 0xD7, 0xD8, 0xD9, 0xDA, 0xE1, 0xE2, 0xE3, 0xE4, 0xE5, 0xE6, 0xE7,
    0xE8, 0xE9, 0xEA, 0xF1, 0xF2, 0xF3, 0xF4, 0xF5, 0xF6, 0xF7, 0xF8, 0xF9, 0xFA};
constexpr std::array<u8, 178> kChromaAc = {
    0x00, 0x02, 0x01, 0x02, 0x04, 0x04, 0x03, 0x04, 0x07, 0x05, 0x04, 0x04, 0x00, 0x01, 0x02,
    0x77, 0x00, 0x01, 0x02, 0x03, 0x11, 0x04, 0x05, 0x21, 0x31, 0x06, 0x12, 0x41, 0x51, 0x07,
    0x61, 0x71, 0x13, 0x22, 0x32, 0x81, 0x08, 0x14, 0x42, 0x91, 0xA1, 0xB1, 0xC1, 0x09, 0x23,
    0x33, 0x52, 0xF0, 0x15, 0x62, 0x72, 0xD1, 0x0A, 0x16, 0x24, 0x34, 0xE1, 0x25, 0xF1, 0x17,
    0x18, 0x19, 0x1A, 0x26, 0x27, 0x28, 0x29, 0x2A, 0x35, 0x36, 0x37, 0x38, 0x39, 0x3A, 0x43,
    0x44, 0x45, 0x46, 0x47, 0x48, 0x49, 0x4A, 0x53, 0x54, 0x55, 0x56, 0x57, 0x58, 0x59, 0x5A,
    0x63, 0x64, 0x65, 0x66, 0x67, 0x68, 0x69, 0x6A, 0x73, 0x74, 0x75, 0x76, 0x77, 0x78, 0x79,
    0x7A, 0x82, 0x83, 0x84, 0x85, 0x86, 0x87, 0x88, 0x89, 0x8A, 0x92, 0x93, 0x94, 0x95, 0x96,
    0x97, 0x98, 0x99, 0x9A, 0xA2, 0xA3, 0xA4, 0xA5, 0xA6, 0xA7, 0xA8, 0xA9, 0xAA, 0xB2, 0xB3,
    0xB4, 0xB5, 0xB6, 0xB7, 0xB8, 0xB9, 0xBA, 0xC2, 0xC3, 0xC4, 0xC5, 0xC6, 0xC7, 0xC8, 0xC9,
    0xCA, 0xD2, 0xD3, 0xD4, 0xD5, 0xD6, 0xD7, 0xD8, 0xD9, 0xDA, 0xE2, 0xE3, 0xE4, 0xE5, 0xE6,
    0xE7, 0xE8, 0xE9, 0xEA, 0xF2, 0xF3, 0xF4, 0xF5, 0xF6, 0xF7, 0xF8, 0xF9, 0xFA};

Bytes defined(const std::array<Bytes, Tables::kSlots>& tables, int slot, const char* what) {
  if (slot >= Tables::kSlots || tables.at(slot).empty()) {
    throw undefined_table(what, slot);
  }
  return tables.at(slot);
}

Bytes unless_standard(Bytes table) {
  const std::array standard = {kLumaDc.data(), kChromaDc.data(), kLumaAc.data(), kChromaAc.data()};
  return std::ranges::find(standard, table.data()) == standard.end() ? table : Bytes();
}

// The codes must not overflow their length, and no code may be all ones (T.81 C).
Bytes with_valid_codes(Bytes table) {
  u32 next_code = 0;
  for (int bits = 1; bits <= kMaxCodeBits; ++bits) {
    next_code = 2 * next_code + table[bits - 1];
    if (next_code >= 1U << bits) {
      fail(ErrorKind::malformed, "a Huffman table has too many codes of ", bits, " bits");
    }
  }
  return table;
}

Bytes dc_table(const std::array<Bytes, Tables::kSlots>& tables, int slot, int max_category) {
  const Bytes table = with_valid_codes(defined(tables, slot, "DC Huffman"));
  for (const int category : table.subspan(kMaxCodeBits)) {
    if (category > max_category) {
      fail(ErrorKind::malformed, "DC Huffman table ", slot, " has the symbol ", category);
    }
  }
  return table;
}

void read_tables(Bytes stream, Tables& tables) {
  if (!as_text(stream).starts_with("\xFF\xD8")) {
    fail(ErrorKind::malformed, "they do not begin with a start marker");
  }
  SegmentReader reader(stream);
  for (int code = 0; (code = reader.next_marker()) != marker::kEndOfFile;) {
    if (code == marker::kDht) {
      tables.define_huffman(reader.payload());
    } else if (code == marker::kDqt) {
      tables.define_quantizers(reader.payload());
    } else if (code == marker::kDri || code == marker::kDac || marker::is_metadata(code)) {
      reader.payload();  // An image's SOI marker resets what these segments define.
    } else if (code != marker::kSoi && code != marker::kEoi) {
      fail(ErrorKind::malformed, "they hold a picture, or another segment that is not a table");
    }
  }
}

}  // namespace

Tables::Tables() : dc_{kLumaDc, kChromaDc}, ac_{kLumaAc, kChromaAc} {}

void Tables::borrow(const Tables& other) {
  dc_ = other.dc_;
  ac_ = other.ac_;
  quantizers_ = other.quantizers_;
}

std::shared_ptr<const Tables> Tables::clone() const {
  auto copy = std::make_shared<Tables>();
  const auto keep = [](Bytes table, std::span<u8> storage, Bytes& view) {
    view = table.empty() ? view : snapshot(table, storage);
  };
  for (int slot = 0; slot < kSlots; ++slot) {
    const Slot definitions = defined_in(slot);
    keep(definitions.dc, copy->dc_copies_.at(slot), copy->dc_.at(slot));
    keep(definitions.ac, copy->ac_copies_.at(slot), copy->ac_.at(slot));
    keep(definitions.quantizer, copy->quantizer_copies_.at(slot), copy->quantizers_.at(slot));
  }
  return copy;
}

void Tables::forget_standard() {
  std::ranges::transform(dc_, dc_.begin(), unless_standard);
  std::ranges::transform(ac_, ac_.begin(), unless_standard);
}

void Tables::define_huffman(Bytes segment) {
  constexpr int kAcClass = 0x10;
  while (segment.size() > kMaxCodeBits) {
    const std::array header = snapshot<1 + kMaxCodeBits>(segment);
    const int id = header[0];
    const Bytes counts = Bytes(header).subspan(1);
    const size_t symbols = std::accumulate(counts.begin(), counts.end(), size_t{0});
    if (symbols > kMaxSymbols || header.size() + symbols > segment.size()) {
      fail(ErrorKind::malformed, "a Huffman table claims ", symbols, " symbols");
    }
    if ((id & ~kAcClass) >= kSlots) {
      fail(ErrorKind::malformed, "a Huffman table has class ", id >> 4, " and number ", id & 15);
    }
    const bool is_ac = (id & kAcClass) != 0;
    const std::span<u8> copy = (is_ac ? ac_copies_ : dc_copies_).at(id & 15);
    std::ranges::copy(counts, copy.begin());
    snapshot(segment.subspan(header.size(), symbols), copy.subspan(kMaxCodeBits));
    (is_ac ? ac_ : dc_).at(id & 15) = copy.first(kMaxCodeBits + symbols);
    segment = segment.subspan(header.size() + symbols);
  }
  if (!segment.empty()) {
    fail(ErrorKind::malformed, "a segment of Huffman tables has ", segment.size(), " bytes over");
  }
}

void Tables::define_quantizers(Bytes segment) {
  while (!segment.empty()) {
    const int id = snapshot<1>(segment)[0];
    const int slot = id & 15;
    const size_t size = id >> 4 != 0 ? 2 * kBlockSamples : kBlockSamples;
    if (slot >= kSlots) {
      fail(ErrorKind::malformed, "a quantisation table has number ", slot);
    }
    if (1 + size > segment.size()) {
      fail(ErrorKind::malformed, "quantisation table ", slot, " is longer than its segment");
    }
    quantizers_.at(slot) = snapshot(segment.subspan(1, size), quantizer_copies_.at(slot));
    segment = segment.subspan(1 + size);
  }
}

Bytes Tables::dc(int slot) const { return dc_table(dc_, slot, 15); }

Bytes Tables::lossless(int slot) const { return dc_table(dc_, slot, 16); }

Bytes Tables::ac(int slot) const { return with_valid_codes(defined(ac_, slot, "AC Huffman")); }

Bytes Tables::quantizer(int slot) const { return defined(quantizers_, slot, "quantisation"); }

Tables::Slot Tables::defined_in(int slot) const {
  return {unless_standard(dc_.at(slot)), unless_standard(ac_.at(slot)), quantizers_.at(slot)};
}

Error undefined_table(std::string_view kind, int slot) {
  return {ErrorKind::malformed,
          concat(kind, " table ", slot,
                 " is used but not defined; if the file is an abbreviated JPEG, such as a TIFF "
                 "tile, decode it with the option tables")};
}

std::shared_ptr<const Tables> parse_shared_tables(Bytes stream) {
  if (stream.empty()) {
    return nullptr;
  }
  auto tables = std::make_shared<Tables>();
  if (const std::optional<Error> error = failure_of([&] { read_tables(stream, *tables); })) {
    fail(ErrorKind::invalid_argument,
         "the tables are not a tables-only JPEG stream: ", error->cause());
  }
  return tables;
}

}  // namespace pixrush::jpeg
