// JPEG files that the tests make with libjpeg-turbo, and what it makes of them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/images/synthetic.hpp"
#include "formats/jpeg/format.hpp"
#include "formats/jpeg/libjpeg.hpp"
#include "support/pixels.hpp"
#include "support/random.hpp"

namespace pixrush::test {

enum class Content { noise, flat, patches, landscape, checkers };

enum class HuffmanTables {
  standard,
  optimized,
  shared,     // One pair for all components.
  scrambled,  // A pair for each component, with codes of random lengths.
  twins,      // Two pairs that differ only in what no symbol's length depends on.
};

struct JpegRecipe {
  int width = 64;
  int height = 48;
  jpeg::ColorSpace space = jpeg::ColorSpace::ycbcr;
  std::vector<Sampling> sampling{};  // By default the library's.
  int quality = 90;
  bool wide_quantizers = false;
  int restart_interval = 0;
  std::vector<int> scans{};  // The components in each. By default one scan.
  HuffmanTables tables = HuffmanTables::standard;
  Content content = Content::landscape;
  bool progressive = false;
  bool arithmetic = false;
  unsigned seed = 1;  // Also the side of a checker.
};

bench::Canvas paint(const JpegRecipe& recipe, Random& random);

// Straight from the library, for grey, RGB or CMYK.
using Adjust = std::function<void(jpeg_compress_struct&)>;
File libjpeg_file(const bench::Canvas& canvas, const Adjust& before_start,
                  const Adjust& after_start = {});

std::vector<jpeg_scan_info> scan_script(const JpegRecipe& recipe);
void set_sampling(const JpegRecipe& recipe, jpeg_compress_struct& library);

File make_jpeg(const JpegRecipe& recipe);
// Any sequential file of up to this size.
JpegRecipe random_recipe(Random& random, int largest_side);
Crop random_crop(Random& random, const Pixels& pixels);
std::string describe(const JpegRecipe& recipe);

// Straight from the library, in its default colour space. Warnings are ignored.
Pixels libjpeg_pixels(const File& file);

// The place of the nth marker with this code, by a plain search for its two bytes.
size_t find_marker(const File& file, int code, int nth = 0);
// The first byte of entropy-coded data.
size_t first_data_byte(const File& file);

// The place of the file's last restart marker.
std::ptrdiff_t last_restart_marker(const File& file);

// A file's tables as a tables-only stream, and the file without them. Tables after the first scan
// header stay in the picture.
struct Abbreviated {
  File tables;
  File picture;
};
Abbreviated abbreviated(const File& file);

File inserted(File file, size_t at, const File& bytes);
File without_segments(File file, int code);
// Right after the start marker.
File with_segment(const File& file, int code, std::string_view payload);
// Redefines table 0, with values of up to 16 bits.
File with_random_quantizers(const File& file, Random& random);

// A TIFF header and a directory whose second entry is the orientation.
std::string exif_with_orientation(int orientation, bool little_endian = false);
File with_orientation(const File& file, int orientation);

}  // namespace pixrush::test
