#include "support/png_kinds.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "formats/png/format.hpp"
#include "support/png_files.hpp"

namespace pixrush::test {
namespace {

int samples_in_pixel(int color_type) { return std::array{1, 0, 3, 1, 2, 0, 4}.at(color_type); }

void append_texture(Texture texture, size_t count, Random& random, File& bytes) {
  for (const size_t end = bytes.size() + count; bytes.size() < end;) {
    size_t length = 1;
    size_t distance = 0;
    if (texture == Texture::flat || (texture == Texture::runs && random.one_in(2))) {
      length = random.between(1, 900);
      distance =
          texture == Texture::flat ? 1 : random.among({1, 2, 3, 4, 7, 31, 32, 33, 127, 128, 129});
    } else if (texture == Texture::matches && random.one_in(3)) {
      length = random.between(3, 40);
      distance = random.between(1, 1 << random.between(1, 15));
    }
    for (length = std::min(length, end - bytes.size()); length > 0; --length) {
      const int spread = texture == Texture::noise ? 128 : 1 << random.between(0, 4);
      const bool repeats = distance > 0 && distance <= bytes.size();
      bytes.push_back(repeats ? bytes[bytes.size() - distance]
                              : random.between(-spread, spread - 1));
    }
  }
}

std::string random_text(Random& random, size_t count) {
  std::string text(count, 0);
  std::ranges::generate(text, [&] { return static_cast<char>(random.bits()); });
  return text;
}

}  // namespace

PngSpec random_png_spec(Random& random, int max_side) {
  const auto side = [&] { return random.between(1, random.one_in(4) ? 9 : max_side); };
  PngSpec spec{side(), side(), random.among({0, 2, 3, 4, 6})};
  spec.bits = spec.color_type == 3 ? 8 : random.among({8, 8, 16});
  if (samples_in_pixel(spec.color_type) == 1 && random.one_in(2)) {
    spec.bits = random.among({1, 2, 4});
  }
  spec.interlaced = random.one_in(4);
  spec.transparent = spec.color_type < 4 && random.one_in(3);
  spec.texture = static_cast<Texture>(random.between(0, 4));
  spec.filter = random.one_in(2) ? -1 : random.between(0, 4);
  spec.level = random.between(0, 9);
  spec.strategy = random.among({Z_DEFAULT_STRATEGY, Z_FILTERED, Z_HUFFMAN_ONLY, Z_RLE, Z_FIXED});
  spec.memory_level = random.one_in(2) ? 8 : random.between(1, 9);
  spec.window_bits = random.one_in(2) ? 15 : random.between(9, 15);
  spec.flush_bytes = random.one_in(5) ? random.between(500, 20000) : 0;
  spec.chunk_bytes = random.among({0, 0, 8192, 20000, max_side < 200 ? 40 : 3000});
  spec.seed = random.bits();
  return spec;
}

std::string describe(const PngSpec& spec) {
  return concat(spec.width, " x ", spec.height, ", type ", spec.color_type, ", ", spec.bits,
                " bits, interlaced ", spec.interlaced, ", transparent ", spec.transparent,
                ", texture ", static_cast<int>(spec.texture), ", filter ", spec.filter, ", level ",
                spec.level, ", strategy ", spec.strategy, ", memory ", spec.memory_level,
                ", window ", spec.window_bits, ", flush ", spec.flush_bytes, ", chunks ",
                spec.chunk_bytes, ", seed ", spec.seed);
}

File filtered_rows(const PngSpec& spec) {
  using Steps = std::array<int, 4>;  // The first column and row, and the steps in x and y.
  const std::vector<Steps> adam7 = {{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
                                    {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}};
  Random random(spec.seed);
  File rows;
  for (const auto [left, top, step_x, step_y] :
       spec.interlaced ? adam7 : std::vector<Steps>{{0, 0, 1, 1}}) {
    const int columns = divide_up(spec.width - left, step_x);
    const size_t bytes = divide_up(columns * samples_in_pixel(spec.color_type) * spec.bits, 8);
    for (int y = top; y < spec.height && columns > 0; y += step_y) {
      rows.push_back(spec.filter < 0 ? random.between(0, 4) : spec.filter);
      append_texture(spec.texture, bytes, random, rows);
    }
  }
  return rows;
}

File zlib_stream(const PngSpec& spec, const File& rows) {
  z_stream zlib{};
  deflateInit2(&zlib, spec.level, Z_DEFLATED, spec.window_bits, spec.memory_level, spec.strategy);
  File stream(2 * rows.size() + 100);
  zlib.next_in = rows.data();
  zlib.next_out = stream.data();
  zlib.avail_out = stream.size();
  Random random(spec.seed);
  while (spec.flush_bytes > 0 && zlib.total_in + spec.flush_bytes < rows.size()) {
    zlib.avail_in = spec.flush_bytes;
    deflate(&zlib, random.among({Z_PARTIAL_FLUSH, Z_SYNC_FLUSH, Z_FULL_FLUSH, Z_BLOCK}));
  }
  zlib.avail_in = rows.size() - zlib.total_in;
  EXPECT_EQ(deflate(&zlib, Z_FINISH), Z_STREAM_END);
  stream.resize(zlib.total_out);
  deflateEnd(&zlib);
  return stream;
}

File png_from_stream(const PngSpec& spec, const File& stream) {
  Random random(spec.seed);
  std::string file = "\x89PNG\r\n\x1A\n";
  file += chunk_of(
      "IHDR", big_endian(spec.width) + big_endian(spec.height) +
                  std::string{static_cast<char>(spec.bits), static_cast<char>(spec.color_type), 0,
                              0, static_cast<char>(spec.interlaced)});
  std::string transparency(2 * samples_in_pixel(spec.color_type), 0);  // Zero is a common sample.
  if (spec.color_type == 3) {
    const int colors = random.between(1, 1 << spec.bits);
    file += chunk_of("PLTE", random_text(random, 3 * colors));
    transparency = random_text(random, random.between(1, colors));
  }
  file += spec.transparent ? chunk_of("tRNS", transparency) : "";
  for (std::string_view left = as_text(stream); !left.empty();) {
    const int bytes = random.one_in(2) ? spec.chunk_bytes : random.between(0, spec.chunk_bytes);
    const std::string_view content = left.substr(0, spec.chunk_bytes == 0 ? left.size() : bytes);
    file += chunk_of("IDAT", std::string(content));
    left.remove_prefix(content.size());
  }
  file += chunk_of("IEND", "");
  return {file.begin(), file.end()};
}

File make_png(const PngSpec& spec) {
  return png_from_stream(spec, zlib_stream(spec, filtered_rows(spec)));
}

void DeflateWriter::bits(u32 value, u32 count) {
  for (u32 i = 0; i < count; ++i, used_bits_ = (used_bits_ + 1) % 8) {
    if (used_bits_ == 0) {
      stream_.push_back(0);
    }
    stream_.back() |= (value >> i) % 2 << used_bits_;
  }
}

void DeflateWriter::stored(const File& bytes, bool is_final) {
  bits(is_final ? 1 : 0, 3);
  used_bits_ = 0;
  bits(bytes.size(), 16);
  bits(~bytes.size(), 16);
  stream_.insert(stream_.end(), bytes.begin(), bytes.end());
  inflated_.insert(inflated_.end(), bytes.begin(), bytes.end());
}

void DeflateWriter::begin_fixed(bool is_final) {
  bits(is_final ? 3 : 2, 3);
  std::vector<u8> lengths(288, 8);
  std::fill(&lengths[144], &lengths[256], 9);
  std::fill(&lengths[256], &lengths[280], 7);
  literals_ = codes_of(lengths);
  distances_ = codes_of(std::vector<u8>(32, 5));
}

void DeflateWriter::begin_dynamic(const std::vector<u8>& literal_lengths,
                                  const std::vector<u8>& distance_lengths, bool is_final) {
  bits(is_final ? 5 : 4, 3);
  bits(literal_lengths.size() - 257, 5);
  bits(distance_lengths.size() - 1, 5);
  bits(19 - 4, 4);
  // The code length code has no repeat symbols, and four bits for each length.
  for (int index = 0; index < 19; ++index) {
    bits(index < 3 ? 0 : 4, 3);
  }
  for (const auto* lengths : {&literal_lengths, &distance_lengths}) {
    for (const u8 length : *lengths) {
      put_code({length, 4});
    }
  }
  literals_ = codes_of(literal_lengths);
  distances_ = codes_of(distance_lengths);
}

void DeflateWriter::symbol(u32 symbol) {
  put_code(literals_.at(symbol));
  if (symbol < 256) {
    inflated_.push_back(symbol);
  }
}

void DeflateWriter::match(u32 length, u32 distance) {
  const auto write = [this](const std::vector<Code>& codes, u32 last, auto range_of, u32 value) {
    while (range_of(last).base > value) {
      --last;
    }
    put_code(codes.at(last));
    bits(value - range_of(last).base, range_of(last).extra_bits);
  };
  write(literals_, 285, png::lengths_of, length);
  write(distances_, 29, png::distances_of, distance);
  for (; length > 0; --length) {
    inflated_.push_back(distance <= inflated_.size() ? inflated_[inflated_.size() - distance] : 0);
  }
}

File DeflateWriter::stream() const {
  File stream = inserted(stream_, 0, {0x78, 0x01});
  const std::string checksum = big_endian(adler32_z(1, inflated_.data(), inflated_.size()));
  stream.insert(stream.end(), checksum.begin(), checksum.end());
  return stream;
}

File DeflateWriter::png(int extra_pixels) const {
  return png_from_stream({static_cast<int>(inflated_.size()) - 1 + extra_pixels, 1, 0}, stream());
}

std::vector<DeflateWriter::Code> DeflateWriter::codes_of(const std::vector<u8>& lengths) {
  std::vector<Code> codes(lengths.size());
  u32 next = 0;
  for (u32 length = 1; length <= 15; ++length, next *= 2) {
    for (size_t i = 0; i < lengths.size(); ++i) {
      codes[i] = lengths[i] == length ? Code{next++, length} : codes[i];
    }
  }
  return codes;
}

void DeflateWriter::put_code(Code code) {
  while (code.length > 0) {
    bits(code.bits >> --code.length, 1);
  }
}

std::vector<u8> random_code_lengths(Random& random, size_t symbols) {
  const int depth_bias = random.between(1, 4);
  std::vector<u8> lengths = {1, 1};
  while (lengths.size() < symbols) {
    const size_t leaf =
        random.one_in(depth_bias) ? lengths.size() - 1 : random.bits() % lengths.size();
    if (lengths[leaf] < 15) {
      lengths.push_back(++lengths[leaf]);
    } else {
      std::swap(lengths[leaf], lengths[random.bits() % lengths.size()]);
    }
  }
  std::ranges::rotate(lengths, lengths.begin() + random.between(0, static_cast<int>(symbols) - 1));
  return lengths;
}

DeflateWriter one_random_block(Random& random, size_t inflated_bytes) {
  DeflateWriter writer;
  writer.begin_dynamic(random_code_lengths(random, 286), random_code_lengths(random, 30), true);
  writer.symbol(0);
  while (writer.inflated().size() < inflated_bytes) {
    if (random.one_in(12)) {
      const int farthest = std::min<int>(1 << random.between(0, 15), writer.inflated().size());
      writer.match(random.between(3, random.one_in(9) ? 258 : 9),
                   random.one_in(9) ? farthest : random.between(1, farthest));
    } else {
      writer.symbol(random.between(0, 255));
    }
  }
  writer.end_block();
  return writer;
}

}  // namespace pixrush::test
