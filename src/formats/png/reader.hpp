#pragma once

#include <png.h>

#include <functional>
#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "core/cancel_token.hpp"
#include "formats/png/format.hpp"
#include "pixel/target.hpp"

namespace pixrush::png {

// Reads a file in memory with libpng and its expand transform. libpng's errors are thrown as Error.
class Reader {
 public:
  // Reads up to the pixel data, skipping a CgBI chunk, and allocates nothing that depends on the
  // image's size. If `next_chunk` is given, the chunks that it returns follow `file`.
  explicit Reader(Bytes file, std::function<Bytes()> next_chunk = {});

  // The result lacks the orientation, which libpng does not know.
  [[nodiscard]] pixel::StoredImage stored() const;
  // Call shape() and palette() only before start_rows().
  [[nodiscard]] Shape shape() const;
  // Returns the expanded channels of each sample value, with the first channel in the lowest byte.
  // The result is empty unless the samples are palette indices, or grey of under 8 bits.
  [[nodiscard]] std::vector<u32> palette() const;
  // Throws unless the image still matches `expected`.
  void start_rows(const pixel::StoredImage& expected, bool keeps_indices, CancelToken& cancel);
  // Fills the view with the next rows, or with all rows if the image is interlaced. Rows that were
  // read before a failure stay in the view.
  void read_rows(const ImageView& view);
  // Checks the last IDAT chunk, and the chunks that follow it.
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
  void read_bytes(u8* into, size_t size);
  [[nodiscard]] bool is_past_rows() const;
  void check_current_chunk() const;

  Bytes file_;
  Bytes unread_;
  std::function<Bytes()> next_chunk_;
  size_t extra_bytes_ = 0;  // The bytes of the zlib stream that were read after the last row.
  std::string warning_;
  int passes_ = 0;
  int rows_read_ = 0;
  int row_ = -1;  // The row that is being read, or -1.
  CancelToken* cancel_ = nullptr;
  Handles png_;
};

}  // namespace pixrush::png
