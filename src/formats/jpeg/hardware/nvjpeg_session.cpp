#include <vector>

#include "formats/jpeg/hardware/nvjpeg.hpp"
#include "formats/jpeg/hardware/session.hpp"
#include "gpu/driver/stream.hpp"

namespace pixrush::jpeg::hardware {
namespace {

NvjpegOwner<nvjpegHandle> start_units() {
  nvjpegHandle_t handle = nullptr;
  // Interpolating chroma would be nearer to libjpeg-turbo, but 5 times slower on mixed sizes.
  const nvjpegStatus_t status = PIXRUSH_NVJPEG(nvjpegCreateEx)(
      NVJPEG_BACKEND_HARDWARE, nullptr, nullptr, NVJPEG_FLAGS_DEFAULT, &handle);
  if (status == NVJPEG_STATUS_ARCH_MISMATCH) {
    fail(ErrorKind::unsupported, "this GPU has no JPEG units that nvJPEG can use");
  }
  check(status, "start the GPU's JPEG units");
  return {handle, PIXRUSH_NVJPEG(nvjpegDestroy)};
}

nvjpegOutputFormat_t format_for(Mode mode) {
  if (mode == Mode::luma) {
    return NVJPEG_OUTPUT_Y;
  }
  return mode == Mode::bgr ? NVJPEG_OUTPUT_BGRI : NVJPEG_OUTPUT_RGBI;
}

class NvjpegSession : public Session {
 public:
  NvjpegSession() = default;
  NvjpegSession(const NvjpegSession&) = delete;
  NvjpegSession& operator=(const NvjpegSession&) = delete;
  ~NvjpegSession() override {
    gpu::release_on(device_, [this] {
      parsed_.reset();
      state_.reset();
      handle_.reset();
    });
  }

  bool takes(Bytes file) override {
    int refuses = 1;
    return PIXRUSH_NVJPEG(nvjpegJpegStreamParseHeader)(handle_.get(), file.data(), file.size(),
                                                       parsed_.get()) == NVJPEG_STATUS_SUCCESS &&
           PIXRUSH_NVJPEG(nvjpegDecodeBatchedSupported)(handle_.get(), parsed_.get(), &refuses) ==
               NVJPEG_STATUS_SUCCESS &&
           refuses == 0;
  }

  void enqueue(std::span<const codec::HardwareInput> inputs, Mode mode, Stream stream) override {
    std::vector<const unsigned char*> files;
    std::vector<size_t> sizes;
    std::vector<nvjpegImage_t> images;
    for (const auto& [file, pixels] : inputs) {
      files.push_back(file.data());
      sizes.push_back(file.size());
      images.push_back(
          {{static_cast<u8*>(pixels.data)}, {static_cast<size_t>(pixels.pitch_bytes)}});
    }
    // This also clears what a batch that failed has left.
    hardware::check(
        PIXRUSH_NVJPEG(nvjpegDecodeBatchedInitialize)(
            handle_.get(), state_.get(), static_cast<int>(inputs.size()), 1, format_for(mode)),
        "prepare a batch");
    const nvjpegStatus_t status = PIXRUSH_NVJPEG(nvjpegDecodeBatched)(
        handle_.get(), state_.get(), files.data(), sizes.data(), images.data(), stream);
    if (status == NVJPEG_STATUS_ALLOCATOR_FAILURE) {
      fail(ErrorKind::out_of_memory, "nvJPEG has too little memory");
    }
    hardware::check(status, "decode the file");
  }

 private:
  int device_ = gpu::driver::current_device();
  NvjpegOwner<nvjpegHandle> handle_ = start_units();
  NvjpegOwner<nvjpegJpegState> state_ = make_state(handle_.get());
  NvjpegOwner<nvjpegJpegStream> parsed_ =
      own(PIXRUSH_NVJPEG(nvjpegJpegStreamDestroy), "create a parser",
          [this](nvjpegJpegStream_t* parsed) {
            return PIXRUSH_NVJPEG(nvjpegJpegStreamCreate)(handle_.get(), parsed);
          });
};

}  // namespace

std::unique_ptr<codec::HardwareSession> open_session() { return std::make_unique<NvjpegSession>(); }

}  // namespace pixrush::jpeg::hardware
