#include "formats/png/decode/cpu.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "formats/png/parse/chunks.hpp"
#include "formats/png/parse/inflater.hpp"
#include "formats/png/reader.hpp"
#include "pixel/fill_target.hpp"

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

// Gives libpng the rows of a file whose pixel data it cannot read as it stands.
//
// libpng stops at the first error in the IDAT chunks or their stream, and drops the rows that it
// has not yet delivered. So the repacker inflates the data itself, and writes all that comes out as
// a valid zlib stream of stored blocks, one IDAT chunk at a time.
class Repacker {
 public:
  // With `partial`, the repacker continues after any damage that leaves the stream readable.
  Repacker(Bytes file, const Header& header, bool partial, CancelToken& cancel)
      : shape_(header.shape),
        partial_(partial),
        cancel_(&cancel),
        unread_chunks_(from_next_idat(file.subspan(kSignature.size()))),
        inflater_({}, header.is_cgbi ? Inflater::Wrapper::raw : Inflater::Wrapper::zlib),
        total_bytes_(shape_.inflated_bytes()) {
    prefix_ = file.first(file.size() - unread_chunks_.size());
  }

  // Returns the file up to its first IDAT chunk.
  [[nodiscard]] Bytes prefix() const { return prefix_; }

  // Returns the next IDAT chunk, which is valid until the next call. If the file lacks some of the
  // image's rows, throws `truncated` or `malformed` after returning all the rows that it has.
  Bytes next_chunk() {
    check_unchanged(written_bytes_ < total_bytes_);
    const bool is_first = chunk_.empty();
    chunk_.assign({0, 0, 0, 0, 'I', 'D', 'A', 'T'});
    if (is_first) {
      // libpng reads a chunk before it is asked for a row, so this chunk has only the zlib header.
      chunk_.insert(chunk_.end(), {0x78, 0x01});
    } else {
      append_stored_block(inflate_piece());
    }
    std::ranges::copy(big_endian_bytes(chunk_.size() - kChunkHeaderBytes), chunk_.begin());
    std::ranges::copy(big_endian_bytes(crc32_z(0, &chunk_[4], chunk_.size() - 4)),
                      std::back_inserter(chunk_));
    return chunk_;
  }

  // Call this after the last row. Returns the warning, if any, and throws as next_chunk() does.
  std::string finish() {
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

  // Returns the first damage that was tolerated because of `partial`.
  [[nodiscard]] const std::optional<Error>& damage() const { return damage_; }

 private:
  // Appends a stored block (RFC 1951, 3.2.4). The Adler-32 follows the last block.
  void append_stored_block(Bytes piece) {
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
  Bytes inflate_piece() {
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

  // Gives the inflater more of the stream, and returns whether there was any.
  bool feed_inflater() {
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

  bool open_next_idat() {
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
  void check_filters(std::span<u8> piece) {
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

  void add_damage(const Error& error) {
    if (!partial_) {
      throw Error(error);
    }
    damage_ = damage_.value_or(error);
  }

  [[nodiscard]] Error data_ends() const {
    const u64 row = written_bytes_ / (shape_.size_of(0).row_bytes + 1);
    return {ErrorKind::truncated,
            shape_.is_interlaced ? concat("the data ends in pass ", pass_ + 1, " of ", kAdam7Passes)
                                 : concat("the data ends in row ", row, " of ", shape_.height)};
  }

  Shape shape_;
  bool partial_;
  CancelToken* cancel_;
  Bytes prefix_;
  Bytes unread_chunks_;
  Bytes unread_content_;  // The unread part of the current IDAT chunk.
  bool is_last_crc_missing_ = false;
  Inflater inflater_;
  u64 total_bytes_;  // The size of all filtered rows.
  u64 written_bytes_ = 0;
  // The position of the latest row that has begun, and the offset of the row after it.
  u32 pass_ = 0;
  u32 rows_begun_in_pass_ = 0;
  u64 next_row_byte_ = 0;
  u32 adler_ = 1;
  std::vector<u8> chunk_;
  std::optional<Error> damage_;
};

bool is_damage(const Error& error) {
  return error.kind() == ErrorKind::truncated || error.kind() == ErrorKind::malformed;
}

u8* row_of(const ImageView& view, int y) {
  return static_cast<u8*>(view.data) + y * view.pitch_bytes;
}

// Converts the expanded rows of a CgBI file to those of a standard PNG. Palette indices and the
// palette's colours are stored as in any PNG.
template <class Sample>
void undo_cgbi(const ImageView& view, const Shape& shape) {
  constexpr u32 kMaxSample = std::numeric_limits<Sample>::max();
  const bool has_color = shape.channels >= 3;
  const bool has_alpha_channel = shape.channels % 2 == 0;
  for (int y = 0; y < view.height; ++y) {
    auto* pixel = reinterpret_cast<Sample*>(row_of(view, y));
    for (int x = 0; x < view.width; ++x, pixel += view.channels) {
      if (has_color) {
        std::swap(pixel[0], pixel[2]);
      }
      const u32 alpha = has_alpha_channel ? pixel[view.channels - 1] : kMaxSample;
      for (int c = 0; alpha > 0 && alpha < kMaxSample && c < view.channels - 1; ++c) {
        pixel[c] = std::min((pixel[c] * kMaxSample + alpha / 2) / alpha, kMaxSample);
      }
    }
  }
}

void fill_from(Reader& reader, const Header& header, const pixel::Target& target,
               CancelToken& cancel, const std::function<void(const ImageView&)>& read) {
  const Shape shape = reader.shape();
  reader.start_rows(header.stored, header.shows_indices, cancel);
  pixel::fill_target(header.stored, target, cancel, read,
                     shape.is_interlaced ? pixel::Rows::all_at_once : pixel::Rows::in_bands);
}

// Returns the warning.
std::string decode_directly(Bytes file, const Header& header, const pixel::Target& target,
                            CancelToken& cancel) {
  Reader reader(file);
  fill_from(reader, header, target, cancel, [&](const ImageView& view) { reader.read_rows(view); });
  // Reading the last row checks the pixel data's checksums, so this concerns only what follows.
  const std::optional<Error> error = failure_of([&] { reader.read_end(); });
  return error ? concat("after the pixel data: ", error->cause()) : reader.warning();
}

// Returns the warning.
std::string decode_repacked(Bytes file, const Header& header, const pixel::Target& target,
                            bool partial, CancelToken& cancel) {
  Repacker repacker(file, header, partial, cancel);
  Reader reader(repacker.prefix(), [&] { return repacker.next_chunk(); });
  std::optional<Error> failure;
  fill_from(reader, header, target, cancel, [&](const ImageView& view) {
    for (int y = 0; partial && y < view.height; ++y) {
      std::memset(row_of(view, y), 0, view.row_bytes());
    }
    if (!failure) {
      failure = failure_of([&] { reader.read_rows(view); });
    }
    if (failure && (!partial || !is_damage(*failure))) {
      throw Error(*failure);
    }
    if (header.is_cgbi) {
      (view.dtype == DType::uint8 ? undo_cgbi<u8> : undo_cgbi<u16>)(view, header.shape);
    }
  });
  std::string warning = failure ? repacker.damage().value_or(*failure).what() : repacker.finish();
  warn(warning, header.warning);
  return warning;
}

}  // namespace

// Repacking takes further passes over the rows, so a standard file is first read without it.
std::string decode_on_cpu(Bytes file, const Header& header, const pixel::Target& target,
                          bool partial, CancelToken& cancel) {
  if (!header.is_cgbi) {
    try {
      return decode_directly(file, header, target, cancel);
    } catch (const Error& error) {
      if (!is_damage(error)) {
        throw;
      }
    }
  }
  return decode_repacked(file, header, target, partial, cancel);
}

}  // namespace pixrush::png
