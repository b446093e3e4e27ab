// The fastest way to decode with libjpeg-turbo: independent threads that write to preallocated
// memory.
#include <algorithm>

#include "bench/codecs/implementations.hpp"
#include "core/fail.hpp"
#include "formats/jpeg/libjpeg.hpp"

namespace pixrush::bench {
namespace {

void libjpeg_decode(jpeg::Decompressor& decompressor, Bytes file, std::vector<u8>& pixels) {
  jpeg_mem_src(decompressor.get(), file.data(), file.size());
  jpeg_read_header(decompressor.get(), TRUE);
  decompressor->out_color_space = JCS_RGB;
  jpeg_start_decompress(decompressor.get());
  std::vector<JSAMPROW> rows(decompressor->output_height);
  for (size_t y = 0; y < rows.size(); ++y) {
    rows[y] = &pixels[y * decompressor->output_width * 3];
  }
  while (decompressor->output_scanline < rows.size()) {
    jpeg_read_scanlines(decompressor.get(), &rows[decompressor->output_scanline],
                        rows.size() - decompressor->output_scanline);
  }
  jpeg_finish_decompress(decompressor.get());
}

class LibjpegDecoder : public Implementation {
 public:
  LibjpegDecoder(const DecodeWorkload& workload, int threads)
      : workload_(&workload), threads_(threads) {
    size_t max_bytes = 0;
    for (size_t i = 0; i < workload.batch_size(); ++i) {
      max_bytes = std::max(max_bytes, workload.max_image_bytes(i));
    }
    outputs_.assign(round_up(workload.batch_size(), threads_), std::vector<u8>(max_bytes));
    sum_over_threads(threads_, [&](size_t thread) {
      jpeg::Decompressor decompressor;
      for (size_t i = thread; i < workload.batch_size(); i += threads_) {
        libjpeg_decode(decompressor, workload.batch(0)[i].bytes(), outputs_[i]);
        const Bytes expected = samples_of(workload.reference(0, i));
        if (!std::ranges::equal(expected, Bytes(outputs_[i]).first(expected.size()))) {
          fail(ErrorKind::device, "image ", i, " differs from the CPU engine's");
        }
      }
      return size_t{0};
    });
  }

  size_t run(const std::atomic<bool>& stop) override {
    // The threads share one sequence of files. Otherwise those with small files would inflate the
    // count.
    std::atomic<size_t> next = 0;
    return sum_over_threads(threads_, [&](size_t thread) {
      jpeg::Decompressor decompressor;
      size_t images = 0;
      for (; images == 0 || !stop; ++images) {
        const size_t index = next++;
        const size_t size = workload_->batch_size();
        libjpeg_decode(decompressor, workload_->batch(index / size)[index % size].bytes(),
                       output(thread, images));
      }
      return images;
    });
  }

  [[nodiscard]] std::string setup() const override { return concat("threads: ", threads_); }

 private:
  // The threads together write to a whole batch of buffers, as a real user of the pixels would.
  std::vector<u8>& output(size_t thread, size_t iteration) {
    return outputs_[(thread + iteration * threads_) % outputs_.size()];
  }

  const DecodeWorkload* workload_;
  size_t threads_;
  Files outputs_;
};

}  // namespace

std::unique_ptr<Implementation> make_libjpeg_decoder(const DecodeWorkload& workload, int threads) {
  return std::make_unique<LibjpegDecoder>(workload, threads);
}

}  // namespace pixrush::bench
