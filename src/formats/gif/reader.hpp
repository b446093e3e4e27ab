// Reads the frames of a GIF file in their order, through giflib.
#pragma once

#include <gif_lib.h>

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "core/bytes.hpp"
#include "pixrush/operators.hpp"
#include "pixrush/options.hpp"

namespace pixrush::gif {

// The RGB of each index. Indices past a colour table are black, and without a table all are grey.
using Palette = std::array<std::array<u8, 3>, 256>;

struct Frame {
  Crop box;  // This may reach outside the screen.
  bool is_interlaced;
  int disposal;           // One of giflib's constants, such as DISPOSE_BACKGROUND.
  int transparent_index;  // This is -1 if there is none.
};

class Reader {
 public:
  // The bytes must outlive the reader.
  explicit Reader(Bytes file);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  [[nodiscard]] Size screen() const { return {gif_->SWidth, gif_->SHeight}; }
  [[nodiscard]] u8 background_index() const {
    return gif_->SColorMap != nullptr ? gif_->SBackGroundColor : 0;
  }
  // These two hold what the extensions before the current frame gave.
  [[nodiscard]] const std::string& icc() const { return icc_; }
  [[nodiscard]] const std::string& xmp() const { return xmp_; }

  // Returns nothing at the trailer. Before the next call, the caller must read all of the frame's
  // rows or skip its pixels.
  std::optional<Frame> next_frame();
  [[nodiscard]] Palette palette() const;
  void read_row(std::span<u8> indices);
  void skip_pixels();

 private:
  struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  static int read_bytes(GifFileType* gif, GifByteType* to, int count);
  void read_extension(GraphicsControlBlock& control);
  void check(int status) const;
  [[noreturn]] void fail_with(int error) const;

  Bytes rest_;
  bool has_met_end_ = false;
  std::unique_ptr<GifFileType, Close> gif_;
  std::string icc_;
  std::string xmp_;
};

}  // namespace pixrush::gif
