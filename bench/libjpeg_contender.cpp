// libjpeg-turbo at its best: threads that never wait for each other, into memory that is ready.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "bench/contender.hpp"
#include "core/fail.hpp"
#include "formats/jpeg/libjpeg.hpp"

namespace pixrush::bench {
namespace {

void decode(jpeg::Decompressor& library, Bytes file, std::vector<u8>& pixels) {
  jpeg_mem_src(library.get(), file.data(), file.size());
  jpeg_read_header(library.get(), TRUE);
  library->out_color_space = JCS_RGB;
  jpeg_start_decompress(library.get());
  std::vector<JSAMPROW> rows(library->output_height);
  for (size_t y = 0; y < rows.size(); ++y) {
    rows[y] = &pixels[y * library->output_width * 3];
  }
  while (library->output_scanline < rows.size()) {
    jpeg_read_scanlines(library.get(), &rows[library->output_scanline],
                        rows.size() - library->output_scanline);
  }
  jpeg_finish_decompress(library.get());
}

class Libjpeg : public Contender {
 public:
  Libjpeg(const Workload& workload, int threads) : workload_(&workload), threads_(threads) {
    size_t largest = 0;
    for (size_t i = 0; i < workload.batch_size(); ++i) {
      largest = std::max(largest, workload.slot_bytes(i));
    }
    outputs_.assign(round_up(workload.batch_size(), threads_), std::vector<u8>(largest));
    sum_over_threads(threads_, [&](size_t thread) {
      jpeg::Decompressor library;
      for (size_t i = thread; i < workload.batch_size(); i += threads_) {
        decode(library, workload.batch(0)[i].bytes(), outputs_[i]);
        const Bytes expected = samples_of(workload.reference(0, i));
        if (!std::ranges::equal(expected, Bytes(outputs_[i]).first(expected.size()))) {
          fail(ErrorKind::device, "image ", i, " differs from the CPU engine's");
        }
      }
      return size_t{0};
    });
  }

  size_t run(const std::atomic<bool>& stop) override {
    // The threads draw from one sequence, or those with small files would run up the count.
    std::atomic<size_t> next = 0;
    return sum_over_threads(threads_, [&](size_t thread) {
      jpeg::Decompressor library;
      size_t images = 0;
      for (; images == 0 || !stop; ++images) {
        const size_t index = next++;
        const size_t size = workload_->batch_size();
        decode(library, workload_->batch(index / size)[index % size].bytes(),
               output(thread, images));
      }
      return images;
    });
  }

  [[nodiscard]] std::string setup() const override { return concat("threads: ", threads_); }

 private:
  // A batch's worth in all, as any user of the pixels would have.
  std::vector<u8>& output(size_t thread, size_t turn) {
    return outputs_[(thread + turn * threads_) % outputs_.size()];
  }

  const Workload* workload_;
  size_t threads_;
  Files outputs_;
};

}  // namespace

std::vector<u8> recode(Bytes file, int quality) {
  constexpr size_t kRows = 16;
  jpeg::Decompressor reader;
  jpeg_mem_src(reader.get(), file.data(), file.size());
  jpeg_read_header(reader.get(), TRUE);
  reader->out_color_space = JCS_RGB;
  jpeg_start_decompress(reader.get());

  std::vector<u8> recoded(2 * file.size());
  unsigned char* written = recoded.data();
  unsigned long bytes = recoded.size();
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
  if (written != recoded.data()) {  // The library has taken more memory.
    const std::unique_ptr<u8, decltype(&std::free)> larger(written, std::free);
    return {written, written + bytes};
  }
  recoded.resize(bytes);
  return recoded;
}

std::unique_ptr<Contender> make_libjpeg(const Workload& workload, int threads) {
  return std::make_unique<Libjpeg>(workload, threads);
}

}  // namespace pixrush::bench
