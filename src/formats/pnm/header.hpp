// The header of a PBM, PGM, PPM, PAM or PFM file.
#pragma once

#include "core/bytes.hpp"
#include "pixel/sample_format.hpp"

namespace pixrush::pnm {

// How the samples are written.
enum class Coding {
  text_bits,    // P1: a digit for each, with or without spaces.
  text,         // P2 and P3: decimal numbers.
  packed_bits,  // P4: eight to a byte, with each row starting a new byte.
  binary,       // P5 to P7: a byte, or two in big-endian order.
  floats,       // PFM: rows from the bottom to the top.
};

struct Header {
  u64 width = 0;
  u64 height = 0;
  Coding coding = Coding::binary;
  pixel::SampleFormat format;
  bool is_little_endian = false;
  size_t samples_at = 0;

  // Returns the bytes of a row, or for text the fewest that it can have.
  [[nodiscard]] u64 row_bytes() const;
};

// Implements Codec::sniff. Text may start with "P1" too, so this also looks at the next words.
bool has_signature(Bytes file);

Header parse(Bytes file);

}  // namespace pixrush::pnm
