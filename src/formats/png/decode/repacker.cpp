#include "formats/png/decode/repacker.hpp"

#include <algorithm>
#include <iterator>

#include "core/fail.hpp"
#include "formats/png/parse/chunks.hpp"

namespace pixrush::png {
namespace {

// The last chunk of a file may be truncated, so this function needs only its length and type.
bool starts_with_chunk(Bytes unread, std::string_view type) {
  return unread.size() >= kChunkHeaderBytes && as_text(type_of(unread)) == type;
}

// Skips complete chunks, up to the next IDAT chunk or the last chunk.
Bytes from_next_idat(Bytes unread) {
  for (Bytes chunk; !starts_with_chunk(unread, "IDAT") && !starts_with_chunk(unread, "IEND") &&
                    !(chunk = first_chunk(unread)).empty();) {
    unread = unread.subspan(chunk.size());
  }
  return unread;
}

}  // namespace

Repacker::Repacker(Bytes file, const Header& header, bool partial, CancelToken& cancel)
    : shape_(header.shape),
      partial_(partial),
      cancel_(&cancel),
      unread_chunks_(from_next_idat(file.subspan(kSignature.size()))),
      inflater_({}, header.is_cgbi ? Inflater::Wrapper::raw : Inflater::Wrapper::zlib),
      total_bytes_(shape_.inflated_bytes()) {
  prefix_ = file.first(file.size() - unread_chunks_.size());
}

Bytes Repacker::next_chunk() {
  check_unchanged(written_bytes_ < total_bytes_);
  const bool is_first = chunk_.empty();
  chunk_.assign({0, 0, 0, 0, 'I', 'D', 'A', 'T'});
  if (is_first) {
    // libpng reads a chunk before it is asked for any row, so this chunk has only the zlib header.
    chunk_.insert(chunk_.end(), {0x78, 0x01});
  } else {
    append_stored_block(inflate_piece());
  }
  std::ranges::copy(big_endian_bytes(chunk_.size() - kChunkHeaderBytes), chunk_.begin());
  std::ranges::copy(big_endian_bytes(crc32_z(0, &chunk_[4], chunk_.size() - 4)),
                    std::back_inserter(chunk_));
  return chunk_;
}

// Appends a stored block (RFC 1951, 3.2.4). The Adler-32 follows the last block.
void Repacker::append_stored_block(Bytes piece) {
  static_assert(Inflater::kMaxPieceBytes <= flate::kMaxStoredBytes);
  const u32 size = piece.size();
  const bool is_last = written_bytes_ + size == total_bytes_;
  for (const u32 field : {is_last ? 1U : 0U, size, size >> 8, ~size, ~size >> 8}) {
    chunk_.push_back(field);
  }
  chunk_.insert(chunk_.end(), piece.begin(), piece.end());
  const std::span<u8> copy = std::span(chunk_).last(size);
  check_filters(copy);
  adler_ = adler32_z(adler_, copy.data(), size);
  written_bytes_ += size;
  if (is_last) {
    std::ranges::copy(big_endian_bytes(adler_), std::back_inserter(chunk_));
  }
}

// zlib may give bytes and report damage in one call, and those bytes come before the damage.
Bytes Repacker::inflate_piece() {
  while (true) {
    cancel_->check();
    if (inflater_.may_have_more()) {
      if (const Bytes piece = inflater_.take(total_bytes_ - written_bytes_); !piece.empty()) {
        return piece;
      }
    } else if (inflater_.has_ended()) {
      fail(ErrorKind::truncated, "the pixel data is shorter than the header says");
    } else if (!inflater_.needs_input()) {
      fail(ErrorKind::malformed, "IDAT: ", inflater_.damage());
    } else if (!feed_inflater()) {
      throw data_ends();
    }
  }
}

bool Repacker::feed_inflater() {
  // Empty blocks inflate to nothing, so this bounds the time between two checks for cancellation.
  constexpr size_t kMaxFedBytes = 8 << 10;
  if (unread_content_.empty() && !open_next_idat()) {
    return false;
  }
  const Bytes part = unread_content_.first(std::min(unread_content_.size(), kMaxFedBytes));
  unread_content_ = unread_content_.subspan(part.size());
  inflater_.feed(part);
  return true;
}

bool Repacker::open_next_idat() {
  const Bytes unread = from_next_idat(unread_chunks_);
  if (!starts_with_chunk(unread, "IDAT")) {
    return false;
  }
  if (unread.size() < unread_chunks_.size()) {
    add_damage(Error(ErrorKind::malformed, "another chunk lies between two IDAT chunks"));
  }
  const Bytes chunk = first_chunk(unread);
  if (chunk.empty()) {
    const Bytes cut = unread.subspan(kChunkHeaderBytes);
    unread_content_ =
        cut.first(std::min<size_t>(cut.size(), big_endian_32(snapshot<4>(unread), 0)));
    unread_chunks_ = {};
    // This is reported last. If the rows run out as well, that error says more.
    is_last_crc_missing_ = true;
    return true;
  }
  if (!has_valid_crc(chunk)) {
    add_damage(Error(ErrorKind::malformed, "IDAT: CRC error"));
  }
  unread_content_ = content_of(chunk);
  unread_chunks_ = unread.subspan(chunk.size());
  return true;
}

// A row with an unknown filter is given as unfiltered, since later rows may not depend on it.
void Repacker::check_filters(std::span<u8> piece) {
  for (PassSize pass = shape_.size_of(pass_); next_row_byte_ < written_bytes_ + piece.size();) {
    if (rows_begun_in_pass_ == pass.rows) {
      pass = shape_.size_of(++pass_);
      rows_begun_in_pass_ = 0;
      continue;
    }
    if (u8& filter = piece[next_row_byte_ - written_bytes_]; filter >= kFilters) {
      add_damage(Error(ErrorKind::malformed, "bad adaptive filter value"));
      filter = static_cast<u8>(Filter::none);
    }
    ++rows_begun_in_pass_;
    next_row_byte_ += pass.row_bytes + 1;
  }
}

void Repacker::add_damage(const Error& error) {
  if (!partial_) {
    throw Error(error);
  }
  damage_ = damage_.value_or(error);
}

Error Repacker::data_ends() const {
  const u64 row = written_bytes_ / (shape_.size_of(0).row_bytes + 1);
  return {ErrorKind::truncated,
          shape_.is_interlaced ? concat("the data ends in pass ", pass_ + 1, " of ", kAdam7Passes)
                               : concat("the data ends in row ", row, " of ", shape_.height)};
}

std::string Repacker::finish() {
  if (is_last_crc_missing_) {
    add_damage(Error(ErrorKind::truncated, "the file ends inside an IDAT chunk"));
  }
  if (damage_) {
    return damage_->what();
  }
  // Every row is there, so anything that follows can only cause a warning.
  partial_ = true;
  for (bool has_input = true; has_input && !inflater_.has_ended();) {
    cancel_->check();
    if (inflater_.may_have_more()) {
      if (!inflater_.take(1).empty()) {
        return "IDAT: Too much image data";
      }
    } else if (inflater_.needs_input()) {
      has_input = feed_inflater();
    } else if (inflater_.damage() == "incorrect data check") {
      return "IDAT: the Adler-32 is wrong";
    } else {
      return concat("after the last row: IDAT: ", inflater_.damage());
    }
  }
  if (!inflater_.has_ended()) {
    return "IDAT: the stream lacks its end or its Adler-32";
  }
  return damage_ ? concat("after the last row: ", damage_->cause()) : "";
}

}  // namespace pixrush::png
