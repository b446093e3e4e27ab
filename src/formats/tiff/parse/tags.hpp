// The numbers that TIFF 6.0, its technical notes and common extensions give to tags and values.
#pragma once

#include "core/base.hpp"

namespace pixrush::tiff {

enum class Tag : u16 {
  new_subfile_type = 254,
  image_width = 256,
  image_length = 257,
  bits_per_sample = 258,
  compression = 259,
  photometric = 262,
  fill_order = 266,
  image_description = 270,
  make = 271,
  model = 272,
  strip_offsets = 273,
  orientation = 274,
  samples_per_pixel = 277,
  rows_per_strip = 278,
  strip_byte_counts = 279,
  x_resolution = 282,
  y_resolution = 283,
  planar_configuration = 284,
  t4_options = 292,
  t6_options = 293,
  resolution_unit = 296,
  software = 305,
  date_time = 306,
  artist = 315,
  predictor = 317,
  color_map = 320,
  tile_width = 322,
  tile_length = 323,
  tile_offsets = 324,
  tile_byte_counts = 325,
  sub_ifds = 330,
  ink_set = 332,
  extra_samples = 338,
  sample_format = 339,
  jpeg_tables = 347,
  xmp = 700,
  image_depth = 32997,
  copyright = 33432,
  exif_ifd = 34665,
  icc_profile = 34675,
  gps_ifd = 34853,
  interoperability_ifd = 40965,
  gdal_nodata = 42113,
  lerc_parameters = 50674,
};

enum class Type : u16 {
  byte = 1,
  ascii = 2,
  short_integer = 3,
  long_integer = 4,
  rational = 5,
  undefined = 7,
  signed_rational = 10,
};

// The enumerators are those that pixrush treats specially. libtiff gets any other.
enum class Scheme : u16 {
  none = 1,
  ccitt_rle = 2,
  ccitt_t4 = 3,
  ccitt_t6 = 4,
  lzw = 5,
  old_jpeg = 6,
  jpeg = 7,
  deflate = 8,
  packbits = 32773,
  old_deflate = 32946,
  aperio_jpeg2000_ycbcr = 33003,
  bioformats_jpeg2000_lossy = 33004,
  aperio_jpeg2000_rgb = 33005,
  jpeg2000 = 34712,
  webp = 50001,
};

enum class Photometric : u16 {
  white_is_zero = 0,
  black_is_zero = 1,
  rgb = 2,
  palette = 3,
  mask = 4,
  separated = 5,
  ycbcr = 6,
  cielab = 8,
  log_l = 32844,
  log_luv = 32845,
};

enum class Predictor : u8 { none = 1, horizontal = 2, floating_point = 3 };

}  // namespace pixrush::tiff
