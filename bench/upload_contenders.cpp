// Many small images from ordinary memory: in one upload, and one by one.
#include <algorithm>
#include <cstring>

#include "bench/contender.hpp"
#include "core/fail.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

namespace pixrush::bench {
namespace {

constexpr int kSmallWidth = 481;
constexpr int kSmallHeight = 321;
constexpr size_t kSmallBytes = size_t{kSmallWidth} * kSmallHeight;
// Together they pass 256 MB, so that the host's caches are not what is measured.
constexpr size_t kSmallLists = 9;

// Grey images that all differ, each in a buffer of its own.
class SmallImages {
 public:
  SmallImages() {
    for (size_t i = 0; i < kSmallLists * kSmallImages; ++i) {
      std::vector<u8>& pixels = buffers_.emplace_back(kSmallBytes);
      std::ranges::generate(pixels, [&, x = size_t{0}]() mutable { return i + x++ % 251; });
      views_.push_back({pixels.data(), kSmallWidth, kSmallHeight, 1});
    }
  }

  // It wraps around.
  [[nodiscard]] std::span<const ImageView> list(size_t number) const {
    return std::span(views_).subspan(number % kSmallLists * kSmallImages, kSmallImages);
  }

  // Throws unless the GPU has the first list there, packed.
  void check(const void* on_gpu) const {
    std::vector<u8> arrived(kSmallImages * kSmallBytes);
    gpu::OwnedStream owned_stream;
    const gpu::Copy copy{arrived.data(), on_gpu, arrived.size()};
    gpu::driver::copy({&copy, 1}, owned_stream.get());
    owned_stream.drain();
    for (size_t i = 0; i < kSmallImages; ++i) {
      if (std::memcmp(&arrived[i * kSmallBytes], buffers_[i].data(), kSmallBytes) != 0) {
        fail(ErrorKind::device, "image ", i, " differs from what was uploaded");
      }
    }
  }

 private:
  Files buffers_;
  std::vector<ImageView> views_;
};

template <class UploadList>
size_t upload_until(const std::atomic<bool>& stop, const UploadList& upload_list) {
  size_t lists = 0;
  while (lists == 0 || !stop) {
    upload_list(lists++);
  }
  return lists * kSmallImages;
}

class OneUpload : public Contender {
 public:
  OneUpload() { images_.check(context_.upload(images_.list(0))[0].data()); }

  size_t run(const std::atomic<bool>& stop) override {
    return upload_until(stop, [this](size_t number) { context_.upload(images_.list(number)); });
  }
  [[nodiscard]] std::string setup() const override { return "one blocking call after another"; }

 private:
  SmallImages images_;
  Context context_{{.device = Device::cuda()}};
};

class OneByOne : public Contender {
 public:
  OneByOne() {
    upload_list(0);
    images_.check(memory_.get());
  }

  size_t run(const std::atomic<bool>& stop) override {
    return upload_until(stop, [this](size_t number) { upload_list(number); });
  }
  [[nodiscard]] std::string setup() const override {
    return "cudaMemcpyAsync into memory that is there, and one wait";
  }

 private:
  void upload_list(size_t number) {
    u8* to = memory_.get();
    for (const ImageView& view : images_.list(number)) {
      const gpu::Copy copy{to, view.data, kSmallBytes};
      gpu::driver::copy({&copy, 1}, owned_stream_.get());
      to += kSmallBytes;
    }
    owned_stream_.record_done();
    owned_stream_.wait_polling();
  }

  SmallImages images_;
  gpu::Allocation memory_ = gpu::allocate(gpu::MemoryKind::device, kSmallImages* kSmallBytes);
  gpu::OwnedStream owned_stream_;
};

}  // namespace

std::unique_ptr<Contender> make_one_upload() { return std::make_unique<OneUpload>(); }
std::unique_ptr<Contender> make_one_by_one() { return std::make_unique<OneByOne>(); }

}  // namespace pixrush::bench
