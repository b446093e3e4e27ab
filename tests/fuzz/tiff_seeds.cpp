#include "fuzz/tiff_seeds.hpp"

#include <sys/mman.h>
#include <tiffio.h>

#include "core/fail.hpp"
#include "core/file.hpp"

namespace pixrush::test {
namespace {

void describe_samples(TIFF* file, Random& random) {
  const int scheme =
      random.among({COMPRESSION_NONE, COMPRESSION_LZW, COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE,
                    COMPRESSION_PACKBITS, COMPRESSION_JPEG});
  const int bits = scheme == COMPRESSION_JPEG ? 8 : random.among({8, 8, 8, 16, 16, 32, 4});
  const int channels = random.among({1, 1, 2, 3, 3, 4, 5});
  const int integers = random.one_in(5) ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
  const int format = bits >= 16 && random.one_in(3) ? SAMPLEFORMAT_IEEEFP : integers;
  const int gray = random.among({PHOTOMETRIC_MINISBLACK, PHOTOMETRIC_MINISWHITE});
  const int color = channels > 3 && random.one_in(2) ? PHOTOMETRIC_SEPARATED : PHOTOMETRIC_RGB;
  const int direct = channels < 3 ? gray : color;
  const bool has_palette =
      channels == 1 && bits <= 8 && scheme != COMPRESSION_JPEG && random.one_in(3);
  TIFFSetField(file, TIFFTAG_COMPRESSION, scheme);
  TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, bits);
  TIFFSetField(file, TIFFTAG_SAMPLESPERPIXEL, channels);
  TIFFSetField(file, TIFFTAG_SAMPLEFORMAT, format);
  TIFFSetField(file, TIFFTAG_PLANARCONFIG,
               random.among({PLANARCONFIG_CONTIG, PLANARCONFIG_SEPARATE}));
  TIFFSetField(file, TIFFTAG_PHOTOMETRIC, has_palette ? PHOTOMETRIC_PALETTE : direct);
  if (const std::vector<u16> levels(256, 0x4321); has_palette) {
    TIFFSetField(file, TIFFTAG_COLORMAP, levels.data(), levels.data(), levels.data());
  }
  if (const u16 meaning = random.between(0, 2);
      channels == 2 || (channels == 4 && color == PHOTOMETRIC_RGB)) {
    TIFFSetField(file, TIFFTAG_EXTRASAMPLES, 1, &meaning);
  }
  if ((scheme == COMPRESSION_LZW || scheme == COMPRESSION_ADOBE_DEFLATE) && bits >= 8) {
    TIFFSetField(file, TIFFTAG_PREDICTOR, random.between(1, format == SAMPLEFORMAT_IEEEFP ? 3 : 2));
  }
}

void write_page(TIFF* file, Random& random, int max_side) {
  TIFFSetField(file, TIFFTAG_IMAGEWIDTH, random.between(1, max_side));
  TIFFSetField(file, TIFFTAG_IMAGELENGTH, random.between(1, max_side));
  TIFFSetField(file, TIFFTAG_ORIENTATION, random.one_in(3) ? random.between(1, 8) : 1);
  TIFFSetField(file, TIFFTAG_SUBFILETYPE, random.between(0, 1));
  TIFFSetField(file, TIFFTAG_MAKE, "maker");
  describe_samples(file, random);
  const bool is_tiled = random.one_in(2);
  if (is_tiled) {
    TIFFSetField(file, TIFFTAG_TILEWIDTH, 16 * random.between(1, 2));
  }
  TIFFSetField(file, is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP,
               16 * random.between(1, is_tiled ? 2 : 9));
  const u32 chunks = is_tiled ? TIFFNumberOfTiles(file) : TIFFNumberOfStrips(file);
  const auto write = is_tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip;
  for (u32 chunk = 0; chunk < chunks; ++chunk) {
    File samples(is_tiled ? TIFFTileSize(file) : TIFFStripSize(file));
    const u32 mask = random.among({0, 1, 7, 255});
    for (u8& sample : samples) {
      sample = random.bits() & mask;
    }
    write(file, chunk, samples.data(), std::ssize(samples));
  }
  TIFFWriteDirectory(file);
}

}  // namespace

File any_tiff(Random& random, int max_side, int pages) {
  TIFFSetWarningHandler(nullptr);
  TIFFSetErrorHandler(nullptr);
  const Descriptor memory(memfd_create("seed", 0));
  const std::string path = concat("/proc/self/fd/", memory.get());
  TIFF* file = TIFFOpen(path.c_str(), random.among({"wl", "wb", "wl8", "wb8"}));
  for (int page = 0; page < pages; ++page) {
    write_page(file, random, max_side);
  }
  TIFFClose(file);
  return read_file(path);
}

}  // namespace pixrush::test
