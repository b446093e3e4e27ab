#include <array>
#include <cstdlib>

#include "bench/rivals/rivals.hpp"
#include "formats/jpeg/libjpeg.hpp"

namespace pixrush::bench {

std::vector<u8> transcode_with_libjpeg(Bytes file, int quality) {
  constexpr size_t kRows = 16;
  jpeg::Decompressor reader;
  jpeg_mem_src(reader.get(), file.data(), file.size());
  jpeg_read_header(reader.get(), TRUE);
  reader->out_color_space = JCS_RGB;
  jpeg_start_decompress(reader.get());

  std::vector<u8> output(2 * file.size());
  unsigned char* written = output.data();
  unsigned long bytes = output.size();
  jpeg::Compressor writer;
  jpeg_mem_dest(writer.get(), &written, &bytes);
  writer->image_width = reader->output_width;
  writer->image_height = reader->output_height;
  writer->input_components = 3;
  writer->in_color_space = JCS_RGB;
  jpeg_set_defaults(writer.get());
  jpeg_set_quality(writer.get(), quality, TRUE);
  jpeg_start_compress(writer.get(), TRUE);

  std::vector<u8> pixels(kRows * reader->output_width * 3);
  std::array<JSAMPROW, kRows> rows{};
  for (size_t y = 0; y < kRows; ++y) {
    rows.at(y) = &pixels[y * reader->output_width * 3];
  }
  while (reader->output_scanline < reader->output_height) {
    jpeg_write_scanlines(writer.get(), rows.data(),
                         jpeg_read_scanlines(reader.get(), rows.data(), kRows));
  }
  jpeg_finish_compress(writer.get());
  if (written != output.data()) {  // libjpeg-turbo has allocated a larger buffer.
    const std::unique_ptr<u8, decltype(&std::free)> larger(written, std::free);
    return {written, written + bytes};
  }
  output.resize(bytes);
  return output;
}

}  // namespace pixrush::bench
