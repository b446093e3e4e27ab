#include "support/jpeg_files.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <numeric>

#include "core/fail.hpp"

namespace pixrush::test {
namespace {

using jpeg::ColorSpace;

int components_of(ColorSpace space) {
  if (space == ColorSpace::gray) {
    return 1;
  }
  return space == ColorSpace::cmyk || space == ColorSpace::ycck ? 4 : 3;
}

// Gives the table's symbols random codes, with any lengths that leave code space for all symbols.
void scramble(JHUFF_TBL& table, Random& random) {
  const int symbols = std::accumulate(table.bits + 1, table.bits + 17, 0);
  for (int left = symbols; left > 1; --left) {
    std::swap(table.huffval[left - 1], table.huffval[random.between(0, left - 1)]);
  }
  std::ranges::fill(table.bits, 0);
  const int shortest = random.between(1, 12);
  // The unused code space, counted in codes of 16 bits. Each symbol has one such code already.
  int free_codes = 65535 - symbols;
  for (int i = 0; i < symbols; ++i) {
    int length = random.between(shortest, 16);
    while ((1 << (16 - length)) - 1 > free_codes) {
      ++length;
    }
    free_codes -= (1 << (16 - length)) - 1;
    ++table.bits[length];
  }
}

JHUFF_TBL& copy_of(const JHUFF_TBL& original, JHUFF_TBL*& slot, jpeg_compress_struct& library) {
  if (slot == nullptr) {
    slot = jpeg_alloc_huff_table(reinterpret_cast<j_common_ptr>(&library));
  }
  return *slot = original;
}

void choose_tables(const JpegSpec& spec, Random& random, jpeg_compress_struct& library) {
  library.optimize_coding = spec.tables == HuffmanTables::optimized ? TRUE : FALSE;
  const JHUFF_TBL dc = *library.dc_huff_tbl_ptrs[0];
  const JHUFF_TBL ac = *library.ac_huff_tbl_ptrs[0];
  for (int c = 0; c < library.num_components; ++c) {
    jpeg_component_info& component = library.comp_info[c];
    if (spec.tables == HuffmanTables::shared) {
      component.dc_tbl_no = component.ac_tbl_no = 0;
    } else if (spec.tables == HuffmanTables::scrambled) {
      component.dc_tbl_no = component.ac_tbl_no = c;
      scramble(copy_of(dc, library.dc_huff_tbl_ptrs[c], library), random);
      scramble(copy_of(ac, library.ac_huff_tbl_ptrs[c], library), random);
    }
  }
  if (spec.tables == HuffmanTables::near_identical) {
    copy_of(dc, library.dc_huff_tbl_ptrs[1], library);
    JHUFF_TBL& second = copy_of(ac, library.ac_huff_tbl_ptrs[1], library);
    std::swap(second.huffval[151],
              second.huffval[161]);  // Runs of 14 and 15 before a 10-bit value.
  }
}

// Returns sampling factors with integer ratios and at most ten blocks in an MCU.
std::vector<Sampling> random_sampling(Random& random, int components) {
  while (true) {
    const Sampling largest{random.between(1, 4), random.between(1, 4)};
    const auto divisor = [&](int factor) {
      return factor == 4 ? random.among({1, 2, 4}) : random.among({1, factor});
    };
    std::vector<Sampling> sampling;
    int blocks = 0;
    for (int c = 0; c < components; ++c) {
      sampling.push_back({divisor(largest.across), divisor(largest.down)});
      blocks += sampling.back().across * sampling.back().down;
    }
    if (blocks <= jpeg::kMaxBlocksPerMcu) {
      return sampling;
    }
  }
}

}  // namespace

bench::Canvas paint(const JpegSpec& spec, Random& random) {
  bench::Canvas canvas(spec.width, spec.height, components_of(spec.space));
  const bool is_landscape = spec.content == Content::landscape;
  bench::Canvas scene =
      bench::landscape(is_landscape ? spec.width : 1, is_landscape ? spec.height : 1, spec.seed);
  const unsigned background = random.bits();
  const int patch = random.between(3, 90);
  for (int y = 0; y < spec.height; ++y) {
    for (int x = 0; x < spec.width; ++x) {
      const bool noisy = spec.content == Content::noise ||
                         (spec.content == Content::patches && (x / patch + y / patch) % 5 == 0);
      const bool inverted =
          spec.content == Content::checkers && (x / spec.seed + y / spec.seed) % 2 == 1;
      const unsigned color = (noisy ? random.bits() : background) ^ (inverted ? ~0U : 0);
      for (int c = 0; c < canvas.channels; ++c) {
        canvas.at(x, y)[c] = is_landscape ? scene.at(x, y)[c % 3] : static_cast<u8>(color >> 8 * c);
      }
    }
  }
  return canvas;
}

File libjpeg_file(const bench::Canvas& canvas, const CompressCallback& before_start,
                  const CompressCallback& after_start) {
  constexpr std::array kSpaces = {JCS_GRAYSCALE, JCS_UNKNOWN, JCS_RGB, JCS_CMYK};
  unsigned char* memory = nullptr;
  unsigned long bytes = 0;
  jpeg::Compressor library;
  jpeg_mem_dest(library.get(), &memory, &bytes);
  library->image_width = canvas.width;
  library->image_height = canvas.height;
  library->input_components = canvas.channels;
  library->in_color_space = kSpaces.at(canvas.channels - 1);
  jpeg_set_defaults(library.get());
  before_start(*library.get());
  jpeg_start_compress(library.get(), TRUE);
  if (after_start) {
    after_start(*library.get());
  }
  for (size_t y = 0; std::cmp_less(y, canvas.height); ++y) {
    auto* row = const_cast<JSAMPROW>(&canvas.samples[y * canvas.width * canvas.channels]);
    jpeg_write_scanlines(library.get(), &row, 1);
  }
  jpeg_finish_compress(library.get());
  const std::unique_ptr<u8, decltype(&std::free)> owner(memory, std::free);
  return {memory, memory + bytes};
}

std::vector<jpeg_scan_info> scan_script(const JpegSpec& spec) {
  std::vector<jpeg_scan_info> script;
  int next = 0;
  for (const int count : spec.scans) {
    script.push_back({count, {next, next + 1, next + 2, next + 3}, 0, 63, 0, 0});
    next += count;
  }
  return script;
}

void set_sampling(const JpegSpec& spec, jpeg_compress_struct& library) {
  for (size_t c = 0; c < spec.sampling.size(); ++c) {
    library.comp_info[c].h_samp_factor = spec.sampling[c].across;
    library.comp_info[c].v_samp_factor = spec.sampling[c].down;
  }
}

File make_jpeg(const JpegSpec& spec) {
  Random random(spec.seed);
  const std::vector<jpeg_scan_info> script = scan_script(spec);
  return libjpeg_file(paint(spec, random), [&](jpeg_compress_struct& library) {
    jpeg_set_colorspace(&library, jpeg::libjpeg_color_space(spec.space));
    jpeg_set_quality(&library, spec.quality, spec.wide_quantizers ? FALSE : TRUE);
    set_sampling(spec, library);
    library.restart_interval = spec.restart_interval;
    library.arith_code = spec.arithmetic ? TRUE : FALSE;
    choose_tables(spec, random, library);
    if (spec.progressive) {
      jpeg_simple_progression(&library);
    } else if (!script.empty()) {
      library.scan_info = script.data();
      library.num_scans = static_cast<int>(script.size());
    }
  });
}

JpegSpec random_jpeg_spec(Random& random, int max_side) {
  using enum ColorSpace;
  using enum HuffmanTables;
  const auto side = [&] { return random.between(1, random.among({5, 20, max_side, max_side})); };
  JpegSpec spec;
  spec.width = side();
  spec.height = side();
  spec.space = random.among({gray, ycbcr, ycbcr, ycbcr, ycbcr, rgb, cmyk, ycck});
  const int components = components_of(spec.space);
  if (spec.space == ycbcr && !random.one_in(3)) {
    spec.sampling = {random.among<Sampling>({{1, 1}, {2, 1}, {2, 2}, {1, 2}})};
  } else {
    spec.sampling = random_sampling(random, components);
  }
  spec.quality = random.one_in(6) ? random.among({1, 100}) : random.between(1, 100);
  spec.wide_quantizers = random.one_in(4);
  spec.restart_interval = random.one_in(3) ? random.between(1, random.among({1, 8, 100})) : 0;
  for (int left = random.one_in(4) ? components : 0; left > 0; left -= spec.scans.back()) {
    spec.scans.push_back(random.between(1, left));
  }
  spec.tables = random.among({standard, optimized, optimized, shared, scrambled});
  spec.content =
      random.among({Content::noise, Content::flat, Content::patches, Content::landscape});
  spec.seed = random.bits() % 1000;
  return spec;
}

Crop random_crop(Random& random, const Pixels& pixels) {
  if (random.one_in(3)) {
    return {0, 0, pixels.width, pixels.height};
  }
  const int left = random.between(0, pixels.width - 1);
  const int top = random.between(0, pixels.height - 1);
  return {left, top, random.between(left + 1, pixels.width),
          random.between(top + 1, pixels.height)};
}

std::string describe(const JpegSpec& spec) {
  std::string sampling;
  for (const Sampling& each : spec.sampling) {
    sampling += concat(" ", each.across, "x", each.down);
  }
  return concat(spec.width, " x ", spec.height, ", space ", static_cast<int>(spec.space),
                ", sampling", sampling, ", quality ", spec.quality, ", restart ",
                spec.restart_interval, ", scans ", spec.scans.size(), ", tables ",
                static_cast<int>(spec.tables), ", content ", static_cast<int>(spec.content));
}

Pixels libjpeg_pixels(const File& file) {
  jpeg::Decompressor library;
  jpeg_mem_src(library.get(), file.data(), file.size());
  jpeg_read_header(library.get(), TRUE);
  jpeg_start_decompress(library.get());
  Pixels pixels{static_cast<int>(library->output_width),
                static_cast<int>(library->output_height),
                library->output_components,
                {}};
  std::vector<u8> row(pixels.index(0, 1));
  for (JSAMPROW start = row.data(); library->output_scanline < library->output_height;) {
    jpeg_read_scanlines(library.get(), &start, 1);
    pixels.samples.insert(pixels.samples.end(), row.begin(), row.end());
  }
  return pixels;
}

size_t find_marker(const File& file, int code, int nth) {
  for (size_t at = 0; at + 1 < file.size(); ++at) {
    if (file[at] == 0xFF && file[at + 1] == code && nth-- == 0) {
      return at;
    }
  }
  return file.size();
}

size_t first_data_byte(const File& file) {
  const size_t length_field = find_marker(file, 0xDA) + 2;
  return length_field + big_endian_16(file, length_field);
}

std::ptrdiff_t last_restart_marker(const File& file) {
  std::ptrdiff_t at = std::ssize(file) - 2;
  while (file.at(at) != 0xFF || !jpeg::marker::is_restart(file[at + 1])) {
    --at;
  }
  return at;
}

Abbreviated abbreviated(const File& file) {
  Abbreviated parts{{0xFF, 0xD8}, {0xFF, 0xD8}};
  auto at = file.begin() + 2;
  for (; at[1] != 0xDA; at += 2 + (at[2] << 8 | at[3])) {
    File& part = at[1] == 0xDB || at[1] == 0xC4 ? parts.tables : parts.picture;
    part.insert(part.end(), at, at + 2 + (at[2] << 8 | at[3]));
  }
  parts.tables.insert(parts.tables.end(), {0xFF, 0xD9});
  parts.picture.insert(parts.picture.end(), at, file.end());
  return parts;
}

File inserted(File file, size_t at, const File& bytes) {
  file.insert(file.begin() + static_cast<std::ptrdiff_t>(at), bytes.begin(), bytes.end());
  return file;
}

File without_segments(File file, int code) {
  for (size_t at = find_marker(file, code); at < file.size(); at = find_marker(file, code)) {
    const auto start = file.begin() + static_cast<std::ptrdiff_t>(at);
    file.erase(start, start + 2 + big_endian_16(file, at + 2));
  }
  return file;
}

File with_segment(const File& file, int code, std::string_view payload) {
  const size_t length = payload.size() + 2;
  const File header = {0xFF, static_cast<u8>(code), static_cast<u8>(length >> 8),
                       static_cast<u8>(length)};
  return inserted(file, 2, inserted(File(payload.begin(), payload.end()), 0, header));
}

File with_random_quantizers(const File& file, Random& random) {
  File table = {0xFF, 0xDB, 0, 131, 0x10};
  const int largest = 1 << random.between(2, 16);
  for (int k = 0; k < 64; ++k) {
    const int value = random.one_in(8) ? random.between(0, largest - 1) : 1;
    table.insert(table.end(), {static_cast<u8>(value >> 8), static_cast<u8>(value)});
  }
  return inserted(file, find_marker(file, 0xDA), table);
}

std::string exif_with_orientation(int orientation, bool little_endian) {
  std::string tiff = little_endian ? "II" : "MM";
  const auto put = [&](int value, int bytes) {
    for (int i = 0; i < bytes; ++i) {
      tiff += static_cast<char>(value >> 8 * (little_endian ? i : bytes - 1 - i));
    }
  };
  put(42, 2);
  put(8, 4);
  put(2, 2);
  for (const auto& [tag, value] : {std::pair{0x0100, 7}, {0x0112, orientation}}) {
    put(tag, 2);
    put(3, 2);
    put(1, 4);
    put(value, 2);
    put(0, 2);
  }
  put(0, 4);
  return tiff;
}

File with_orientation(const File& file, int orientation) {
  return with_segment(
      file, 0xE1,
      std::string("Exif\0\0", 6) + exif_with_orientation(orientation, orientation % 2 == 0));
}

}  // namespace pixrush::test
