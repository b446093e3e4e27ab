#include "formats/tiff/decode/rows.hpp"

#include <libdeflate.h>

#include <algorithm>

namespace pixrush::tiff {
namespace {

// With a stride that is known at compile time, the sums stay in registers.
template <size_t kStride, class Sample>
void add_differences(std::span<Sample> samples) {
  std::array<Sample, kStride> sums{};
  for (size_t at = 0; at < samples.size(); at += kStride) {
    for (size_t c = 0; c < kStride; ++c) {
      samples[at + c] = sums[c] += samples[at + c];
    }
  }
}

template <class Sample>
void add_differences(std::span<u8> row, size_t stride) {
  const std::span samples(reinterpret_cast<Sample*>(row.data()), row.size() / sizeof(Sample));
  if (stride == 1) {
    add_differences<1>(samples);
  } else if (stride == 3) {
    add_differences<3>(samples);
  } else {
    for (size_t at = stride; at < samples.size(); ++at) {
      samples[at] += samples[at - stride];
    }
  }
}

}  // namespace

const u8* RowDecoder::decode(const Chunk& chunk) {
  const Page& page = *page_;
  const size_t row_bytes = page.row_bytes();
  Bytes data = chunk.data;
  if (page.is_bit_reversed) {
    data_.assign(data.begin(), data.end());
    reverse_bits(data_);
    data = data_;
  }
  if (page.scheme == Scheme::none) {
    if (data.size() == chunk.rows * row_bytes && (!page.is_big_endian || page.format.bits <= 8)) {
      return data.data();
    }
    rows_.assign(data.begin(), data.end());
    rows_.resize(chunk.rows * row_bytes);
  } else if (page.scheme == Scheme::deflate) {
    inflate(data, chunk.shown.bottom * row_bytes);
  } else {
    if (!libtiff_) {
      libtiff_.emplace(page);
    }
    rows_.assign(chunk.rows * row_bytes, 0);
    libtiff_->decompress(data, rows_);
  }
  for (int y = chunk.shown.top; y < chunk.shown.bottom; ++y) {
    restore_row(std::span(rows_).subspan(y * row_bytes, row_bytes));
  }
  return rows_.data();
}

// libtiff would accept a stream that damage has made too long, without its checksum. A sound last
// strip may hold as many rows as the others, and a sound tile only those within the image.
void RowDecoder::inflate(Bytes data, size_t needed_bytes) {
  if (!inflater_) {
    inflater_.reset(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  }
  if (!inflater_) {
    throw std::bad_alloc();
  }
  rows_.resize(page_->chunk_height * page_->row_bytes());
  size_t bytes = 0;
  if (libdeflate_zlib_decompress(inflater_.get(), data.data(), data.size(), rows_.data(),
                                 rows_.size(), &bytes) != LIBDEFLATE_SUCCESS) {
    fail(ErrorKind::malformed, "the deflate data is damaged");
  }
  if (bytes < needed_bytes) {
    fail(ErrorKind::malformed, "the deflate data holds ", bytes, " of ", needed_bytes, " bytes");
  }
}

void RowDecoder::restore_row(std::span<u8> row) {
  const Page& page = *page_;
  const size_t sample_bytes = page.format.bits % 8 == 0 ? page.format.bits / 8 : 1;
  if (page.predictor == Predictor::floating_point) {
    // The row has a plane for each byte of a sample, from the most significant on.
    add_differences<u8>(row, page.chunk_samples);
    planes_.assign(row.begin(), row.end());
    const size_t count = row.size() / sample_bytes;
    for (size_t plane = 0; plane < sample_bytes; ++plane) {
      for (size_t i = 0; i < count; ++i) {
        row[(i + 1) * sample_bytes - 1 - plane] = planes_[plane * count + i];
      }
    }
    return;
  }
  if (page.is_big_endian) {
    swap_bytes(sample_bytes, row);
  }
  if (page.predictor == Predictor::horizontal) {
    constexpr std::array<void (*)(std::span<u8>, size_t), 4> kBySize = {
        add_differences<u8>, add_differences<u16>, add_differences<u32>, add_differences<u64>};
    kBySize.at(std::countr_zero(sample_bytes))(row, page.chunk_samples);
  }
}

}  // namespace pixrush::tiff
