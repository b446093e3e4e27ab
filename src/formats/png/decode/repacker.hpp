// Gives libpng the rows of a file whose pixel data it cannot read as it stands.
//
// libpng stops at the first error in the IDAT chunks or their stream, and drops the rows that it
// has not yet delivered. So the repacker inflates the data itself, and writes all that comes out as
// a valid zlib stream of stored blocks, one IDAT chunk at a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/cancel_token.hpp"
#include "formats/png/parse/header.hpp"
#include "formats/png/parse/inflater.hpp"

namespace pixrush::png {

class Repacker {
 public:
  // With `partial`, the repacker continues after any damage that leaves the stream readable.
  Repacker(Bytes file, const Header& header, bool partial, CancelToken& cancel);

  // Returns the file up to its first IDAT chunk.
  [[nodiscard]] Bytes prefix() const { return prefix_; }
  // Returns the next IDAT chunk, which is valid until the next call. If the file lacks some of the
  // image's rows, throws `truncated` or `malformed` after returning all the rows that it has.
  Bytes next_chunk();

  // Call this after the last row. Returns the warning, if any, and throws as next_chunk() does.
  std::string finish();
  // Returns the first damage that was tolerated because of `partial`.
  [[nodiscard]] const std::optional<Error>& damage() const { return damage_; }

 private:
  void append_stored_block(Bytes piece);
  Bytes inflate_piece();
  // Gives the inflater more of the stream, and returns whether there was any.
  bool feed_inflater();
  bool open_next_idat();
  void check_filters(std::span<u8> piece);
  void add_damage(const Error& error);
  [[nodiscard]] Error data_ends() const;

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

}  // namespace pixrush::png
