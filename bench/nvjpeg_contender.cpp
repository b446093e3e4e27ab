// nvJPEG at its best: nvjpegDecodeBatched, with a handle, a stream and outputs for each thread.
#include <deque>

#include "bench/contender.hpp"
#include "bench/nvjpeg.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

namespace pixrush::bench {
namespace {

constexpr std::array kBackEnds = {NVJPEG_BACKEND_HARDWARE, NVJPEG_BACKEND_GPU_HYBRID,
                                  NVJPEG_BACKEND_LOSSLESS_JPEG};

class Worker {
 public:
  Worker(const Workload& workload, NvjpegBackEnd back_end)
      : workload_(&workload),
        handle_(start_nvjpeg(kBackEnds.at(static_cast<size_t>(back_end)))),
        state_(make_state(handle_.get())) {
    check(PIXRUSH_NVJPEG(nvjpegDecodeBatchedInitialize)(
              handle_.get(), state_.get(), static_cast<int>(workload.batch_size()), 1,
              back_end == NvjpegBackEnd::lossless ? NVJPEG_OUTPUT_UNCHANGEDI_U16
                                                  : NVJPEG_OUTPUT_RGBI),
          "prepare a batch");
    for (size_t i = 0; i < workload.batch_size(); ++i) {
      outputs_.push_back(gpu::allocate(gpu::MemoryKind::device, workload.slot_bytes(i)));
    }
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { owned_stream_.drain_quietly(); }

  // Sleeps until the batch is done, as pixrush does.
  size_t decode(size_t number) {
    std::vector<const unsigned char*> files;
    std::vector<size_t> sizes;
    std::vector<nvjpegImage_t> images(outputs_.size());
    for (size_t i = 0; i < images.size(); ++i) {
      files.push_back(workload_->batch(number)[i].bytes().data());
      sizes.push_back(workload_->batch(number)[i].bytes().size());
      images[i].channel[0] = outputs_[i].get();
      images[i].pitch[0] = workload_->reference(number, i).view().row_bytes();
    }
    check(PIXRUSH_NVJPEG(nvjpegDecodeBatched)(handle_.get(), state_.get(), files.data(),
                                              sizes.data(), images.data(), owned_stream_.get()),
          "decode these files");
    owned_stream_.drain();
    return images.size();
  }

  // At the ends of the batch.
  void check_pixels(size_t number) {
    for (const size_t i : {size_t{0}, outputs_.size() - 1}) {
      check_close(outputs_[i].get(), owned_stream_, workload_->reference(number, i));
    }
  }

 private:
  const Workload* workload_;
  gpu::OwnedStream owned_stream_;
  std::vector<gpu::Allocation> outputs_;
  NvjpegOwner<nvjpegHandle> handle_;
  NvjpegOwner<nvjpegJpegState> state_;
};

class Nvjpeg : public Contender {
 public:
  Nvjpeg(const Workload& workload, NvjpegBackEnd back_end, int threads) {
    for (int i = 0; i < threads; ++i) {
      workers_.emplace_back(workload, back_end);
    }
    // Every batch once, so that nvJPEG's buffers have grown to their size.
    sum_over_threads(workers_.size(), [&](size_t thread) {
      const gpu::DeviceScope scope(device_);
      for (size_t number = 0; number < workload.batches(); ++number) {
        workers_[thread].decode(number);
      }
      return size_t{0};
    });
    workers_.front().check_pixels(workload.batches() - 1);
  }

  size_t run(const std::atomic<bool>& stop) override {
    return sum_over_threads(workers_.size(), [&](size_t thread) {
      const gpu::DeviceScope scope(device_);  // The hardware back end needs a current context.
      size_t images = 0;
      for (size_t number = thread; images == 0 || !stop; ++number) {
        images += workers_[thread].decode(number);
      }
      return images;
    });
  }

  [[nodiscard]] std::string setup() const override { return concat("threads: ", workers_.size()); }

 private:
  int device_ = gpu::driver::current_device();
  std::deque<Worker> workers_;
};

}  // namespace

std::unique_ptr<Contender> make_nvjpeg(const Workload& workload, NvjpegBackEnd back_end,
                                       int threads) {
  return std::make_unique<Nvjpeg>(workload, back_end, threads);
}

}  // namespace pixrush::bench
