// The fastest way to decode with nvJPEG: nvjpegDecodeBatched, with a handle, a stream and outputs
// for each thread.
#include <deque>

#include "bench/codecs/implementations.hpp"
#include "bench/codecs/nvjpeg.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

namespace pixrush::bench {
namespace {

constexpr std::array kBackends = {NVJPEG_BACKEND_HARDWARE, NVJPEG_BACKEND_GPU_HYBRID,
                                  NVJPEG_BACKEND_LOSSLESS_JPEG};

class DecodingWorker {
 public:
  DecodingWorker(const DecodeWorkload& workload, NvjpegBackend backend)
      : workload_(&workload),
        handle_(start_nvjpeg(kBackends.at(static_cast<size_t>(backend)))),
        state_(make_state(handle_.get())) {
    check(
        PIXRUSH_NVJPEG(nvjpegDecodeBatchedInitialize)(
            handle_.get(), state_.get(), static_cast<int>(workload.batch_size()), 1,
            backend == NvjpegBackend::lossless ? NVJPEG_OUTPUT_UNCHANGEDI_U16 : NVJPEG_OUTPUT_RGBI),
        "prepare a batch");
    for (size_t i = 0; i < workload.batch_size(); ++i) {
      outputs_.push_back(gpu::allocate(gpu::MemoryKind::device, workload.max_image_bytes(i)));
    }
  }
  DecodingWorker(const DecodingWorker&) = delete;
  DecodingWorker& operator=(const DecodingWorker&) = delete;
  ~DecodingWorker() { stream_.drain_noexcept(); }

  // Sleeps until the batch is done, as pixrush does.
  size_t decode(size_t batch_index) {
    std::vector<const unsigned char*> files;
    std::vector<size_t> sizes;
    std::vector<nvjpegImage_t> images(outputs_.size());
    for (size_t i = 0; i < images.size(); ++i) {
      files.push_back(workload_->batch(batch_index)[i].bytes().data());
      sizes.push_back(workload_->batch(batch_index)[i].bytes().size());
      images[i].channel[0] = outputs_[i].get();
      images[i].pitch[0] = workload_->reference(batch_index, i).view().row_bytes();
    }
    check(PIXRUSH_NVJPEG(nvjpegDecodeBatched)(handle_.get(), state_.get(), files.data(),
                                              sizes.data(), images.data(), stream_.get()),
          "decode these files");
    stream_.drain();
    return images.size();
  }

  // Checks the first and the last image of the batch.
  void check_pixels(size_t batch_index) {
    for (const size_t i : {size_t{0}, outputs_.size() - 1}) {
      check_close(outputs_[i].get(), stream_, workload_->reference(batch_index, i));
    }
  }

 private:
  const DecodeWorkload* workload_;
  gpu::OwnedStream stream_;
  std::vector<gpu::Allocation> outputs_;
  NvjpegOwner<nvjpegHandle> handle_;
  NvjpegOwner<nvjpegJpegState> state_;
};

class NvjpegDecoder : public Implementation {
 public:
  NvjpegDecoder(const DecodeWorkload& workload, NvjpegBackend backend, int threads) {
    for (int i = 0; i < threads; ++i) {
      workers_.emplace_back(workload, backend);
    }
    // Each thread decodes every batch once, so that nvJPEG's buffers reach their final size.
    sum_over_threads(workers_.size(), [&](size_t thread) {
      const gpu::DeviceScope scope(device_);
      for (size_t batch_index = 0; batch_index < workload.num_batches(); ++batch_index) {
        workers_[thread].decode(batch_index);
      }
      return size_t{0};
    });
    workers_.front().check_pixels(workload.num_batches() - 1);
  }

  size_t run(const std::atomic<bool>& stop) override {
    return sum_over_threads(workers_.size(), [&](size_t thread) {
      const gpu::DeviceScope scope(device_);  // The hardware back end needs a current context.
      size_t images = 0;
      for (size_t batch_index = thread; images == 0 || !stop; ++batch_index) {
        images += workers_[thread].decode(batch_index);
      }
      return images;
    });
  }

  [[nodiscard]] std::string setup() const override { return concat("threads: ", workers_.size()); }

 private:
  int device_ = gpu::driver::current_device();
  std::deque<DecodingWorker> workers_;
};

}  // namespace

std::unique_ptr<Implementation> make_nvjpeg_decoder(const DecodeWorkload& workload,
                                                    NvjpegBackend backend, int threads) {
  return std::make_unique<NvjpegDecoder>(workload, backend, threads);
}

}  // namespace pixrush::bench
