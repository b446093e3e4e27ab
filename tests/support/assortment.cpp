#include "support/assortment.hpp"

#include "support/png_files.hpp"
#include "support/png_kinds.hpp"

namespace pixrush::test {

File any_jpeg(Random& random, Kind kind, int max_side) {
  const File file = generate_jpeg(kind, random_jpeg_spec(random, max_side)).file;
  return random.one_in(4) ? with_orientation(file, random.between(2, 8)) : file;
}

File any_png(Random& random, int max_side) {
  const File file = random.one_in(8)
                        ? one_random_block(random, random.between(2, 30 * max_side)).png()
                        : make_png(random_png_spec(random, max_side));
  return random.one_in(4) ? with_chunk(file, "eXIf", exif_with_orientation(random.between(2, 8)))
                          : file;
}

File any_file(Random& random, int max_side) {
  if (random.one_in(20)) {
    return make_jpeg({.width = random.between(1, max_side),
                      .height = random.between(1, max_side),
                      .progressive = random.one_in(2),
                      .arithmetic = true});
  }
  using enum Kind;
  return random.one_in(3) ? any_png(random, max_side)
                          : any_jpeg(random,
                                     random.among({sequential, sequential, progressive, progressive,
                                                   deep_sequential, deep_progressive, lossless}),
                                     max_side);
}

}  // namespace pixrush::test
