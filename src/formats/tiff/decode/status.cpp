// Decides which TIFF files the kernels support, and interprets their reports.
#include <algorithm>

#include "formats/tiff/decode/plan.hpp"

namespace pixrush::tiff {
namespace {

Error refusal_of(std::string_view what) {
  return {ErrorKind::unsupported, concat("the cuda engine does not take TIFF with ", what)};
}

std::optional<Error> check_samples(const TiffImage& image, const pixel::Target& target) {
  const Page& page = image.page();
  const pixel::SampleFormat& format = page.format;
  const bool is_unsigned = format.number == pixel::Number::unsigned_integer;
  if (page.embedded.codec == nullptr
          ? format.bits != 8 && format.bits != 16 && (format.bits != 32 || is_unsigned)
          : format.bits < 8 || format.bits > 16) {
    return refusal_of(concat(is_unsigned ? "unsigned " : "", "samples of ", format.bits, " bits"));
  }
  if (page.chunk_samples > kMaxChunkSamples ||
      page.chunk_samples * divide_up(format.bits, 8) > kLaneBytes) {
    return refusal_of(concat(page.chunk_samples, " interleaved samples"));
  }
  if ((!is_unsigned || target.mode == Mode::bands) && !shows_samples(image, target)) {
    return refusal_of("bands, or signed or floating-point samples, that are converted or turned");
  }
  return std::nullopt;
}

std::optional<Error> check_chunk(const Page& page, const Chunk& chunk) {
  if (chunk.error) {
    return chunk.error;
  }
  if (chunk.is_sparse()) {
    return page.nodata == 0 ? std::nullopt
                            : std::optional(refusal_of("missing tiles whose value is not 0"));
  }
  // One warp walks all runs of PackBits, and positions of bits must fit in 32 bits.
  const size_t max_coded_bytes = page.scheme == Scheme::packbits ? 16 * kMiB : 255 * kMiB;
  const size_t max_bytes = page.scheme == Scheme::none ? flate::kMaxInflatedBytes : max_coded_bytes;
  if (chunk.data.size() > max_bytes || chunk.rows * page.row_bytes() > flate::kMaxInflatedBytes) {
    return Error(ErrorKind::too_large,
                 concat("the cuda engine takes such strips or tiles of up to ", max_bytes,
                        " bytes, which decode to at most ", flate::kMaxInflatedBytes));
  }
  if (chunk.embedded) {
    return chunk.embedded->unsupported_reason(Engine::cuda, {});
  }
  if (page.scheme == Scheme::deflate && chunk.data.size() <= flate::kZlibHeaderBytes) {
    return error_in(page, chunk, {ErrorKind::truncated, "the data ends"});
  }
  return std::nullopt;
}

}  // namespace

bool shows_samples(const TiffImage& image, const pixel::Target& target) {
  const pixel::SampleFormat& format = image.sample_format();
  return (image.form() == pixel::Form::samples || format.is_picture()) &&
         !image.expands_palette() && !image.inverts_inks() && target.mode == image.stored().mode &&
         target.view.dtype == format.dtype() && target.placement.is_upright() &&
         std::cmp_equal(target.view.channel_stride_bytes, size_of(format.dtype()));
}

std::optional<Error> cuda_unsupported_reason(const TiffImage& image, const pixel::Target& target) {
  using enum Scheme;
  const Page& page = image.page();
  if (page.needs_rgba_interface || page.is_lab) {
    return refusal_of("old-style JPEG, or with YCbCr, Lab or LogLuv samples");
  }
  if (const codec::Codec* codec = page.embedded.codec) {
    if (!codec->decodes_on(Engine::cuda)) {
      return refusal_of(concat(codec->title, " compression"));
    }
  } else if (std::ranges::count(std::array{none, lzw, deflate, packbits}, page.scheme) == 0) {
    return refusal_of(concat("Compression ", static_cast<int>(page.scheme)));
  } else if (page.is_bit_reversed) {
    return refusal_of("FillOrder 2");
  }
  std::optional<Error> reason = check_samples(image, target);
  for (size_t i = 0; !reason && i < image.chunks().size(); ++i) {
    reason = check_chunk(page, image.chunks()[i]);
  }
  // The first clear code of old-style LZW, whose bits are in the other order, begins with a 0.
  if (const Bytes first = image.chunks().front().data;
      !reason && page.scheme == lzw && !first.empty() && first[0] == 0) {
    return refusal_of("old-style LZW");
  }
  return reason;
}

void check_status(Status status) {
  const auto found = [&](u32 flags) { return (status.flags & flags) != 0; };
  if (found(Status::kTooSlow)) {
    fail(ErrorKind::unsupported, "the cuda engine would take too long over this file's data");
  }
  if (found(Status::kNoClearCode)) {
    fail(ErrorKind::unsupported, "the cuda engine does not take LZW that lacks a clear code");
  }
  if (status.flags == flate::Report::kTooMuchData) {
    fail(ErrorKind::unsupported,
         "the cuda engine does not take deflate data that holds spare rows");
  }
  if (found(flate::Report::kWrongAdler)) {
    fail(ErrorKind::malformed, "the checksum of a strip or tile is wrong");
  }
  if (status.flags != 0) {
    fail(ErrorKind::malformed, "the data of a strip or tile is damaged or too short");
  }
}

}  // namespace pixrush::tiff
