#pragma once

#include <png.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "core/cancel_token.hpp"
#include "formats/png/shape.hpp"
#include "pixel/target.hpp"

namespace pixrush::png {

// libpng on a file in memory, with its expand transform. Its failures throw Error.
class Reader {
 public:
  // Reads up to the pixel data, and allocates nothing that depends on the picture's size. It skips
  // a CgBI chunk. If `next_chunk` is given, its chunks follow `file`.
  explicit Reader(Bytes file, std::function<Bytes()> next_chunk = {});
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() = default;

  // Without the orientation, which libpng does not know.
  [[nodiscard]] pixel::Stored stored() const;
  // These two only before start_rows().
  [[nodiscard]] Shape shape() const;
  // If the samples are indices, or grey of under 8 bits, each value's expanded channels, with the
  // first in the lowest byte. Otherwise it is empty.
  [[nodiscard]] std::vector<u32> palette() const;
  // Throws unless the picture is still `expected`.
  void start_rows(const pixel::Stored& expected, CancelToken& cancel);
  // Fills the view with the next rows of stored(), which for an interlaced picture must be all.
  // Rows that were read before a failure stay.
  void read_rows(const ImageView& view);
  // Checks the last of the pixel data's chunks, and those that follow it.
  void read_end() const;

  [[nodiscard]] const std::string& warning() const { return warning_; }

 private:
  struct Handles {
    png_structp library = nullptr;
    png_infop info = nullptr;
    Handles() = default;
    Handles(const Handles&) = delete;
    Handles& operator=(const Handles&) = delete;
    ~Handles() { png_destroy_read_struct(&library, &info, nullptr); }
  };

  [[nodiscard]] bool has_transparency() const;
  void give(u8* into, size_t size);
  [[nodiscard]] bool is_past_rows() const;
  void check_current_chunk() const;

  Bytes file_;
  Bytes unread_;
  std::function<Bytes()> next_chunk_;
  size_t spare_bytes_ = 0;  // Of the stream, after the last row.
  std::string warning_;
  int passes_ = 0;
  int rows_read_ = 0;
  int row_ = -1;  // While it is being read.
  CancelToken* cancel_ = nullptr;
  Handles png_;
};

}  // namespace pixrush::png
