#include "jpeg/encode/cpu.hpp"

#include "core/fail.hpp"

namespace pixrush::jpeg {
namespace {

J_COLOR_SPACE space_of(Mode mode) {
  switch (mode) {
    case Mode::gray:
      return JCS_GRAYSCALE;
    case Mode::rgb:
      return JCS_RGB;
    case Mode::bgr:
      return JCS_EXT_BGR;
    case Mode::cmyk:
      return JCS_CMYK;
    default:
      fail(ErrorKind::invalid_argument, "JPEG cannot hold mode ", to_string(mode));
  }
}

// The library's own memory destination leaks if encoding fails.
struct VectorDestination : jpeg_destination_mgr {
  std::vector<u8> bytes;

  VectorDestination() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr library) { of(library).grow(); };
    empty_output_buffer = [](j_compress_ptr library) -> boolean {
      of(library).grow();
      return TRUE;
    };
    term_destination = [](j_compress_ptr library) {
      of(library).bytes.resize(of(library).bytes.size() - library->dest->free_in_buffer);
    };
  }

  static VectorDestination& of(j_compress_ptr library) {
    return *static_cast<VectorDestination*>(library->dest);
  }

  void grow() {
    constexpr size_t kFirstBytes = 64 << 10;
    const size_t written = bytes.size();
    bytes.resize(2 * written + kFirstBytes);
    next_output_byte = bytes.data() + written;
    free_in_buffer = bytes.size() - written;
  }
};

}  // namespace

std::vector<u8> encode_on_cpu(const ImageView& view, Mode mode, int quality,
                              const std::function<void(jpeg_compress_struct&)>& adjust) {
  if (view.dtype != DType::uint8) {
    fail(ErrorKind::invalid_argument, "baseline JPEG cannot hold ", to_string(view.dtype));
  }
  VectorDestination destination;
  Compressor library;
  library->dest = &destination;
  library->image_width = view.width;
  library->image_height = view.height;
  library->input_components = view.channels;
  library->in_color_space = space_of(mode);
  jpeg_set_defaults(library.get());
  jpeg_set_quality(library.get(), quality, TRUE);
  if (adjust) {
    adjust(*library.get());
  }
  jpeg_start_compress(library.get(), TRUE);
  for (int y = 0; y < view.height; ++y) {
    JSAMPROW row = static_cast<u8*>(view.data) + y * view.pitch_bytes;
    jpeg_write_scanlines(library.get(), &row, 1);
  }
  jpeg_finish_compress(library.get());
  return std::move(destination.bytes);
}

}  // namespace pixrush::jpeg
