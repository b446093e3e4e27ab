// PNG files of every kind, made from the inside: any bytes are sound filtered rows, and libpng says
// what they mean.
#pragma once

#include <zlib.h>

#include <string>

#include "support/pixels.hpp"
#include "support/random.hpp"

namespace pixrush::test {

enum class Texture { noise, grain, runs, echoes, flat };

struct PngRecipe {
  int width = 40;
  int height = 30;
  int color_type = 2;
  int bits = 8;
  bool interlaced = false;
  bool transparent = false;
  Texture texture = Texture::grain;
  int filter = -1;  // Or any for each row.
  int level = 6;
  int strategy = Z_DEFAULT_STRATEGY;
  int memory_level = 8;
  int window_bits = 15;
  int flush_bytes = 0;  // How often zlib must end its block, if it must.
  int chunk_bytes = 0;  // The most in an IDAT chunk, if there are several. Some have none.
  unsigned seed = 1;
};

PngRecipe random_png_recipe(Random& random, int largest_side);
std::string describe(const PngRecipe& recipe);

// The three steps, and all of them.
File filtered_rows(const PngRecipe& recipe);
File zlib_stream(const PngRecipe& recipe, const File& rows);
File png_around(const PngRecipe& recipe, const File& stream);
File make_png(const PngRecipe& recipe);

// Writes the streams that zlib never does.
class DeflateWriter {
 public:
  void bits(u32 value, u32 count);
  void stored(const File& bytes, bool is_final = false);
  void begin_fixed(bool is_final = false);
  void begin_dynamic(const std::vector<u8>& literal_lengths,
                     const std::vector<u8>& distance_lengths, bool is_final = false);
  void symbol(u32 symbol);
  // A distance may reach before the start, where it finds zeros.
  void match(u32 length, u32 distance);
  void end_block() { symbol(256); }

  [[nodiscard]] const File& inflated() const { return inflated_; }
  // With its checksum.
  [[nodiscard]] File stream() const;
  // One grey row, whose filter is the first byte, and which is longer than that by `more`.
  [[nodiscard]] File png(int more = 0) const;

 private:
  struct Code {
    u32 bits;
    u32 length;
  };
  static std::vector<Code> codes_of(const std::vector<u8>& lengths);
  void put(Code code);

  File stream_;
  u32 used_bits_ = 0;
  std::vector<Code> literals_;
  std::vector<Code> distances_;
  File inflated_;
};

// Those of a complete code, of up to 15 bits.
std::vector<u8> random_code_lengths(Random& random, size_t symbols);

// One final block with random codes and tokens.
DeflateWriter one_random_block(Random& random, size_t inflated_bytes);

}  // namespace pixrush::test
