// nvJPEG encodes one image a call. Each thread has a handle, a stream and a pinned buffer.
#include <deque>

#include "bench/codecs/implementations.hpp"
#include "bench/codecs/nvjpeg.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

namespace pixrush::bench {
namespace {

class EncodingWorker {
 public:
  EncodingWorker(const EncodeWorkload& workload, size_t file_bytes)
      : handle_(start_nvjpeg(NVJPEG_BACKEND_DEFAULT)),
        state_(own(PIXRUSH_NVJPEG(nvjpegEncoderStateDestroy), "create a state",
                   [this](nvjpegEncoderState_t* state) {
                     return PIXRUSH_NVJPEG(nvjpegEncoderStateCreate)(handle_.get(), state,
                                                                     stream_.get());
                   })),
        params_(own(PIXRUSH_NVJPEG(nvjpegEncoderParamsDestroy), "create settings",
                    [this](nvjpegEncoderParams_t* settings) {
                      return PIXRUSH_NVJPEG(nvjpegEncoderParamsCreate)(handle_.get(), settings,
                                                                       stream_.get());
                    })),
        file_(gpu::allocate(gpu::MemoryKind::pinned, file_bytes)),
        file_bytes_(file_bytes) {
    check(PIXRUSH_NVJPEG(nvjpegEncoderParamsSetQuality)(params_.get(), EncodeWorkload::kQuality,
                                                        stream_.get()),
          "set the quality");
    check(PIXRUSH_NVJPEG(nvjpegEncoderParamsSetSamplingFactors)(params_.get(), NVJPEG_CSS_420,
                                                                stream_.get()),
          "set the sampling");
    check(PIXRUSH_NVJPEG(nvjpegEncoderParamsSetOptimizedHuffman)(
              params_.get(), workload.options().optimize ? 1 : 0, stream_.get()),
          "choose the tables");
  }
  EncodingWorker(const EncodingWorker&) = delete;
  EncodingWorker& operator=(const EncodingWorker&) = delete;
  ~EncodingWorker() { stream_.drain_noexcept(); }

  // The returned bytes are valid until the next call.
  Bytes encode(const Image& image) {
    nvjpegImage_t source{};
    source.channel[0] = static_cast<u8*>(image.data());
    source.pitch[0] = image.view().pitch_bytes;
    check(PIXRUSH_NVJPEG(nvjpegEncodeImage)(handle_.get(), state_.get(), params_.get(), &source,
                                            NVJPEG_INPUT_RGBI, image.width(), image.height(),
                                            stream_.get()),
          "encode this image");
    size_t bytes = file_bytes_;
    check(PIXRUSH_NVJPEG(nvjpegEncodeRetrieveBitstream)(handle_.get(), state_.get(), file_.get(),
                                                        &bytes, stream_.get()),
          "hand over the file");
    // Spinning is faster than sleeping, since an image takes less time than waking does.
    stream_.record_done();
    while (!stream_.is_done()) {
    }
    return {file_.get(), bytes};
  }

 private:
  gpu::OwnedStream stream_;
  NvjpegOwner<nvjpegHandle> handle_;
  NvjpegOwner<nvjpegEncoderState> state_;
  NvjpegOwner<nvjpegEncoderParams> params_;
  gpu::Allocation file_;
  size_t file_bytes_;
};

// Workers are slow to create, so encoders with different numbers of threads share them.
using EncodingWorkers = std::deque<EncodingWorker>;

class NvjpegEncoder : public Implementation {
 public:
  NvjpegEncoder(const EncodeWorkload& workload, std::shared_ptr<EncodingWorkers> workers,
                size_t threads)
      : workload_(&workload), workers_(std::move(workers)), threads_(threads) {
    size_t max_bytes = 0;
    for (size_t i = 0; i < workload.num_distinct(); ++i) {
      max_bytes = std::max(max_bytes, workload.reference(i).bytes().size());
    }
    while (workers_->size() < threads) {
      EncodingWorker& worker = workers_->emplace_back(workload, 2 * max_bytes + kMiB);
      // The worker encodes each image once, so that nvJPEG's buffers reach their final size.
      for (size_t i = 0; i < workload.num_distinct(); ++i) {
        const Bytes file = worker.encode(workload.image(i));
        if (i == 0 && workers_->size() == 1) {
          check_picture(file, workload.reference(i).bytes());
        }
      }
    }
  }

  size_t run(const std::atomic<bool>& stop) override {
    // The threads share one sequence of images. Otherwise those with small images would inflate the
    // count.
    std::atomic<size_t> next = 0;
    return sum_over_threads(threads_, [&](size_t thread) {
      const gpu::DeviceScope scope(device_);
      size_t images = 0;
      for (; images == 0 || !stop; ++images) {
        (*workers_)[thread].encode(workload_->image(next++));
      }
      return images;
    });
  }

  [[nodiscard]] std::string setup() const override { return concat("threads: ", threads_); }

 private:
  static void check_picture(Bytes file, Bytes reference) {
    Context context({.device = Device::cpu()});
    check_close(samples_of(context.decode(Source::memory(file))),
                samples_of(context.decode(Source::memory(reference))));
  }

  const EncodeWorkload* workload_;
  int device_ = gpu::driver::current_device();
  std::shared_ptr<EncodingWorkers> workers_;
  size_t threads_;
};

}  // namespace

ImplementationFactory nvjpeg_encoder_factory(const EncodeWorkload& workload) {
  return [&workload, workers = std::make_shared<EncodingWorkers>()](int threads) {
    return std::make_unique<NvjpegEncoder>(workload, workers, threads);
  };
}

}  // namespace pixrush::bench
