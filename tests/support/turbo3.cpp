#include "support/turbo3.hpp"

#include <array>
#include <cstdlib>

#include "core/fail.hpp"
#include "core/shared_library.hpp"

// The function `name` of the opened library, with the type that the system's header gives it.
#define TURBO3(name) function<decltype(name)>(#name)

namespace pixrush::test::turbo3 {
namespace {

void* symbol(const char* name) {
  static void* const library = [] {
    const char* chosen = secure_getenv("PIXRUSH_LIBJPEG3");
    return open_isolated(chosen != nullptr ? chosen : PIXRUSH_LIBJPEG3);
  }();
  return find_function<void>(library, name);
}

template <class Signature>
Signature* function(const char* name) {
  return reinterpret_cast<Signature*>(symbol(name));
}

// A libjpeg-turbo struct whose errors are thrown, and whose first warning is recorded.
template <class Info>
struct Session : jpeg_error_mgr {
  Session() : jpeg_error_mgr{} {
    info.err = TURBO3(jpeg_std_error)(this);
    error_exit = [](j_common_ptr library) {
      fail(ErrorKind::malformed, jpeg::last_message(library));
    };
    emit_message = [](j_common_ptr library, int level) {
      if (level < 0) {
        warn(static_cast<Session*>(library->err)->warning, jpeg::last_message(library));
      }
    };
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { TURBO3(jpeg_destroy)(reinterpret_cast<j_common_ptr>(&info)); }

  Info info{};
  std::string warning;
};

// This replaces jpeg_mem_dest, which would allocate from libjpeg-turbo's separate copy of libc.
struct Destination : jpeg_destination_mgr {
  Destination() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr library) { of(library).flush(0); };
    empty_output_buffer = [](j_compress_ptr library) -> boolean {
      of(library).flush(of(library).buffer.size());
      return TRUE;
    };
    term_destination = [](j_compress_ptr library) {
      of(library).flush(of(library).buffer.size() - library->dest->free_in_buffer);
    };
  }

  static Destination& of(j_compress_ptr library) {
    return *static_cast<Destination*>(library->dest);
  }

  void flush(size_t bytes) {
    file.insert(file.end(), buffer.data(), buffer.data() + bytes);
    next_output_byte = buffer.data();
    free_in_buffer = buffer.size();
  }

  std::array<u8, 4096> buffer{};
  File file;
};

// libjpeg-turbo has separate functions for samples of up to 8, 12 and 16 bits.
template <class Sample, class Info>
auto* row_function(const Info& info, const char* name) {
  const int bits = info.data_precision;
  const char* wide = bits > 12 ? "jpeg16" : "jpeg12";
  return function<JDIMENSION(Info*, Sample**, JDIMENSION)>(
      concat(bits > 8 ? wide : "jpeg", name).c_str());
}

template <class Sample>
void write_rows(jpeg_compress_struct& info, const Pixels& pixels) {
  auto* const write_row = row_function<Sample>(info, "_write_scanlines");
  for (int y = 0; y < pixels.height; ++y) {
    const u16* first = &pixels.samples[pixels.index(0, y)];
    std::vector<Sample> samples(first, first + pixels.index(0, 1));
    Sample* row = samples.data();
    write_row(&info, &row, 1);
  }
}

template <class Sample>
void read_rows(jpeg_decompress_struct& info, Pixels& pixels) {
  auto* const read_row = row_function<Sample>(info, "_read_scanlines");
  std::vector<Sample> samples(pixels.index(0, 1));
  for (int y = 0; y < pixels.height; ++y) {
    Sample* row = samples.data();
    read_row(&info, &row, 1);
    pixels.samples.insert(pixels.samples.end(), samples.begin(), samples.end());
  }
}

}  // namespace

void set_quality(jpeg_compress_struct& library, int quality, bool force_baseline) {
  TURBO3(jpeg_set_quality)(&library, quality, force_baseline ? TRUE : FALSE);
}

void set_colorspace(jpeg_compress_struct& library, J_COLOR_SPACE space) {
  TURBO3(jpeg_set_colorspace)(&library, space);
}

void simple_progression(jpeg_compress_struct& library) {
  TURBO3(jpeg_simple_progression)(&library);
}

File write(const Pixels& pixels, const WriteOptions& write_options) {
  constexpr std::array kDefaultSpaces = {JCS_GRAYSCALE, JCS_UNKNOWN, JCS_RGB, JCS_CMYK};
  Destination destination;
  Session<jpeg_compress_struct> session;
  jpeg_compress_struct& info = session.info;
  TURBO3(jpeg_CreateCompress)(&info, JPEG_LIB_VERSION, sizeof info);
  info.dest = &destination;
  info.image_width = pixels.width;
  info.image_height = pixels.height;
  info.input_components = pixels.channels;
  info.in_color_space = write_options.input_space.value_or(kDefaultSpaces.at(pixels.channels - 1));
  info.data_precision = write_options.bits;
  TURBO3(jpeg_set_defaults)(&info);
  info.data_precision = write_options.bits;
  if (const std::optional<Lossless>& lossless = write_options.lossless) {
    function<void(j_compress_ptr, int, int)>("jpeg_enable_lossless")(&info, lossless->predictor,
                                                                     lossless->point_transform);
  }
  if (write_options.before_start) {
    write_options.before_start(info);
  }
  TURBO3(jpeg_start_compress)(&info, TRUE);
  (write_options.bits > 8 ? write_rows<u16> : write_rows<u8>)(info, pixels);
  TURBO3(jpeg_finish_compress)(&info);
  return std::move(destination.file);
}

ReadResult read(const File& file,
                const std::function<void(jpeg_decompress_struct&)>& before_start) {
  Session<jpeg_decompress_struct> session;
  jpeg_decompress_struct& info = session.info;
  TURBO3(jpeg_CreateDecompress)(&info, JPEG_LIB_VERSION, sizeof info);
  ReadResult result;
  const std::optional<Error> error = failure_of([&] {
    TURBO3(jpeg_mem_src)(&info, file.data(), file.size());
    TURBO3(jpeg_read_header)(&info, TRUE);
    result.bits = info.data_precision;
    if (before_start) {
      before_start(info);
    }
    TURBO3(jpeg_start_decompress)(&info);
    result.pixels = {static_cast<int>(info.output_width),
                     static_cast<int>(info.output_height),
                     info.output_components,
                     {}};
    (result.bits > 8 ? read_rows<u16> : read_rows<u8>)(info, result.pixels);
    TURBO3(jpeg_finish_decompress)(&info);
  });
  result.error = error ? error->cause() : "";
  result.warning = session.warning;
  return result;
}

}  // namespace pixrush::test::turbo3
