// The case that uploads many small images from pageable memory, in one call and one by one.
#include <algorithm>
#include <cstring>

#include "bench/cases/standard.hpp"
#include "core/fail.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

namespace pixrush::bench {
namespace {

constexpr size_t kImagesPerList = 200;
constexpr int kSmallWidth = 481;
constexpr int kSmallHeight = 321;
constexpr size_t kSmallBytes = size_t{kSmallWidth} * kSmallHeight;
// The lists together exceed 256 MB, so that the copies do not run from the host's caches.
constexpr size_t kNumLists = 9;

// Distinct grey images, each in its own buffer.
class SmallImages {
 public:
  SmallImages() {
    for (size_t i = 0; i < kNumLists * kImagesPerList; ++i) {
      std::vector<u8>& pixels = buffers_.emplace_back(kSmallBytes);
      std::ranges::generate(pixels, [&, x = size_t{0}]() mutable { return i + x++ % 251; });
      views_.push_back({pixels.data(), kSmallWidth, kSmallHeight, 1});
    }
  }

  // The index wraps around.
  [[nodiscard]] std::span<const ImageView> list(size_t index) const {
    return std::span(views_).subspan(index % kNumLists * kImagesPerList, kImagesPerList);
  }

  // Throws unless `on_gpu` holds the images of the first list, packed.
  void check(const void* on_gpu) const {
    std::vector<u8> downloaded(kImagesPerList * kSmallBytes);
    gpu::OwnedStream owned_stream;
    const gpu::Copy copy{downloaded.data(), on_gpu, downloaded.size()};
    gpu::driver::copy({&copy, 1}, owned_stream.get());
    owned_stream.drain();
    for (size_t i = 0; i < kImagesPerList; ++i) {
      if (std::memcmp(&downloaded[i * kSmallBytes], buffers_[i].data(), kSmallBytes) != 0) {
        fail(ErrorKind::device, "image ", i, " differs from what was uploaded");
      }
    }
  }

 private:
  std::vector<std::vector<u8>> buffers_;
  std::vector<ImageView> views_;
};

template <class UploadList>
size_t upload_until(const std::atomic<bool>& stop, const UploadList& upload_list) {
  size_t lists = 0;
  while (lists == 0 || !stop) {
    upload_list(lists++);
  }
  return lists * kImagesPerList;
}

class PixrushUpload : public Implementation {
 public:
  PixrushUpload() { images_.check(context_.upload(images_.list(0))[0].data()); }

  size_t run(const std::atomic<bool>& stop) override {
    return upload_until(stop, [this](size_t index) { context_.upload(images_.list(index)); });
  }
  [[nodiscard]] std::string setup() const override { return "one blocking call after another"; }

 private:
  SmallImages images_;
  Context context_{{.device = Device::cuda()}};
};

class MemcpyUpload : public Implementation {
 public:
  MemcpyUpload() {
    upload_list(0);
    images_.check(memory_.get());
  }

  size_t run(const std::atomic<bool>& stop) override {
    return upload_until(stop, [this](size_t index) { upload_list(index); });
  }
  [[nodiscard]] std::string setup() const override {
    return "cudaMemcpyAsync into memory that is there, and one wait";
  }

 private:
  void upload_list(size_t index) {
    u8* to = memory_.get();
    for (const ImageView& view : images_.list(index)) {
      const gpu::Copy copy{to, view.data, kSmallBytes};
      gpu::driver::copy({&copy, 1}, stream_.get());
      to += kSmallBytes;
    }
    stream_.record_done(gpu::Wait::polling);
    stream_.wait();
  }

  SmallImages images_;
  gpu::Allocation memory_ = gpu::allocate(gpu::MemoryKind::device, kImagesPerList* kSmallBytes);
  gpu::OwnedStream stream_;
};

}  // namespace

std::vector<Case> upload_cases() {
  return {{"upload/small", [](Runner& runner) {
             runner.log_heading(
                 concat("lists of ", kImagesPerList, "; time and energy are for each image"));
             runner.measure_pixrush(*std::make_unique<PixrushUpload>());
             runner.measure_rival("cudamemcpy", [] { return std::make_unique<MemcpyUpload>(); });
           }}};
}

}  // namespace pixrush::bench
