// Decodes many thousands of altered files in batches with valid files.
#include <gtest/gtest.h>

#include <iostream>

#include "support/agreement.hpp"
#include "support/assortment.hpp"

namespace pixrush::test {
namespace {

File altered(File file, const File& other, Random& random) {
  for (int left = random.among({1, 1, 1, 2, 5}); left > 0 && file.size() > 1; --left) {
    const auto at = static_cast<std::ptrdiff_t>(random.bits() % file.size());
    const auto count = std::min<std::ptrdiff_t>(random.between(1, 300), std::ssize(file) - at);
    switch (random.between(0, 9)) {
      case 0:
        file.resize(at + 1);
        break;
      case 1:
        file.erase(file.begin() + at, file.begin() + at + count - 1);
        break;
      case 2:
        std::fill_n(file.begin() + at, count, random.among<u8>({0x00, 0xFF, 0x55}));
        break;
      case 3:
        file.resize(at);
        file.insert(file.end(), other.begin() + at % std::ssize(other), other.end());
        break;
      case 4:  // The headers are a small share of a file.
        file[at % 200] = random.bits();
        break;
      default:
        file[at] ^= 1 << random.between(0, 7);
    }
  }
  return random.one_in(8) ? file : with_valid_checksums(std::move(file));
}

TEST(Stress, AlteredFilesHarmNeitherTheGpuNorTheirNeighbours) {
  constexpr size_t kAltered = 100'000;
  constexpr size_t kBatchSize = 500;
  constexpr size_t kValidEvery = 5;
  Random random(1);
  std::vector<File> valid(1500);
  std::ranges::generate(valid, [&] { return any_file(random, random.among({40, 150, 600})); });
  const auto any_valid = [&]() -> const File& { return valid[random.bits() % valid.size()]; };
  Context context({.limits = {.pixels = 2'000'000}});
  size_t on_kernels = 0;
  size_t rejected = 0;
  for (size_t done = 0; done < kAltered; done += kBatchSize - kBatchSize / kValidEvery) {
    std::vector<File> files;
    while (files.size() < kBatchSize) {
      const File& file = any_valid();
      files.push_back(files.size() % kValidEvery == 0 ? file : altered(file, any_valid(), random));
    }
    const std::vector<Source> sources = sources_of(files);
    const Mode mode = random.among({Mode::native, Mode::native, Mode::rgb, Mode::gray});
    const Batch cpu =
        context.decode(sources, {.mode = mode, .device = Device::cpu(), .engine = Engine::cpu});
    const Batch cuda =
        context.download(context.decode(sources, {.mode = mode, .engine = Engine::cuda}));
    const Batch automatic = context.download(context.decode(sources, {.mode = mode}));
    const Results<ImageInfo> infos = context.info(sources);
    for (size_t i = 0; i < files.size(); ++i) {
      SCOPED_TRACE(testing::Message() << "file " << i << " after " << done);
      ASSERT_TRUE(agrees(cuda, cpu, i));
      ASSERT_TRUE(agrees(automatic, cpu, i));
      ASSERT_EQ(automatic.ok(i), cpu.ok(i));
      if (i % kValidEvery != 0) {
        on_kernels += cuda.ok(i) ? 1 : 0;
        rejected += cpu.ok(i) ? 0 : 1;
      } else if (mode == Mode::native) {
        ASSERT_TRUE(cpu.ok(i));
        ASSERT_EQ(cuda.ok(i), infos[i].kind != FileKind::jpeg_arithmetic);
      }
    }
  }
  std::cout << "The kernels decoded " << on_kernels << ", and " << rejected << " were errors.\n";
  EXPECT_GT(on_kernels, kAltered / 10);
  EXPECT_GT(rejected, kAltered / 10);
}

}  // namespace
}  // namespace pixrush::test
