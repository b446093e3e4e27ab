// Generates PNG files of every kind from their filtered rows. Any bytes are valid as filtered
// samples, and libpng defines which pixels they stand for.
#pragma once

#include <zlib.h>

#include <string>

#include "support/pixels.hpp"
#include "support/random.hpp"

namespace pixrush::test {

enum class Texture { noise, grain, runs, matches, flat };

struct PngSpec {
  int width = 40;
  int height = 30;
  int color_type = 2;
  int bits = 8;
  bool interlaced = false;
  bool transparent = false;
  Texture texture = Texture::grain;
  int filter = -1;  // With -1, each row has a random filter.
  int level = 6;
  int strategy = Z_DEFAULT_STRATEGY;
  int memory_level = 8;
  int window_bits = 15;
  int flush_bytes = 0;  // If this is not 0, zlib ends its block after every so many bytes.
  // The maximum size of an IDAT chunk, or 0 for a single chunk. Some chunks may be empty.
  int chunk_bytes = 0;
  unsigned seed = 1;
};

PngSpec random_png_spec(Random& random, int max_side);
std::string describe(const PngSpec& spec);

// make_png runs the three steps that precede it.
File filtered_rows(const PngSpec& spec);
File zlib_stream(const PngSpec& spec, const File& rows);
File png_from_stream(const PngSpec& spec, const File& stream);
File make_png(const PngSpec& spec);

// Writes a deflate stream symbol by symbol, for the cases that zlib never produces.
class DeflateWriter {
 public:
  void bits(u32 value, u32 count);
  void stored(const File& bytes, bool is_final = false);
  void begin_fixed(bool is_final = false);
  void begin_dynamic(const std::vector<u8>& literal_lengths,
                     const std::vector<u8>& distance_lengths, bool is_final = false);
  void symbol(u32 symbol);
  // The distance may reach before the start of the stream, where the bytes count as zeros.
  void match(u32 length, u32 distance);
  void end_block() { symbol(256); }

  [[nodiscard]] const File& inflated() const { return inflated_; }
  // Returns the zlib stream, with its header and Adler-32.
  [[nodiscard]] File stream() const;
  // Returns a PNG file of one grey row, whose filter type is the first inflated byte. The header
  // declares a width that exceeds the data by `extra_pixels`.
  [[nodiscard]] File png(int extra_pixels = 0) const;

 private:
  struct Code {
    u32 bits;
    u32 length;
  };
  static std::vector<Code> codes_of(const std::vector<u8>& lengths);
  void put_code(Code code);

  File stream_;
  u32 used_bits_ = 0;
  std::vector<Code> literals_;
  std::vector<Code> distances_;
  File inflated_;
};

// Returns the code lengths of a random complete code, each of up to 15 bits.
std::vector<u8> random_code_lengths(Random& random, size_t symbols);

// Writes one final block with random codes and tokens.
DeflateWriter one_random_block(Random& random, size_t inflated_bytes);

}  // namespace pixrush::test
