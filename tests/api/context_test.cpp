// The contract of Context's calls.
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "core/fail.hpp"
#include "gpu/driver/devices.hpp"
#include "support/png_files.hpp"

namespace pixrush::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Calls : public testing::Test {
 protected:
  Calls() { fs::create_directories(folder_); }
  ~Calls() override { fs::remove_all(folder_); }

  fs::path write(const fs::path& name, std::string_view content) {
    fs::create_directories((folder_ / name).parent_path());
    std::ofstream(folder_ / name, std::ios::binary) << content;
    return folder_ / name;
  }

  fs::path folder_ = fs::temp_directory_path() / concat("pixrush-test-", getpid());
  Context context_;
  File jpeg_ = make_jpeg({.width = 33, .height = 21});
  Pixels pixels_ = libjpeg_pixels(jpeg_);
};

TEST_F(Calls, OneBatchMixesFormatsEnginesAndFailures) {
  const File arithmetic = make_jpeg({.arithmetic = true});
  const File truncated(jpeg_.begin(), jpeg_.end() - 30);
  const std::vector sources = {
      Source::file(write("photo.PNG", as_text(jpeg_))),
      Source::file(folder_ / "absent.jpg"),
      Source::memory(arithmetic),
      Source::memory(truncated, "cut.jpg"),
      Source::file(write("drawing.jpg", as_text(make_png(pixels_, Mode::rgb)))),
      Source::file(folder_),
      Source::memory({})};
  const Batch batch = context_.decode(sources);
  EXPECT_TRUE(has_pixels(batch, 0, pixels_));
  EXPECT_TRUE(has_pixels(batch, 2, libjpeg_pixels(arithmetic)));
  EXPECT_TRUE(has_pixels(batch, 4, pixels_));
  EXPECT_EQ(std::tuple(batch[0].engine(), batch[2].engine(), batch[4].engine()),
            std::tuple(Engine::cuda, Engine::cpu, Engine::cuda));
  EXPECT_EQ(batch[2].device(), context_.device());

  ASSERT_EQ(batch.errors().size(), 4);
  EXPECT_TRUE(failed_with(batch, 1, ErrorKind::io, "No such file"));
  EXPECT_EQ(batch.error(1).error_number(), ENOENT);
  EXPECT_TRUE(failed_with(batch, 5, ErrorKind::io, "directory"));
  EXPECT_EQ(thrown_by([&] { batch[3]; }), "cut.jpg: truncated: the data ends in row 16 of 21");
  EXPECT_EQ(batch.errors().back().index(), 6);
  EXPECT_STREQ(batch.errors().back().what(), "source 6: not_an_image: the file is empty");
}

TEST_F(Calls, AnExplicitEngineNeverFallsBack) {
  const std::vector files = {make_jpeg({.arithmetic = true}), make_png(pixels_, Mode::rgb)};
  const Batch batch = context_.decode(sources_of(files), {.engine = Engine::cuda});
  EXPECT_TRUE(failed_with(batch, 0, ErrorKind::unsupported, "arithmetic"));
  EXPECT_TRUE(has_pixels(batch, 1, pixels_));
}

TEST_F(Calls, AnEmptyBatchIsAccepted) {
  EXPECT_EQ(context_.decode(std::span<const Source>()).size(), 0);
}

TEST_F(Calls, APipeIsReadToItsEnd) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  ASSERT_EQ(::write(ends[1], jpeg_.data(), jpeg_.size()), jpeg_.size());
  close(ends[1]);
  EXPECT_TRUE(same(pixels_of(context_.decode(Source::file(concat("/dev/fd/", ends[0])))), pixels_));
  close(ends[0]);
}

// A few sources are copied one by one, and many are gathered by a kernel.
TEST_F(Calls, PinnedSourcesMayStartAtAnyByte) {
  const std::vector files = {
      jpeg_, make_jpeg({.width = 1, .height = 1}),
      make_jpeg({.width = 200, .height = 160, .scans = {1, 2}, .content = Content::noise})};
  for (const size_t count : {2, 50}) {
    std::vector<PinnedBuffer> buffers;
    std::vector<Source> sources;
    for (size_t i = 0; i < count; ++i) {
      const File& file = files[i % files.size()];
      const std::span<u8> bytes =
          buffers.emplace_back(context_.allocate_pinned(i + file.size())).bytes().subspan(i);
      std::ranges::copy(file, bytes.begin());
      sources.push_back(i == 7 ? Source::memory(file) : Source::memory(bytes));
    }
    const Batch batch = context_.decode(sources, {.engine = Engine::cuda});
    for (size_t i = 0; i < count; ++i) {
      EXPECT_TRUE(has_pixels(batch, i, libjpeg_pixels(files[i % files.size()])));
    }
  }
}

TEST_F(Calls, ACropOutOfBoundsFailsOnlyItsImage) {
  const std::vector files = {jpeg_, with_orientation(jpeg_, 6)};
  const Batch batch = context_.decode(sources_of(files), {.crop = {{2, 3, 33, 21}}});
  EXPECT_TRUE(has_pixels(batch, 0, cropped(pixels_, {2, 3, 33, 21})));
  EXPECT_TRUE(failed_with(batch, 1, ErrorKind::invalid_argument, "21 x 33"));
  for (const Crop& crop :
       {Crop{-1, 0, 5, 5}, Crop{0, 0, 34, 5}, Crop{4, 0, 4, 5}, Crop{0, 5, 4, 2}}) {
    EXPECT_TRUE(failed_with(decode_one(context_, jpeg_, {.crop = {crop}}), 0,
                            ErrorKind::invalid_argument, "crop"));
  }
}

TEST_F(Calls, AnInvalidCallThrows) {
  const auto thrown = [&](const DecodeOptions& options) {
    return thrown_by([&] { decode_one(context_, jpeg_, options); });
  };
  EXPECT_EQ(thrown({.crop = {{}, {}}}),
            "invalid_argument: there are 2 crops for 1 images; give one, or one for each");
  EXPECT_THAT(thrown({.dtype = DType::float32}), HasSubstr("not float32"));
  EXPECT_THAT(thrown({.mode = Mode::cmyk}), HasSubstr("only from mode native"));
  EXPECT_THAT(thrown({.device = Device::cuda(99)}), HasSubstr("not cuda:99"));
  EXPECT_THAT(thrown_by([] { Context({.device = Device::cuda(99)}); }),
              HasSubstr("device: there is no cuda:99"));
  EXPECT_THAT(thrown_by([] { Context({.threads = -1}); }), HasSubstr("-1 threads"));
}

TEST_F(Calls, ExceedingTheByteLimitFailsTheWholeCall) {
  Context limited({.limits = {.call_bytes = 2 * pixels_.samples.size()}});
  EXPECT_EQ(limited.decode(sources_of(std::vector(2, jpeg_))).errors().size(), 0);
  Pending<Batch> pending = limited.submit_decode(std::vector(3, Source::memory(jpeg_)));
  EXPECT_THAT(thrown_by([&] { pending.get(); }), HasSubstr("too_large"));
}

TEST_F(Calls, AContextForTheCpuUsesNoGpu) {
  Context cpu({.device = Device::cpu(), .threads = 1});
  const Batch batch = decode_one(cpu, jpeg_);
  ASSERT_TRUE(has_pixels(batch, 0, pixels_));
  EXPECT_EQ(std::tuple(batch[0].device(), batch[0].engine()),
            std::tuple(Device::cpu(), Engine::cpu));
  EXPECT_EQ(cpu.memory_use().pinned_bytes + cpu.memory_use().workspace_bytes, 0);
  EXPECT_THAT(thrown_by([&] { decode_one(cpu, jpeg_, {.engine = Engine::cuda}); }),
              HasSubstr("CPU alone"));
}

TEST_F(Calls, PendingResultsMayBeRetrievedInAnyOrderOrDropped) {
  std::vector<File> files;
  std::vector<Pending<Batch>> pending;
  for (int i = 0; i < 20; ++i) {
    files.push_back(make_jpeg({.width = 10 + i, .arithmetic = i % 5 == 0}));
    pending.push_back(context_.submit_decode(std::vector(3, Source::memory(files.back()))));
  }
  for (size_t i = files.size() - 1; i >= 5; --i) {
    EXPECT_TRUE(has_pixels(pending[i].get(), 2, libjpeg_pixels(files[i])));
  }
  EXPECT_THAT(thrown_by([&] { pending.back().get(); }), HasSubstr("taken already"));
}

TEST_F(Calls, ResultsOutliveTheirContext) {
  auto temporary = std::make_unique<Context>();
  const Image image = temporary->decode(Source::memory(jpeg_));
  Pending<Batch> pending = temporary->submit_decode(sources_of({&jpeg_, 1}));
  temporary.reset();
  EXPECT_TRUE(pending.ready());
  EXPECT_TRUE(has_pixels(pending.get(), 0, pixels_));
  const Image copy = image.copy();
  EXPECT_NE(copy.data(), image.data());
  EXPECT_EQ(copy.device(), image.device());
  EXPECT_TRUE(same(pixels_of(copy), pixels_));
}

TEST_F(Calls, ThreadsShareAContextAndASmallWorkspace) {
  Context shared({.workspace_bytes = 400 << 10});
  std::array<std::jthread, 6> threads;
  for (unsigned seed = 0; seed < threads.size(); ++seed) {
    threads.at(seed) = std::jthread([&shared, seed] {
      Random random(seed);
      for (int round = 0; round < 4; ++round) {
        std::vector<File> files(random.between(1, 8));
        std::ranges::generate(files, [&] { return make_jpeg(random_jpeg_spec(random, 60)); });
        const Batch batch =
            shared.decode(sources_of(files), {.mode = Mode::native, .engine = Engine::cuda});
        for (size_t i = 0; i < files.size(); ++i) {
          EXPECT_TRUE(has_pixels(batch, i, libjpeg_pixels(files[i])));
        }
      }
    });
  }
}

TEST_F(Calls, AGpuIsDetectedWithoutADriver) {
  write("sys/bus/pci/devices/0000:01:00.1/vendor", "0x10de\n");
  write("sys/bus/pci/devices/0000:01:00.1/class", "0x040300\n");
  write("sys/bus/pci/devices/0000:02:00.0/vendor", "0x8086\n");
  write("sys/bus/pci/devices/0000:02:00.0/class", "0x030000\n");
  EXPECT_FALSE(gpu::machine_has_nvidia_gpu(folder_));
  write("sys/bus/pci/devices/0000:02:00.0/vendor", "0x10de\n");
  EXPECT_TRUE(gpu::machine_has_nvidia_gpu(folder_));
  write("wsl/dev/dxg", "");
  EXPECT_TRUE(gpu::machine_has_nvidia_gpu(folder_ / "wsl"));
}

TEST(Architectures, MachineCodeRunsOnItsMajorVersionAndPtxOnAllLaterGpus) {
  const auto runs = [](const char* built, int capability, bool driver_compiles_ptx = true) {
    return gpu::architecture_problem(built, capability, driver_compiles_ptx).empty();
  };
  EXPECT_TRUE(runs("75-real 80-real 120", 87));
  EXPECT_TRUE(runs("75-real 120", 121, false));
  EXPECT_TRUE(runs("80", 90));
  EXPECT_TRUE(runs("90a", 90));
  EXPECT_TRUE(runs("100f-virtual", 103));
  EXPECT_FALSE(runs("80", 90, false));
  EXPECT_FALSE(runs("86 90", 80));
  EXPECT_FALSE(runs("75-real 80-real 120", 110));
  EXPECT_FALSE(runs("90a", 100));
  EXPECT_FALSE(runs("100f", 120));
  EXPECT_THAT(gpu::architecture_problem("75", 61, true), HasSubstr("6.1, and pixrush needs 7.5"));
}

TEST(DeviceNames, RoundTripThroughText) {
  for (const Device device : {Device::cpu(), Device::cuda(), Device::cuda(12)}) {
    EXPECT_EQ(Device::parse(to_string(device)), device);
  }
  for (const char* invalid : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x"}) {
    EXPECT_THAT(thrown_by([&] { Device::parse(invalid); }), HasSubstr("invalid_argument"))
        << invalid;
  }
}

}  // namespace
}  // namespace pixrush::test
