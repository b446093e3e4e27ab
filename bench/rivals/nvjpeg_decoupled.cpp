// The fastest way to decode progressive files with nvJPEG: its decoupled API on every core. Each
// thread does the Huffman decoding of one file while the GPU finishes the previous file. On 1080p
// files, nvJPEG's other back ends are half as fast.
#include <deque>

#include "bench/codecs/nvjpeg.hpp"
#include "bench/rivals/rivals.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

namespace pixrush::bench {
namespace {

// The buffers that one file needs until the GPU is done with it.
struct FileBuffers {
  FileBuffers(nvjpegHandle_t handle, size_t output_bytes)
      : parsed(own(PIXRUSH_NVJPEG(nvjpegJpegStreamDestroy), "create a stream",
                   [&](nvjpegJpegStream_t* created) {
                     return PIXRUSH_NVJPEG(nvjpegJpegStreamCreate)(handle, created);
                   })),
        pinned(own(PIXRUSH_NVJPEG(nvjpegBufferPinnedDestroy), "create a pinned buffer",
                   [&](nvjpegBufferPinned_t* created) {
                     return PIXRUSH_NVJPEG(nvjpegBufferPinnedCreate)(handle, nullptr, created);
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
        buffers_{FileBuffers(handle, output_bytes), FileBuffers(handle, output_bytes)},
        device_buffer_(own(PIXRUSH_NVJPEG(nvjpegBufferDeviceDestroy), "create a buffer",
                           [&](nvjpegBufferDevice_t* created) {
                             return PIXRUSH_NVJPEG(nvjpegBufferDeviceCreate)(handle, nullptr,
                                                                             created);
                           })),
        parameters_(own(PIXRUSH_NVJPEG(nvjpegDecodeParamsDestroy), "create parameters",
                        [&](nvjpegDecodeParams_t* created) {
                          return PIXRUSH_NVJPEG(nvjpegDecodeParamsCreate)(handle, created);
                        })),
        decoder_(own(PIXRUSH_NVJPEG(nvjpegDecoderDestroy), "create a decoder",
                     [&](nvjpegJpegDecoder_t* created) {
                       return PIXRUSH_NVJPEG(nvjpegDecoderCreate)(handle, NVJPEG_BACKEND_GPU_HYBRID,
                                                                  created);
                     })),
        state_(own(PIXRUSH_NVJPEG(nvjpegJpegStateDestroy), "create a state",
                   [&](nvjpegJpegState_t* created) {
                     return PIXRUSH_NVJPEG(nvjpegDecoderStateCreate)(handle, decoder_.get(),
                                                                     created);
                   })) {
    check(PIXRUSH_NVJPEG(nvjpegDecodeParamsSetOutputFormat)(parameters_.get(), NVJPEG_OUTPUT_RGBI),
          "give RGB");
    check(PIXRUSH_NVJPEG(nvjpegStateAttachDeviceBuffer)(state_.get(), device_buffer_.get()),
          "attach a buffer");
    stream_.record_done();
  }
  FileDecoder(const FileDecoder&) = delete;
  FileDecoder& operator=(const FileDecoder&) = delete;
  ~FileDecoder() { stream_.drain_noexcept(); }

  // Returns the output, which is complete after finish().
  const u8* decode(Bytes file, size_t row_bytes) {
    const FileBuffers& buffers = buffers_.at(num_decoded_++ % buffers_.size());
    check(PIXRUSH_NVJPEG(nvjpegJpegStreamParse)(handle_, file.data(), file.size(), 0, 0,
                                                buffers.parsed.get()),
          "parse this file");
    check(PIXRUSH_NVJPEG(nvjpegStateAttachPinnedBuffer)(state_.get(), buffers.pinned.get()),
          "attach a buffer");
    check(PIXRUSH_NVJPEG(nvjpegDecodeJpegHost)(handle_, decoder_.get(), state_.get(),
                                               parameters_.get(), buffers.parsed.get()),
          "decode this file");
    finish();
    check(PIXRUSH_NVJPEG(nvjpegDecodeJpegTransferToDevice)(handle_, decoder_.get(), state_.get(),
                                                           buffers.parsed.get(), stream_.get()),
          "upload this file");
    nvjpegImage_t image{{buffers.output.get()}, {row_bytes}};
    check(PIXRUSH_NVJPEG(nvjpegDecodeJpegDevice)(handle_, decoder_.get(), state_.get(), &image,
                                                 stream_.get()),
          "finish this file");
    stream_.record_done();
    return buffers.output.get();
  }

  void finish() { stream_.wait(); }
  gpu::OwnedStream& owned_stream() { return stream_; }

 private:
  nvjpegHandle_t handle_;
  gpu::OwnedStream stream_;
  std::array<FileBuffers, 2> buffers_;
  size_t num_decoded_ = 0;
  NvjpegOwner<nvjpegBufferDevice> device_buffer_;
  NvjpegOwner<nvjpegDecodeParams> parameters_;
  NvjpegOwner<nvjpegJpegDecoder> decoder_;
  NvjpegOwner<nvjpegJpegState> state_;
};

class NvjpegDecoupledDecoder : public Implementation {
 public:
  NvjpegDecoupledDecoder(const DecodeWorkload& workload, int threads) : workload_(&workload) {
    size_t max_bytes = 0;
    for (size_t i = 0; i < workload.batch_size(); ++i) {
      max_bytes = std::max(max_bytes, workload.max_image_bytes(i));
    }
    for (int i = 0; i < threads; ++i) {
      decoders_.emplace_back(handle_.get(), max_bytes);
    }
    // Each thread decodes every file twice, so that both sets of buffers reach their final size.
    sum_over_threads(decoders_.size(), [&](size_t thread) {
      const gpu::DeviceScope scope(device_);
      for (size_t i = 0; i < 2 * workload.num_distinct(); ++i) {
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
    const size_t batch_index = index / workload_->batch_size();
    const size_t index_in_batch = index % workload_->batch_size();
    return decoders_[thread].decode(
        workload_->batch(batch_index)[index_in_batch].bytes(),
        workload_->reference(batch_index, index_in_batch).view().row_bytes());
  }

  const DecodeWorkload* workload_;
  int device_ = gpu::driver::current_device();
  NvjpegOwner<nvjpegHandle> handle_ = start_nvjpeg(NVJPEG_BACKEND_DEFAULT);
  std::deque<FileDecoder> decoders_;
};

}  // namespace

std::unique_ptr<Implementation> make_nvjpeg_decoupled(const DecodeWorkload& workload, int threads) {
  return std::make_unique<NvjpegDecoupledDecoder>(workload, threads);
}

}  // namespace pixrush::bench
