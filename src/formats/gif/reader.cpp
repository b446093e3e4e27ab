#include "formats/gif/reader.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pixrush::gif {

Reader::Reader(Bytes file) : rest_(file) {
  int error = 0;
  gif_.reset(DGifOpen(this, read_bytes, &error));
  if (!gif_) {
    fail_with(error);
  }
}

std::optional<Frame> Reader::next_frame() {
  GraphicsControlBlock control{DISPOSAL_UNSPECIFIED, false, 0, NO_TRANSPARENT_COLOR};
  for (GifRecordType type = UNDEFINED_RECORD_TYPE; type != IMAGE_DESC_RECORD_TYPE;) {
    // A stray byte between blocks is skipped, as in Pillow.
    if (DGifGetRecordType(gif_.get(), &type) == GIF_ERROR && has_met_end_) {
      fail_with(gif_->Error);
    }
    if (type == TERMINATE_RECORD_TYPE) {
      return std::nullopt;
    }
    if (type == EXTENSION_RECORD_TYPE) {
      read_extension(control);
    }
  }
  check(DGifGetImageHeader(gif_.get()));
  const GifImageDesc& image = gif_->Image;
  return Frame{{image.Left, image.Top, image.Left + image.Width, image.Top + image.Height},
               image.Interlace,
               control.DisposalMode,
               control.TransparentColor};
}

Palette Reader::palette() const {
  const ColorMapObject* table =
      gif_->Image.ColorMap != nullptr ? gif_->Image.ColorMap : gif_->SColorMap;
  Palette colors{};
  for (int i = 0; std::cmp_less(i, colors.size()); ++i) {
    if (table == nullptr) {
      colors[i].fill(i);
    } else if (i < table->ColorCount) {
      colors[i] = {table->Colors[i].Red, table->Colors[i].Green, table->Colors[i].Blue};
    }
  }
  return colors;
}

void Reader::read_row(std::span<u8> indices) {
  check(DGifGetLine(gif_.get(), indices.data(), static_cast<int>(indices.size())));
}

void Reader::skip_pixels() {
  GifByteType* block = nullptr;
  do {
    check(DGifGetCodeNext(gif_.get(), &block));
  } while (block != nullptr);
}

int Reader::read_bytes(GifFileType* gif, GifByteType* to, int count) {
  Reader& reader = *static_cast<Reader*>(gif->UserData);
  const size_t size = std::min<size_t>(count, reader.rest_.size());
  std::copy_n(reader.rest_.begin(), size, to);
  reader.rest_ = reader.rest_.subspan(size);
  reader.has_met_end_ |= std::cmp_less(size, count);
  return static_cast<int>(size);
}

// giflib gives each sub-block with its length in the first byte.
void Reader::read_extension(GraphicsControlBlock& control) {
  int label = 0;
  GifByteType* block = nullptr;
  check(DGifGetExtension(gif_.get(), &label, &block));
  if (block == nullptr) {
    return;
  }
  if (label == GRAPHICS_EXT_FUNC_CODE) {
    DGifExtensionToGCB(block[0], block + 1, &control);  // One of a wrong length is ignored.
  }
  const std::string_view application =
      label == APPLICATION_EXT_FUNC_CODE ? as_text({block + 1, block[0]}) : "";
  const bool is_icc = application == "ICCRGBG1012" && icc_.empty();
  const bool is_xmp = application == "XMP DataXMP" && xmp_.empty();
  for (check(DGifGetExtensionNext(gif_.get(), &block)); block != nullptr;
       check(DGifGetExtensionNext(gif_.get(), &block))) {
    if (is_icc) {
      icc_ += as_text({block + 1, block[0]});
    } else if (is_xmp) {  // The packet is not cut into sub-blocks, so the lengths are part of it.
      xmp_ += as_text({block, block[0] + size_t{1}});
    }
  }
  if (is_xmp) {  // A run of falling bytes leads a reader of sub-blocks to the terminator.
    xmp_.resize(std::min(xmp_.size(), xmp_.find("\x01\xFF\xFE")));
  }
}

void Reader::check(int status) const {
  if (status == GIF_ERROR) {
    fail_with(gif_->Error);
  }
}

void Reader::fail_with(int error) const {
  if (has_met_end_) {
    fail(ErrorKind::truncated, "the file ends before its trailer");
  }
  if (error == D_GIF_ERR_NOT_ENOUGH_MEM) {
    throw std::bad_alloc();
  }
  fail(ErrorKind::malformed, "a frame's LZW data is damaged, or has too few pixels");
}

}  // namespace pixrush::gif
