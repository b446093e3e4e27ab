// nvJPEG at its best on progressive files: its decoupled calls on every core. Each thread does one
// file's Huffman decoding while the GPU finishes its last. On 1080p files its other back ends are
// half as fast.
#include <deque>

#include "bench/contender.hpp"
#include "bench/nvjpeg.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

namespace pixrush::bench {
namespace {

// What one file needs until the GPU is done with it.
struct Slot {
  Slot(nvjpegHandle_t handle, size_t output_bytes)
      : parsed(own(PIXRUSH_NVJPEG(nvjpegJpegStreamDestroy), "create a stream",
                   [&](nvjpegJpegStream_t* made) {
                     return PIXRUSH_NVJPEG(nvjpegJpegStreamCreate)(handle, made);
                   })),
        pinned(own(PIXRUSH_NVJPEG(nvjpegBufferPinnedDestroy), "create a pinned buffer",
                   [&](nvjpegBufferPinned_t* made) {
                     return PIXRUSH_NVJPEG(nvjpegBufferPinnedCreate)(handle, nullptr, made);
                   })),
        output(gpu::allocate(gpu::MemoryKind::device, output_bytes)) {}

  NvjpegOwner<nvjpegJpegStream> parsed;
  NvjpegOwner<nvjpegBufferPinned> pinned;
  gpu::Allocation output;
};

class FileDecoder {
 public:
  FileDecoder(nvjpegHandle_t handle, size_t output_bytes)
      : handle_(handle),
        slots_{Slot(handle, output_bytes), Slot(handle, output_bytes)},
        device_buffer_(own(PIXRUSH_NVJPEG(nvjpegBufferDeviceDestroy), "create a buffer",
                           [&](nvjpegBufferDevice_t* made) {
                             return PIXRUSH_NVJPEG(nvjpegBufferDeviceCreate)(handle, nullptr, made);
                           })),
        parameters_(own(PIXRUSH_NVJPEG(nvjpegDecodeParamsDestroy), "create parameters",
                        [&](nvjpegDecodeParams_t* made) {
                          return PIXRUSH_NVJPEG(nvjpegDecodeParamsCreate)(handle, made);
                        })),
        decoder_(own(PIXRUSH_NVJPEG(nvjpegDecoderDestroy), "create a decoder",
                     [&](nvjpegJpegDecoder_t* made) {
                       return PIXRUSH_NVJPEG(nvjpegDecoderCreate)(handle, NVJPEG_BACKEND_GPU_HYBRID,
                                                                  made);
                     })),
        state_(own(PIXRUSH_NVJPEG(nvjpegJpegStateDestroy), "create a state",
                   [&](nvjpegJpegState_t* made) {
                     return PIXRUSH_NVJPEG(nvjpegDecoderStateCreate)(handle, decoder_.get(), made);
                   })) {
    check(PIXRUSH_NVJPEG(nvjpegDecodeParamsSetOutputFormat)(parameters_.get(), NVJPEG_OUTPUT_RGBI),
          "give RGB");
    check(PIXRUSH_NVJPEG(nvjpegStateAttachDeviceBuffer)(state_.get(), device_buffer_.get()),
          "attach a buffer");
    owned_stream_.record_done();
  }
  FileDecoder(const FileDecoder&) = delete;
  FileDecoder& operator=(const FileDecoder&) = delete;
  ~FileDecoder() { owned_stream_.drain_quietly(); }

  // Returns the output, which is whole after finish().
  const u8* decode(Bytes file, size_t row_bytes) {
    const Slot& slot = slots_.at(turn_++ % slots_.size());
    check(PIXRUSH_NVJPEG(nvjpegJpegStreamParse)(handle_, file.data(), file.size(), 0, 0,
                                                slot.parsed.get()),
          "parse this file");
    check(PIXRUSH_NVJPEG(nvjpegStateAttachPinnedBuffer)(state_.get(), slot.pinned.get()),
          "attach a buffer");
    check(PIXRUSH_NVJPEG(nvjpegDecodeJpegHost)(handle_, decoder_.get(), state_.get(),
                                               parameters_.get(), slot.parsed.get()),
          "decode this file");
    finish();
    check(PIXRUSH_NVJPEG(nvjpegDecodeJpegTransferToDevice)(handle_, decoder_.get(), state_.get(),
                                                           slot.parsed.get(), owned_stream_.get()),
          "upload this file");
    nvjpegImage_t image{{slot.output.get()}, {row_bytes}};
    check(PIXRUSH_NVJPEG(nvjpegDecodeJpegDevice)(handle_, decoder_.get(), state_.get(), &image,
                                                 owned_stream_.get()),
          "finish this file");
    owned_stream_.record_done();
    return slot.output.get();
  }

  void finish() const { owned_stream_.wait(); }
  gpu::OwnedStream& owned_stream() { return owned_stream_; }

 private:
  nvjpegHandle_t handle_;
  gpu::OwnedStream owned_stream_;
  std::array<Slot, 2> slots_;
  size_t turn_ = 0;
  NvjpegOwner<nvjpegBufferDevice> device_buffer_;
  NvjpegOwner<nvjpegDecodeParams> parameters_;
  NvjpegOwner<nvjpegJpegDecoder> decoder_;
  NvjpegOwner<nvjpegJpegState> state_;
};

class Decoupled : public Contender {
 public:
  Decoupled(const Workload& workload, int threads) : workload_(&workload) {
    size_t largest = 0;
    for (size_t i = 0; i < workload.batch_size(); ++i) {
      largest = std::max(largest, workload.slot_bytes(i));
    }
    for (int i = 0; i < threads; ++i) {
      decoders_.emplace_back(handle_.get(), largest);
    }
    // Every picture twice, so that each thread's buffers have grown to their size.
    sum_over_threads(decoders_.size(), [&](size_t thread) {
      const gpu::DeviceScope scope(device_);
      for (size_t i = 0; i < 2 * workload.distinct(); ++i) {
        decode(thread, i / 2);
      }
      check_close(decode(thread, 0), decoders_[thread].owned_stream(), workload.reference(0, 0));
      return size_t{0};
    });
  }

  size_t run(const std::atomic<bool>& stop) override {
    std::atomic<size_t> next = 0;
    return sum_over_threads(decoders_.size(), [&](size_t thread) {
      const gpu::DeviceScope scope(device_);
      size_t images = 0;
      for (; images == 0 || !stop; ++images) {
        decode(thread, next++);
      }
      decoders_[thread].finish();
      return images;
    });
  }

  [[nodiscard]] std::string setup() const override { return concat("threads: ", decoders_.size()); }

 private:
  const u8* decode(size_t thread, size_t index) {
    const size_t number = index / workload_->batch_size();
    const size_t place = index % workload_->batch_size();
    return decoders_[thread].decode(workload_->batch(number)[place].bytes(),
                                    workload_->reference(number, place).view().row_bytes());
  }

  const Workload* workload_;
  int device_ = gpu::driver::current_device();
  NvjpegOwner<nvjpegHandle> handle_ = start_nvjpeg(NVJPEG_BACKEND_DEFAULT);
  std::deque<FileDecoder> decoders_;
};

}  // namespace

std::unique_ptr<Contender> make_nvjpeg_decoupled(const Workload& workload, int threads) {
  return std::make_unique<Decoupled>(workload, threads);
}

}  // namespace pixrush::bench
