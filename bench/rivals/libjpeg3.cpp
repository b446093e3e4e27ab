// Decodes with libjpeg-turbo 3 on one thread. The linked release may not read lossless files.
#include <algorithm>
#include <cstdlib>

#include "bench/rivals/rivals.hpp"
#include "core/shared_library.hpp"
#include "formats/jpeg/libjpeg.hpp"

namespace pixrush::bench {
namespace {

template <class Function>
Function* turbo3(const char* name) {
  static void* const library = [] {
    const char* path = secure_getenv("PIXRUSH_LIBJPEG3");
    if (path == nullptr) {
      fail(ErrorKind::unsupported, "PIXRUSH_LIBJPEG3 does not name libjpeg-turbo 3's library");
    }
    return open_isolated(path);
  }();
  return find_function<Function>(library, name);
}

class Libjpeg3Decoder : public Implementation {
 public:
  explicit Libjpeg3Decoder(const DecodeWorkload& workload)
      : workload_(&workload), pixels_(workload.max_image_bytes(0)) {
    decompressor_.err = turbo3<decltype(jpeg_std_error)>("jpeg_std_error")(&errors_);
    errors_.error_exit = jpeg::throw_last_error;
    turbo3<decltype(jpeg_CreateDecompress)>("jpeg_CreateDecompress")(
        &decompressor_, JPEG_LIB_VERSION, sizeof decompressor_);
    for (size_t batch_index = 0; batch_index < workload.num_batches(); ++batch_index) {
      decode(batch_index);
      const Bytes expected = samples_of(workload.reference(batch_index, 0));
      if (!std::ranges::equal(expected, Bytes(pixels_).first(expected.size()))) {
        fail(ErrorKind::device, "image ", batch_index, " differs from the CPU engine's");
      }
    }
  }
  Libjpeg3Decoder(const Libjpeg3Decoder&) = delete;
  Libjpeg3Decoder& operator=(const Libjpeg3Decoder&) = delete;
  ~Libjpeg3Decoder() override { destroy_(&decompressor_); }

  size_t run(const std::atomic<bool>& stop) override {
    size_t images = 0;
    for (; images == 0 || !stop; ++images) {
      decode(images);
    }
    return images;
  }

  [[nodiscard]] std::string setup() const override { return "release 3, threads: 1"; }

 private:
  void decode(size_t batch_index) {
    const Bytes file = workload_->batch(batch_index)[0].bytes();
    turbo3<decltype(jpeg_mem_src)>("jpeg_mem_src")(&decompressor_, file.data(), file.size());
    turbo3<decltype(jpeg_read_header)>("jpeg_read_header")(&decompressor_, TRUE);
    turbo3<decltype(jpeg_start_decompress)>("jpeg_start_decompress")(&decompressor_);
    const char* wide = decompressor_.data_precision > 12 ? "jpeg16" : "jpeg12";
    auto* const read_rows = turbo3<decltype(jpeg_read_scanlines)>(
        concat(decompressor_.data_precision > 8 ? wide : "jpeg", "_read_scanlines").c_str());
    const size_t row_bytes = workload_->reference(batch_index, 0).view().row_bytes();
    while (decompressor_.output_scanline < decompressor_.output_height) {
      JSAMPROW row = &pixels_[decompressor_.output_scanline * row_bytes];
      read_rows(&decompressor_, &row, 1);
    }
    turbo3<decltype(jpeg_finish_decompress)>("jpeg_finish_decompress")(&decompressor_);
  }

  const DecodeWorkload* workload_;
  std::vector<u8> pixels_;
  decltype(&jpeg_destroy_decompress) destroy_ =
      turbo3<decltype(jpeg_destroy_decompress)>("jpeg_destroy_decompress");
  jpeg_error_mgr errors_{};
  jpeg_decompress_struct decompressor_{};
};

}  // namespace

std::unique_ptr<Implementation> make_libjpeg3_decoder(const DecodeWorkload& workload) {
  return std::make_unique<Libjpeg3Decoder>(workload);
}

}  // namespace pixrush::bench
