#include "jpeg/encode/settings.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "jpeg/libjpeg.hpp"

namespace pixrush::jpeg {
namespace {

// For luma and for chroma, as the library scales them.
std::vector<QuantizationTable> standard_quantizers(int quality) {
  if (quality < 1 || quality > 100) {
    fail(ErrorKind::invalid_argument, "the quality is ", quality, ", and not from 1 to 100");
  }
  Compressor library;
  library->in_color_space = JCS_RGB;
  library->input_components = 3;
  jpeg_set_quality(library.get(), quality, TRUE);
  std::vector<QuantizationTable> tables(2);
  for (size_t slot = 0; slot < tables.size(); ++slot) {
    std::ranges::copy(library->quant_tbl_ptrs[slot]->quantval, tables[slot].begin());
  }
  return tables;
}

std::vector<QuantizationTable> quantizers_for(const EncodeOptions& options) {
  constexpr int kUsualQuality = 75;  // That of libjpeg-turbo and Pillow.
  if (options.tables.empty()) {
    return standard_quantizers(options.quality.value_or(kUsualQuality));
  }
  if (options.quality) {
    fail(ErrorKind::invalid_argument, "give a quality or tables, and not both");
  }
  if (options.tables.size() > kMaxComponents) {
    fail(ErrorKind::invalid_argument, "there are ", options.tables.size(),
         " quantisation tables, and a JPEG has at most ", kMaxComponents);
  }
  for (const QuantizationTable& table : options.tables) {
    if (std::ranges::count(table, 0) > 0) {
      fail(ErrorKind::invalid_argument, "a quantisation table holds 0, and not 1 to 255");
    }
  }
  return options.tables;
}

}  // namespace

Original::Original(const ImageView& pixels, Mode mode)
    : view(pixels), blue_first(mode == Mode::bgr) {
  view.channels -= mode == Mode::rgba || mode == Mode::gray_alpha ? 1 : 0;
  // The engines read fastest where channels follow each other forward.
  if (view.channels == 3 && view.channel_stride_bytes < 0) {
    view.data = static_cast<u8*>(view.data) + 2 * view.channel_stride_bytes;
    view.channel_stride_bytes = -view.channel_stride_bytes;
    blue_first = !blue_first;
  }
}

Settings::Settings(const EncodeOptions& options)
    : quantizers(quantizers_for(options)),
      own_quantizers(!options.tables.empty()),
      subsampling(options.subsampling),
      optimize(options.optimize),
      progressive(options.progressive),
      restart_interval(options.restart) {
  if (restart_interval > 0xFFFF) {
    fail(ErrorKind::invalid_argument, "the restart interval is ", options.restart,
         ", and not from 0 to 65535");
  }
}

Sampling Settings::sampling(int components) const {
  constexpr std::array<Sampling, 4> kFactors = {{{1, 1}, {2, 1}, {2, 2}, {1, 2}}};
  return kFactors.at(static_cast<size_t>(
      subsampling.value_or(components == 3 ? Subsampling::s420 : Subsampling::s444)));
}

int Settings::quantizer_slot(int component, int components) const {
  const bool has_no_chroma = !own_quantizers && components != 3;
  return has_no_chroma ? 0 : std::min(component, static_cast<int>(quantizers.size()) - 1);
}

void check_encodable(const ImageView& pixels, const Metadata& metadata) {
  if (pixels.dtype != DType::uint8) {
    fail(ErrorKind::unsupported, "baseline JPEG holds uint8, and the image is of ",
         to_string(pixels.dtype));
  }
  if (std::max(pixels.width, pixels.height) > JPEG_MAX_DIMENSION) {
    fail(ErrorKind::too_large, "the image has ", pixels.width, " x ", pixels.height,
         " pixels, and a JPEG at most ", JPEG_MAX_DIMENSION, " a side");
  }
  const auto check_size = [](const char* name, Bytes bytes, size_t most_bytes) {
    if (bytes.size() > most_bytes) {
      fail(ErrorKind::too_large, "the ", name, " has ", bytes.size(),
           " bytes, and a JPEG holds at most ", most_bytes);
    }
  };
  check_size("EXIF", metadata.exif, kMostExifBytes);
  check_size("ICC profile", metadata.icc, kMostIccBytes);
}

}  // namespace pixrush::jpeg
