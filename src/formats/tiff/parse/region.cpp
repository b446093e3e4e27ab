#include "formats/tiff/parse/region.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace pixrush::tiff {
namespace {

// Returns the most pixels that one byte of a chunk's data can hold, if the scheme has such a bound.
std::optional<u64> max_pixels_per_byte(const Page& page) {
  const auto from_ratio = [&](u64 ratio) {
    return divide_up(8 * ratio, u64{page.chunk_samples} * page.format.bits);
  };
  switch (page.scheme) {
    case Scheme::none:
      return from_ratio(1);
    case Scheme::packbits:
      return from_ratio(64);
    case Scheme::deflate:
      return from_ratio(1032);
    case Scheme::lzw:
      return from_ratio(4096);
    default:
      // A row of a fax takes at least a bit.
      return page.is_fax() ? std::optional(u64{8} * page.chunk_width) : std::nullopt;
  }
}

// Bounds the memory for the list of chunks and for one chunk, and the pixels of them all.
void check_geometry(const Page& page, const Crop& box, const Limits& limits) {
  constexpr u64 kMaxChunks = 1 << 22;
  const u64 across = (box.right - 1) / page.chunk_width - box.left / page.chunk_width + 1;
  const u64 down = (box.bottom - 1) / page.chunk_height - box.top / page.chunk_height + 1;
  if (across * down > kMaxChunks / page.planes) {
    fail(ErrorKind::too_large, "the region has more than ", kMaxChunks, " strips or tiles");
  }
  // Uncompressed chunks are used where they lie, and any other is decoded whole.
  if (page.scheme == Scheme::none) {
    check_file_bytes(page.row_bytes(), {.file_bytes = std::numeric_limits<u32>::max()});
    return;
  }
  const u64 max_pixels =
      limits.pixels / divide_up(divide_up(page.row_bytes(), page.chunk_width) * page.planes, 8);
  check_pixels(page.chunk_width, page.chunk_height, {.pixels = max_pixels});
  // A square region touches at most four times its pixels, and a thin one may touch many more.
  if (across * down / 4 > max_pixels / (u64{page.chunk_width} * page.chunk_height)) {
    fail(ErrorKind::too_large, "the region touches ", across * down, " strips or tiles of ",
         page.chunk_width, " x ", page.chunk_height,
         " pixels, which is over four times the limit of ", max_pixels);
  }
}

// Appends the chunks of one plane, and the ranges that the file's tables give for them.
void list_chunks(const Page& page, const Crop& box, u32 plane, const Parser& parser,
                 std::vector<Chunk>& chunks, std::vector<codec::ByteRange>& ranges) {
  const u64 first_column = box.left / page.chunk_width;
  const u64 columns = (box.right - 1) / page.chunk_width + 1 - first_column;
  const u64 first_row = box.top / page.chunk_height;
  const u64 end_row = (box.bottom - 1) / page.chunk_height + 1;
  // Whole rows of chunks follow each other in the tables, and are read together.
  const u64 rows_in_read = columns == page.chunks_across() ? end_row - first_row : 1;
  for (u64 row = first_row; row < end_row; row += rows_in_read) {
    const u64 first = (plane * page.chunks_down() + row) * page.chunks_across() + first_column;
    const std::vector<u64> offsets = parser.numbers(page.offsets, first, rows_in_read * columns);
    const std::vector<u64> counts = page.byte_counts
                                        ? parser.numbers(*page.byte_counts, first, offsets.size())
                                        : std::vector<u64>(offsets.size(), ~u64{0});
    for (size_t i = 0; i < offsets.size(); ++i) {
      const auto left = static_cast<i64>((first_column + i % columns) * page.chunk_width);
      const auto top = static_cast<i64>((row + i / columns) * page.chunk_height);
      const auto clamped = [](i64 value, i64 side) {
        return static_cast<int>(std::clamp<i64>(value, 0, side));
      };
      const Crop shown{clamped(box.left - left, page.chunk_width),
                       clamped(box.top - top, page.chunk_height),
                       clamped(box.right - left, page.chunk_width),
                       clamped(box.bottom - top, page.chunk_height)};
      const u32 rows =
          page.is_tiled ? page.chunk_height : std::min<u32>(page.chunk_height, page.height - top);
      chunks.push_back({.shown = shown,
                        .at = {static_cast<int>(left + shown.left - box.left),
                               static_cast<int>(top + shown.top - box.top)},
                        .rows = rows,
                        .plane = plane,
                        .index = first + i,
                        .data = {}});
      ranges.push_back({offsets[i], counts[i]});
    }
  }
}

// Limits a range to the file, and an uncompressed chunk to the rows that are shown.
void trim(const Page& page, u64 file_bytes, Chunk& chunk, codec::ByteRange& range) {
  const bool is_only_chunk = page.offsets.count == 1;
  // Writers often get the count of a single uncompressed strip wrong, and libtiff ignores it too.
  bool has_count = page.byte_counts.has_value();
  if (is_only_chunk && range.offset != 0 && (page.scheme == Scheme::none || range.bytes == 0)) {
    range.bytes = ~u64{0};
    has_count = false;
  }
  if (range.bytes == 0 || range.offset == 0) {
    range = {};
    return;
  }
  const u64 in_file = file_bytes - std::min(range.offset, file_bytes);
  bool is_cut = in_file == 0;
  if (page.scheme == Scheme::none) {
    const u64 skipped = chunk.shown.top * page.row_bytes();
    const u64 present = std::min(range.bytes, in_file);
    chunk.rows = chunk.shown.bottom - chunk.shown.top;
    chunk.shown.bottom -= std::exchange(chunk.shown.top, 0);
    is_cut = present < skipped + chunk.rows * page.row_bytes();
    range = {range.offset + skipped,
             std::min(present - std::min(present, skipped), chunk.rows * page.row_bytes())};
  } else {
    is_cut = is_cut || (has_count && range.bytes > in_file);
    range.bytes = std::min(range.bytes, in_file);
  }
  range.offset = range.bytes == 0 ? 0 : range.offset;
  if (is_cut) {
    chunk.error = error_in(page, chunk, {ErrorKind::truncated, "the data ends"});
  }
}

// A small file must not make the decoder take much memory, for the region or for one chunk.
void check_sizes(const Page& page, std::span<const Chunk> chunks,
                 std::span<const codec::ByteRange> ranges, const Limits& limits, bool partial) {
  u64 bytes = 0;
  u64 rows = 0;
  for (size_t i = 0; i < chunks.size(); ++i) {
    check_file_bytes(bytes += ranges[i].bytes, limits);
    rows += ranges[i].bytes > 0 || chunks[i].error ? chunks[i].rows : 0;
    if (ranges[i].bytes == 0 && !partial) {
      check_plausible(page.chunk_width, chunks[i].rows, 0, 1);
    }
  }
  if (const std::optional<u64> bound = max_pixels_per_byte(page); bound && !partial) {
    check_plausible(page.chunk_width, rows, bytes, *bound);
  }
}

DecodeOptions options_for_embedded(const Page& page, const Chunk& chunk) {
  // libtiff writes no JFIF segment, and the writers that do hold YCbCr whatever their tags say.
  const bool is_jfif = as_text(chunk.data).starts_with("\xFF\xD8\xFF\xE0") &&
                       page.embedded.colorspace == ColorSpace::rgb;
  // WebP leaves out alpha that is opaque.
  const bool adds_alpha = page.scheme == Scheme::webp && page.chunk_samples == 4;
  return {.mode = adds_alpha ? Mode::rgba : Mode::native,
          .orient = false,
          .colorspace = is_jfif ? ColorSpace::automatic : page.embedded.colorspace};
}

void parse_embedded(const Page& page, const Limits& limits, Chunk& chunk) {
  if (!page.embedded.codec->sniff(chunk.data)) {
    fail(ErrorKind::malformed, "the data is not ", page.embedded.codec->title);
  }
  std::unique_ptr<codec::ParsedImage> image = page.embedded.decoder->parse(chunk.data, limits);
  const DecodeOptions options = options_for_embedded(page, chunk);
  image->select({.mode = options.mode});
  const ImageView own = pixel::native_view(image->stored());
  // RowsPerStrip may exceed the height of an image that has one strip.
  const bool may_be_taller = !page.is_tiled && page.chunks_down() == 1;
  if (own.width < chunk.shown.right || own.height < chunk.shown.bottom ||
      std::cmp_greater(own.width, page.chunk_width) ||
      (!may_be_taller && std::cmp_greater(own.height, page.chunk_height)) ||
      (options.mode == Mode::native && std::cmp_not_equal(own.channels, page.chunk_samples)) ||
      own.dtype != page.format.dtype() || image->stored().bits > page.format.bits) {
    fail(ErrorKind::malformed, "the data holds ", own.width, " x ", own.height, " pixels of ",
         own.channels, " ", to_string(own.dtype), " samples, unlike the directory");
  }
  image->prepare(options);
  if (const std::optional<u64> bound = image->max_pixels_per_byte()) {
    check_plausible(own.width, own.height, chunk.data.size(), *bound);
  }
  chunk.embedded = std::move(image);
}

}  // namespace

Region read_region(const Page& page, const Crop& box, const Parser& parser, codec::FileReader& file,
                   const Limits& limits, bool partial) {
  check_geometry(page, box, limits);
  Region region;
  std::vector<codec::ByteRange> ranges;
  for (u32 plane = 0; plane < page.planes; ++plane) {
    list_chunks(page, box, plane, parser, region.chunks, ranges);
  }
  const auto check = [partial](const Chunk& chunk) {
    if (chunk.error && !partial) {
      throw Error(*chunk.error);
    }
  };
  for (size_t i = 0; i < ranges.size(); ++i) {
    trim(page, file.size(), region.chunks[i], ranges[i]);
    check(region.chunks[i]);
  }
  check_sizes(page, region.chunks, ranges, limits, partial);
  const std::vector<Bytes> parts = file.gather(ranges);
  for (size_t i = 0; i < parts.size(); ++i) {
    Chunk& chunk = region.chunks[i];
    chunk.data = parts[i];
    region.data_bytes += chunk.data.size();
    if (page.embedded.codec != nullptr && i + 1 < parts.size() && !parts[i + 1].empty()) {
      // The parser would wait for the first and the last bytes in turn.
      __builtin_prefetch(&parts[i + 1].front());
      __builtin_prefetch(&parts[i + 1].back());
    }
    if (page.embedded.codec != nullptr && !chunk.data.empty()) {
      if (const std::optional<Error> error =
              failure_of([&] { parse_embedded(page, limits, chunk); })) {
        // The directory's values are the arguments that did not fit.
        const bool is_argument = error->kind() == ErrorKind::invalid_argument;
        chunk.error = error_in(
            page, chunk,
            {is_argument ? ErrorKind::malformed : error->kind(), std::string(error->cause())});
      }
      check(chunk);
    }
  }
  return region;
}

Error error_in(const Page& page, const Chunk& chunk, const Error& error) {
  return {error.kind(),
          concat(page.is_tiled ? "tile " : "strip ", chunk.index, ": ", error.cause())};
}

pixel::Target samples_target(const Page& page, const Chunk& chunk) {
  return pixel::plan_target(chunk.embedded->stored(), options_for_embedded(page, chunk),
                            chunk.shown);
}

}  // namespace pixrush::tiff
