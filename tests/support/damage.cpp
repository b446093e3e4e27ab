#include "support/damage.hpp"

#include "formats/jpeg/parse/header.hpp"

namespace pixrush::test {
namespace {

// Removes what only libjpeg-turbo rejects: a changed byte can double the start marker or corrupt
// the end marker.
File for_libjpeg(File file) {
  const jpeg::Header header = jpeg::parse(file, {});
  file.resize(std::min(file.size(), header.end_byte));
  if (header.first_byte > 0) {
    file.at(header.first_byte + 1) = 0xFF;
  }
  return file;
}

}  // namespace

void add_altered(std::vector<File>& files, const File& whole, Random& random) {
  const auto offset = [&] {
    return random.between(static_cast<int>(first_data_byte(whole)),
                          static_cast<int>(whole.size()) - 1);
  };
  files.emplace_back(whole)[offset()] ^= 1 << random.between(0, 7);
  files.emplace_back(whole)[offset()] = 0xFF;
  files.push_back(inserted(whole, offset(),
                           File(random.between(1, 400), random.among<u8>({0x00, 0xFF, 0xFE}))));
  files.push_back(inserted(whole, offset(),
                           random.among<File>({{0xFF, 0xFF, 0x00}, {0xFF, 0xD0}, {0xFF, 0xD9}})));
  files.emplace_back(whole.begin(), whole.begin() + offset());
  File& shortened = files.emplace_back(whole);
  shortened.erase(shortened.begin() + offset());
}

Outcomes DamageCheck::operator()(std::vector<File> files) const {
  constexpr size_t kValidEvery = 16;
  for (size_t at = 0; at <= files.size(); at += kValidEvery) {
    files.insert(files.begin() + static_cast<std::ptrdiff_t>(at), valid);
  }
  Context context({.limits = {.pixels = max_pixels}});
  const auto decode = [&](Engine engine) {
    return context.decode(sources_of(files), {.mode = Mode::native, .engine = engine});
  };
  const Batch cpu = decode(Engine::cpu);
  const Batch cuda = decode(Engine::cuda);
  const Batch automatic = checks_auto ? decode(Engine::automatic) : cpu;
  Outcomes outcomes;
  for (size_t i = 0; i < files.size(); ++i) {
    SCOPED_TRACE(i);
    const bool is_valid = i % kValidEvery == 0;
    EXPECT_TRUE(!is_valid || cuda.ok(i));
    if (!cpu.ok(i)) {
      ++outcomes.errors;
      EXPECT_FALSE(cuda.ok(i)) << cpu.error(i).what();
      EXPECT_TRUE(!checks_auto ||
                  failed_with(automatic, i, cpu.error(i).kind(), cpu.error(i).cause()));
      continue;
    }
    const Pixels expected = reference(for_libjpeg(files[i]), cpu[i].bits());
    EXPECT_TRUE(has_pixels(cpu, i, expected));
    if (checks_auto) {
      EXPECT_TRUE(has_pixels(automatic, i, expected));
    }
    if (cuda.ok(i)) {
      EXPECT_TRUE(has_pixels(cuda, i, expected));
    }
    (cuda.ok(i) ? outcomes.on_kernels : outcomes.left_to_cpu) += is_valid ? 0 : 1;
  }
  return outcomes;
}

}  // namespace pixrush::test
