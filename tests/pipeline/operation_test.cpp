// Tests the guarantees that the pipeline gives for every operator, using convert_color.
#include <gmock/gmock.h>

#include <cmath>

#include "core/samples.hpp"
#include "gpu/transfer/launch.hpp"
#include "ops/color/converter.hpp"
#include "support/c_structs.hpp"
#include "support/platform.hpp"
#include "support/samples.hpp"

namespace pixrush::test {
namespace {

using gpu::MemoryKind;
using testing::HasSubstr;

Samples swapped(const Samples& rgb) {
  Samples bgr = rgb;
  for (int i = 0; i < rgb.width * rgb.height * 3; ++i) {
    const int x = i / 3 % rgb.width;
    const int y = i / 3 / rgb.width;
    bgr.set(x, y, i % 3, rgb.at(x, y, 2 - i % 3));
  }
  return bgr;
}

class Operators : public testing::Test {
 protected:
  Batch swap(const ImageList& images, const RunOptions& run = {}) {
    return context_.convert_color(images, Mode::bgr, run);
  }
  Samples picture(DType dtype = DType::uint8) { return noise(random_, 23, 9, 3, dtype); }
  void copy_slowly(const ImageView& to, const ImageView& from) const {
    stall(stream_.get());
    const gpu::Copy copy{to.data, from.data, from.packed_bytes()};
    gpu::driver::copy({&copy, 1}, stream_.get());
  }

  Random random_{1};
  gpu::OwnedStream stream_;
  Context context_;
};

TEST_F(Operators, RejectSizesThatWouldOverflow) {
  constexpr int kSide = 1'500'000'000;
  u8 sample = 0;
  const ImageView column{&sample, 1, kSide, 1, DType::uint8, 0};
  EXPECT_THAT(thrown_by([&] { context_.convert_color(column, Mode::nv12); }),
              HasSubstr("a side in mode nv12 can have at most"));

  // The conversion is only planned, so the image needs no memory.
  const ImageView huge{&sample, 4096, kSide, 1};
  const ImageList images(huge);
  gpu::LaunchPlan launches(1);
  EXPECT_THAT(thrown_by([&] {
                ops::color::Converter(images, Mode::gray)
                    .plan({{&huge, 1}, {&huge, 1}, {}, {}}, {0, 1}, launches);
              }),
              HasSubstr("too large for the cuda engine"));
}

TEST_F(Operators, AcceptBatchesOfMixedSizesTypesAndDevices) {
  for (const Engine engine : {Engine::automatic, Engine::cpu, Engine::cuda}) {
    for (const Device device : {Device::cpu(), Device::cuda()}) {
      std::vector<Samples> images;
      std::vector<OnGpu> copies;
      ImageList list;
      for (int i = 0; i < 30; ++i) {
        using enum DType;
        images.push_back(noise(random_, random_.between(1, 70), random_.between(1, 20), 3,
                               random_.among({uint8, uint16, int16, float16, float32})));
        copies.emplace_back(images.back(), random_.between(0, 3), random_.between(0, 3));
        list.add(random_.one_in(3) ? images.back().view() : copies.back().view());
      }
      const Batch batch = swap(list, {.device = device, .engine = engine});
      for (size_t i = 0; i < images.size(); ++i) {
        EXPECT_TRUE(within(Samples(batch[i]), swapped(images[i]))) << i;
        EXPECT_EQ(batch[i].device().is_cuda(), device.is_cuda());
        EXPECT_EQ(batch[i].engine(), engine == Engine::cpu ? Engine::cpu : Engine::cuda);
      }
    }
  }
}

TEST_F(Operators, LeaveResultsWhereTheInputsAre) {
  const Samples image = picture();
  const OnGpu copy(image);
  const Image on_host = swap(image.view())[0];
  EXPECT_EQ(on_host.device(), Device::cpu());
  EXPECT_EQ(on_host.engine(), Engine::cpu);
  EXPECT_EQ(swap(copy.view())[0].device(), context_.device());
  EXPECT_EQ(swap(image.view(), {.out = {copy.view()}})[0].engine(), Engine::cuda);
  EXPECT_TRUE(within(copy.content(), swapped(image)));
}

TEST_F(Operators, ReadAndWriteAnyStrides) {
  const auto reversed = [](ImageView view) {
    view.data = static_cast<u8*>(view.data) + (view.height - 1) * view.pitch_bytes +
                2 * view.channel_stride_bytes;
    view.pitch_bytes *= -1;
    view.channel_stride_bytes *= -1;
    return view;
  };
  for (const Engine engine : kEngines) {
    const Samples image = picture(DType::uint16);
    const OnGpu in(image, 1, 2);
    const OnGpu out(picture(DType::uint16), 3, 1);
    swap(reversed(in.view()), {.engine = engine, .out = {reversed(out.view())}});
    EXPECT_TRUE(within(out.content(), swapped(image)));
    const Samples host_out = picture(DType::uint16);
    swap(reversed(image.view()), {.engine = engine, .out = {reversed(host_out.view())}});
    EXPECT_TRUE(within(host_out, swapped(image)));
  }
}

TEST_F(Operators, PassMissingImagesThrough) {
  const Samples image = picture();
  ImageList list;
  list.add_missing();
  list.add(image.view());
  for (const Engine engine : kEngines) {
    const Batch batch = swap(list, {.engine = engine});
    EXPECT_TRUE(failed_with(batch, 0, ErrorKind::invalid_argument, "there is no image"));
    EXPECT_TRUE(within(Samples(batch[1]), swapped(image)));
    EXPECT_EQ(swap({}, {.engine = engine}).size(), 0);
  }
}

TEST_F(Operators, RejectMismatchedOrOverlappingOutputs) {
  const Samples image = picture();
  const Samples other = picture(DType::uint16);
  const auto error_for = [&](const std::vector<ImageView>& out) {
    return thrown_by([&] { swap(image.view(), {.out = out}); });
  };
  EXPECT_THAT(error_for({other.view()}), HasSubstr("23 x 9 x 3 of uint16"));
  EXPECT_THAT(error_for({other.view(), other.view()}), HasSubstr("2 outputs for 1 images"));
  EXPECT_THAT(error_for({image.view()}), HasSubstr("same stretch of memory"));
}

TEST_F(Operators, RunInStreamOrder) {
  for (const Engine engine : kEngines) {
    const Samples image = picture();
    const OnGpu late(image);
    const OnGpu in(picture());
    const OnGpu overwrite(picture());
    const RunOptions run{.engine = engine, .stream = stream_.get()};
    swap(in.view(), run);  // Allocating waits for the device, which would hide a missing wait.
    copy_slowly(in.view(), late.view());
    const Batch batch = swap(in.view(), run);
    copy_slowly(in.view(), overwrite.view());
    EXPECT_TRUE(within(Samples(batch[0], stream_.get()), swapped(image)));
  }
}

TEST_F(Operators, DoNotWaitForTheStream) {
  const OnGpu in(picture());
  const OnGpu next(picture());
  const std::vector<ImageView> many(9, in.view());
  const RunOptions run{.stream = stream_.get()};
  const auto chain = [&] { return swap(context_.convert_color(many, Mode::rgba, run), run); };
  chain();
  stream_.drain();
  copy_slowly(in.view(), next.view());
  gpu::Event stalled;
  stalled.record(stream_.get());
  const MemoryUse before = context_.memory_use();
  for (int i = 0; i < 5; ++i) {
    chain();
  }
  EXPECT_FALSE(stalled.done());
  EXPECT_EQ(context_.memory_use().workspace_bytes, before.workspace_bytes);
  EXPECT_EQ(context_.memory_use().output_bytes, before.output_bytes);
  stream_.drain();
}

TEST_F(Operators, AnInputMayBeDroppedWhileAnotherStreamReadsIt) {
  const Samples image = picture();
  const Samples other = picture();
  const RunOptions run{.stream = stream_.get()};
  swap(context_.upload(image.view()), run);
  stream_.drain();
  std::optional in(context_.upload(image.view()));
  stall(stream_.get());
  const Batch batch = swap(*in, run);
  in.reset();
  const Batch successor = context_.upload(other.view());
  EXPECT_TRUE(within(Samples(batch[0], stream_.get()), swapped(image)));
}

TEST_F(Operators, ConcurrentStreamsDoNotShareAWorkspace) {
  const gpu::OwnedStream second;
  const Samples first_image = picture();
  const Samples second_image = picture();
  const OnGpu first_in(first_image);
  const OnGpu second_in(second_image);
  std::vector<Batch> batches;
  for (int round = 0; round < 2; ++round) {
    stall(stream_.get());
    batches = {swap(std::vector(9, first_in.view()), {.stream = stream_.get()}),
               swap(std::vector(9, second_in.view()), {.stream = second.get()})};
    EXPECT_TRUE(within(Samples(batches[1][8], second.get()), swapped(second_image)));
    EXPECT_TRUE(within(Samples(batches[0][8], stream_.get()), swapped(first_image)));
  }
}

TEST_F(Operators, AGraphReplaysThemOnNewPixels) {
  const OnGpu in(picture());
  // This view needs a staging copy in the workspace.
  ImageView backward = in.view();
  backward.data = static_cast<u8*>(backward.data) + 2;
  backward.channel_stride_bytes = -1;
  std::vector<OnGpu> outputs;
  RunOptions run{.stream = stream_.get(), .workspace = Workspace()};
  std::vector<ImageView> images(6, in.view());
  images[5] = backward;
  for (size_t i = 0; i < images.size(); ++i) {
    run.out.push_back(outputs.emplace_back(picture()).view());
  }
  swap(images, run);
  const std::function<void()> replay = capture(stream_.get(), [&] { swap(images, run); });
  context_.release_memory();
  for (int round = 0; round < 2; ++round) {
    const Samples image = picture();
    const OnGpu next(image);
    copy_slowly(in.view(), next.view());
    replay();
    stream_.drain();
    EXPECT_TRUE(within(outputs[4].content(), swapped(image)));
    EXPECT_TRUE(within(outputs[5].content(), image));
  }
}

TEST_F(Operators, ReportWhatACaptureRequires) {
  const Samples image = picture();
  const OnGpu in(image);
  const OnGpu out(image);
  const std::vector<ImageView> many(6, in.view());
  const auto error_for = [&](const ImageList& images, RunOptions run) {
    run.stream = stream_.get();
    std::string message;
    capture(stream_.get(), [&] { message = thrown_by([&] { swap(images, run); }); });
    return message;
  };
  std::vector<OnGpu> outputs;
  std::vector<ImageView> views(many.size());
  for (ImageView& view : views) {
    view = outputs.emplace_back(image).view();
  }
  EXPECT_THAT(error_for(in.view(), {.workspace = Workspace()}), HasSubstr("needs `out`"));
  EXPECT_THAT(error_for(many, {.out = views}), HasSubstr("needs a workspace"));
  EXPECT_THAT(error_for(many, {.out = views, .workspace = Workspace()}), HasSubstr("once before"));
  EXPECT_THAT(error_for(image.view(), {.out = {out.view()}, .workspace = Workspace()}),
              HasSubstr("on the GPU"));
}

TEST_F(Operators, RunInSubBatchesIfTheWorkspaceIsSmall) {
  Context small({.workspace_bytes = 64 << 10});
  const Samples image = noise(random_, 2, 1, 3, DType::uint8);
  const OnGpu in(image);
  const Batch batch =
      context_.download(small.convert_color(std::vector(700, in.view()), Mode::bgr));
  for (size_t i = 0; i < batch.size(); ++i) {
    ASSERT_TRUE(within(Samples(batch[i]), swapped(image))) << i;
  }
  EXPECT_LE(small.memory_use().workspace_bytes, 64 << 10);
}

TEST_F(Operators, UploadByParamsCopiesAnySize) {
  for (const int bytes : {8, 256, 264, 4096, 32'000, 32'768, 70'008}) {
    const Samples table = noise(random_, bytes, 1, 1, DType::uint8);
    const Buffer to(MemoryKind::device, bytes, 0);
    gpu::upload_by_params(to.data(), table.bytes.data(), bytes, stream_.get());
    stream_.drain();
    EXPECT_EQ(to.content(), table.bytes) << bytes;
  }
}

TEST(Float16, EveryValueRoundTripsAndTiesRoundToEven) {
  for (u16 bits = 0; bits < 0x7C00; ++bits) {
    const int exponent = bits >> 10;
    const float value = std::ldexp(static_cast<float>(bits % 1024 + (exponent > 0 ? 1024 : 0)),
                                   std::max(exponent, 1) - 25);
    const float tie = value + std::ldexp(1.0F, std::max(exponent, 1) - 26);
    ASSERT_EQ(to_float(Half{bits}), value);
    ASSERT_EQ(to_half(-value).bits, bits | 0x8000);
    ASSERT_EQ(to_half(tie).bits, bits + bits % 2);
    ASSERT_EQ(to_half(std::nextafter(tie, 0.0F)).bits, bits);
    ASSERT_EQ(to_half(std::nextafter(tie, INFINITY)).bits, bits + 1);
  }
  EXPECT_EQ(to_float(to_half(1e9F)), INFINITY);
  EXPECT_TRUE(std::isnan(to_float(to_half(NAN))));
}

TEST_F(Operators, TheCInterfaceTakesTheSameOptions) {
  const Samples image = picture();
  const OnGpu out(picture(), 0, 5);
  pixrush_context* context = nullptr;
  ASSERT_EQ(pixrush_context_create(nullptr, &context, nullptr), PIXRUSH_OK);
  pixrush_workspace* workspace = nullptr;
  ASSERT_EQ(pixrush_workspace_create(&workspace, nullptr), PIXRUSH_OK);
  std::array<pixrush_image, 2> in{sized<pixrush_image>(), c_image_of(image)};
  in[0].status = PIXRUSH_ERROR_TRUNCATED;
  in[0].message = "cut short";
  std::array<pixrush_image, 2> outputs = in;
  outputs[1].data = out.view().data;
  outputs[1].pitch_bytes = out.view().pitch_bytes;
  pixrush_run_options run{};
  run.size = sizeof run;
  run.stream = stream_.get();
  run.out = outputs.data();
  run.out_count = outputs.size();
  run.workspace = workspace;
  pixrush_batch* batch = nullptr;
  ASSERT_EQ(pixrush_convert_color(context, in.data(), 2, PIXRUSH_MODE_BGR, &run, &batch, nullptr),
            PIXRUSH_OK);
  ASSERT_EQ(pixrush_batch_images(batch, outputs.data(), 2, nullptr), PIXRUSH_OK);
  EXPECT_EQ(outputs[0].status, PIXRUSH_ERROR_TRUNCATED);
  EXPECT_STREQ(outputs[0].message, "cut short");
  EXPECT_EQ(outputs[1].mode, PIXRUSH_MODE_BGR);
  EXPECT_EQ(outputs[1].engine, PIXRUSH_ENGINE_CUDA);
  stream_.drain();
  EXPECT_TRUE(within(out.content(), swapped(image)));
  pixrush_batch_free(batch);
  pixrush_workspace_free(workspace);
  pixrush_context_free(context);
}

}  // namespace
}  // namespace pixrush::test
