// libjpeg-turbo 3 on one thread, for the lossless files that the linked release may not read.
#include <algorithm>
#include <cstdlib>

#include "bench/contender.hpp"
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
    return open_apart(path);
  }();
  return find_function<Function>(library, name);
}

class Libjpeg3 : public Contender {
 public:
  explicit Libjpeg3(const Workload& workload)
      : workload_(&workload), pixels_(workload.slot_bytes(0)) {
    library_.err = turbo3<decltype(jpeg_std_error)>("jpeg_std_error")(&errors_);
    errors_.error_exit = jpeg::throw_last_error;
    turbo3<decltype(jpeg_CreateDecompress)>("jpeg_CreateDecompress")(&library_, JPEG_LIB_VERSION,
                                                                     sizeof library_);
    for (size_t number = 0; number < workload.batches(); ++number) {
      decode(number);
      const Bytes expected = samples_of(workload.reference(number, 0));
      if (!std::ranges::equal(expected, Bytes(pixels_).first(expected.size()))) {
        fail(ErrorKind::device, "image ", number, " differs from the CPU engine's");
      }
    }
  }
  Libjpeg3(const Libjpeg3&) = delete;
  Libjpeg3& operator=(const Libjpeg3&) = delete;
  ~Libjpeg3() override { destroy_(&library_); }

  size_t run(const std::atomic<bool>& stop) override {
    size_t images = 0;
    for (; images == 0 || !stop; ++images) {
      decode(images);
    }
    return images;
  }

  [[nodiscard]] std::string setup() const override { return "release 3, threads: 1"; }

 private:
  void decode(size_t number) {
    const Bytes file = workload_->batch(number)[0].bytes();
    turbo3<decltype(jpeg_mem_src)>("jpeg_mem_src")(&library_, file.data(), file.size());
    turbo3<decltype(jpeg_read_header)>("jpeg_read_header")(&library_, TRUE);
    turbo3<decltype(jpeg_start_decompress)>("jpeg_start_decompress")(&library_);
    const char* wide = library_.data_precision > 12 ? "jpeg16" : "jpeg12";
    auto* const read_rows = turbo3<decltype(jpeg_read_scanlines)>(
        concat(library_.data_precision > 8 ? wide : "jpeg", "_read_scanlines").c_str());
    const size_t row_bytes = workload_->reference(number, 0).view().row_bytes();
    while (library_.output_scanline < library_.output_height) {
      JSAMPROW row = &pixels_[library_.output_scanline * row_bytes];
      read_rows(&library_, &row, 1);
    }
    turbo3<decltype(jpeg_finish_decompress)>("jpeg_finish_decompress")(&library_);
  }

  const Workload* workload_;
  std::vector<u8> pixels_;
  decltype(&jpeg_destroy_decompress) destroy_ =
      turbo3<decltype(jpeg_destroy_decompress)>("jpeg_destroy_decompress");
  jpeg_error_mgr errors_{};
  jpeg_decompress_struct library_{};
};

}  // namespace

std::unique_ptr<Contender> make_libjpeg3(const Workload& workload) {
  return std::make_unique<Libjpeg3>(workload);
}

}  // namespace pixrush::bench
