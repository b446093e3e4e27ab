// Writes, edits and decodes the tests' JPEG files with libjpeg-turbo.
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
  shared,          // All components use one pair of tables.
  scrambled,       // Each component has a pair of tables, with codes of random lengths.
  near_identical,  // Two pairs differ only in ways that change no symbol's length.
};

struct JpegSpec {
  int width = 64;
  int height = 48;
  jpeg::ColorSpace space = jpeg::ColorSpace::ycbcr;
  std::vector<Sampling> sampling{};  // The default is libjpeg-turbo's.
  int quality = 90;
  bool wide_quantizers = false;
  int restart_interval = 0;
  // The number of components in each scan. By default there is one scan.
  std::vector<int> scans{};
  HuffmanTables tables = HuffmanTables::standard;
  Content content = Content::landscape;
  bool progressive = false;
  bool arithmetic = false;
  unsigned seed = 1;  // This is also the side of a square in Content::checkers.
};

bench::Canvas paint(const JpegSpec& spec, Random& random);

// Encodes a grey, RGB or CMYK image with libjpeg-turbo directly.
using CompressCallback = std::function<void(jpeg_compress_struct&)>;
File libjpeg_file(const bench::Canvas& canvas, const CompressCallback& before_start,
                  const CompressCallback& after_start = {});

std::vector<jpeg_scan_info> scan_script(const JpegSpec& spec);
void set_sampling(const JpegSpec& spec, jpeg_compress_struct& library);

File make_jpeg(const JpegSpec& spec);
// Returns the spec of a random sequential file of up to this size.
JpegSpec random_jpeg_spec(Random& random, int max_side);
Crop random_crop(Random& random, const Pixels& pixels);
std::string describe(const JpegSpec& spec);

// Decodes with libjpeg-turbo directly, to its default colour space. Warnings are ignored.
Pixels libjpeg_pixels(const File& file);

// Returns the offset of the nth marker with this code, or the file's size if there is none. It is a
// plain search for the marker's two bytes.
size_t find_marker(const File& file, int code, int nth = 0);
// Returns the offset of the first byte of entropy-coded data.
size_t first_data_byte(const File& file);

// Returns the offset of the file's last restart marker.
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
// Inserts a segment directly after the start marker.
File with_segment(const File& file, int code, std::string_view payload);
// Redefines quantization table 0, with random values of up to 16 bits.
File with_random_quantizers(const File& file, Random& random);

// Returns a TIFF header and a directory whose second entry is the orientation.
std::string exif_with_orientation(int orientation, bool little_endian = false);
File with_orientation(const File& file, int orientation);

}  // namespace pixrush::test
