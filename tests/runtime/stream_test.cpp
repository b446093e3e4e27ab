// Tests ordering on the caller's stream, with slow work before and after the library's calls.
#include "support/buffer.hpp"
#include "support/encoded.hpp"
#include "support/platform.hpp"

namespace pixrush::test {
namespace {

using gpu::MemoryKind;

class Streams : public testing::TestWithParam<std::tuple<Engine, bool>> {
 protected:
  Streams() {
    // Allocating waits for the device, which would hide a missing wait in the library.
    for (const Device device : {Device::cuda(), Device::cpu()}) {
      const Batch first = decode_one(context_, file_, options({.device = device}));
      const Image second = first[0].copy(std::nullopt, stream());
    }
  }

  [[nodiscard]] Stream stream() const {
    return std::get<1>(GetParam()) ? owned_stream_.get() : nullptr;
  }

  [[nodiscard]] DecodeOptions options(DecodeOptions base) const {
    base.engine = std::get<0>(GetParam());
    base.stream = stream();
    return base;
  }

  void copy_slowly(void* to, const void* from) const {
    stall(stream());
    const gpu::Copy copy{to, from, pixels_.size()};
    gpu::driver::copy({&copy, 1}, stream());
  }

  gpu::OwnedStream owned_stream_;
  Context context_;
  File file_ = make_jpeg({});
  File pixels_ = [samples = libjpeg_pixels(file_).samples] {
    return File(samples.begin(), samples.end());
  }();
  Buffer other_{MemoryKind::device, pixels_.size(), 0xEE};
};

TEST_P(Streams, PixelsAreWrittenAfterEarlierWork) {
  for (const MemoryKind kind : {MemoryKind::device, MemoryKind::pinned}) {
    const Buffer out(kind, pixels_.size(), 0);
    copy_slowly(out.data(), other_.data());
    context_
        .submit_decode(
            sources_of({&file_, 1}),
            options({.device = kind == MemoryKind::device ? Device::cuda() : Device::cpu(),
                     .out = {{out.data(), 64, 48, 3}}}))
        .get();
    gpu::driver::synchronize_device();
    EXPECT_EQ(out.content(), pixels_);
  }
}

TEST_P(Streams, ADroppedResultIsNotReusedWhileItsStreamReadsIt) {
  const File different = make_jpeg({.content = Content::noise});
  const gpu::OwnedStream other_stream;
  for (Stream next : {stream(), other_stream.get()}) {
    copy_slowly(other_.data(), decode_one(context_, file_, options({}))[0].data());
    for (int i = 0; i < 3; ++i) {
      decode_one(context_, different, {.stream = next});
    }
    gpu::driver::synchronize_device();
    EXPECT_EQ(other_.content(), pixels_);
  }
}

TEST_P(Streams, AnEncodeSeesEarlierWork) {
  const EncodeOptions options{.engine = std::get<0>(GetParam()), .stream = stream()};
  bench::Canvas later(64, 48);
  std::ranges::fill(later.samples, 0xEE);
  for (const MemoryKind kind : {MemoryKind::device, MemoryKind::pinned}) {
    const Buffer in(kind, pixels_);
    const ImageView view{in.data(), 64, 48, 3};
    // After this warm-up, the next call allocates nothing.
    context_.encode(view, Format::jpeg, options);
    copy_slowly(in.data(), other_.data());
    EXPECT_TRUE(has_bytes(context_.submit_encode(view, Format::jpeg, options).get(), 0,
                          reference_jpeg(later, options)));
  }
}

TEST_P(Streams, ACopySeesEarlierWork) {
  const Image image = context_.decode(Source::memory(file_), options({}));
  copy_slowly(image.data(), other_.data());
  EXPECT_EQ(pixels_of(image.copy(Device::cpu(), stream())).samples,
            std::vector<u16>(pixels_.size(), 0xEE));
}

TEST_P(Streams, ASharedResultIsNotReusedWhileAnyStreamReadsIt) {
  const File different = make_jpeg({.content = Content::noise});
  const gpu::OwnedStream other_stream;
  {
    const Image image = context_.decode(Source::memory(file_), {.stream = other_stream.get()});
    image.share_across_streams();
    copy_slowly(other_.data(), image.data());
  }
  for (int i = 0; i < 3; ++i) {
    decode_one(context_, different, {.stream = other_stream.get()});
  }
  gpu::driver::synchronize_device();
  EXPECT_EQ(other_.content(), pixels_);
}

TEST_P(Streams, TransfersComeAfterEarlierWork) {
  const auto view_at = [](void* data) { return ImageView{data, 64, 48, 3}; };
  const std::vector<u16> produced(pixels_.size(), 0xEE);
  for (const auto call : {&Context::upload, &Context::download}) {
    const bool is_upload = call == &Context::upload;
    // This warm-up grows the pools.
    (context_.*call)(view_at(other_.data()), {.stream = stream()});
    for (const MemoryKind kind : {MemoryKind::device, MemoryKind::pinned}) {
      const Buffer in(kind, pixels_.size(), 0);
      copy_slowly(in.data(), other_.data());
      EXPECT_EQ(pixels_of((context_.*call)(view_at(in.data()), {.stream = stream()})[0]).samples,
                produced);
    }
    const Buffer out(is_upload ? MemoryKind::device : MemoryKind::pinned, pixels_.size(), 0);
    copy_slowly(out.data(), other_.data());
    (context_.*call)(view_at(pixels_.data()), {.stream = stream(), .out = {view_at(out.data())}});
    gpu::driver::synchronize_device();
    EXPECT_EQ(out.content(), pixels_);
  }
}

TEST_P(Streams, AResultMayOutliveItsStream) {
  auto temporary = std::make_unique<gpu::OwnedStream>();
  std::optional<Image> image = context_.decode(Source::memory(file_), {.stream = temporary->get()});
  temporary.reset();
  image.reset();
  EXPECT_TRUE(has_pixels(decode_one(context_, file_, options({})), 0, libjpeg_pixels(file_)));
}

INSTANTIATE_TEST_SUITE_P(OwnAndDefault, Streams,
                         testing::Combine(testing::Values(Engine::cuda, Engine::cpu),
                                          testing::Bool()),
                         [](const auto& instance) {
                           return std::string(to_string(std::get<0>(instance.param))) +
                                  (std::get<1>(instance.param) ? "_own" : "_default");
                         });

}  // namespace
}  // namespace pixrush::test
