// Writes the tests' tar files.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <charconv>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <span>
#include <string>

#include "core/bytes.hpp"
#include "core/fail.hpp"

namespace pixrush::test {

constexpr size_t kTarBlockBytes = 512;

// The checksum counts its own field as spaces.
inline void set_tar_checksum(std::span<char> header) {
  const std::span field = header.subspan(148, 8);
  std::ranges::fill(field, ' ');
  const unsigned sum = std::accumulate(header.begin(), header.end(), 0U,
                                       [](unsigned total, u8 byte) { return total + byte; });
  std::to_chars(&field.front(), &field.back(), sum, 8);
}

// Returns a ustar header and its padded content. The type '1' is a hard link to `target`.
inline std::string tar_member(std::string_view name, std::string_view content, char type = '0',
                              std::string_view target = {}) {
  std::string member(kTarBlockBytes + round_up(content.size(), kTarBlockBytes), '\0');
  name.copy(member.data(), 100);
  std::to_chars(&member[124], &member[135], content.size(), 8);
  member[156] = type;
  target.copy(&member[157], 100);
  member.replace(257, 5, "ustar");
  set_tar_checksum({member.data(), kTarBlockBytes});
  return member.replace(kTarBlockBytes, content.size(), content);
}

inline std::string tar_end() {
  std::string zeros(2 * kTarBlockBytes, '\0');
  return zeros;
}

// Returns an archive with each kind of header. Its files are a.cls, b.jpg, c.jpg and d.cls.
inline std::string tar_of_every_header(std::string_view image) {
  return tar_member("folder/", "", '5') + tar_member("a.cls", "7") +
         tar_member("pax", "14 path=b.jpg\n", 'x') + tar_member("cut", image) +
         tar_member("././@LongLink", "c.jpg", 'L') + tar_member("cut", "", '1', "b.jpg") +
         tar_member("d.cls", "") + tar_end();
}

// A folder that is removed with this object. A process has only one at a time.
class ShardFolder {
 public:
  ShardFolder() { std::filesystem::create_directories(path_); }
  ShardFolder(const ShardFolder&) = delete;
  ShardFolder& operator=(const ShardFolder&) = delete;
  ~ShardFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::string path_of(std::string_view name) const { return path_ / name; }
  void write(std::string_view name, std::string_view content) const {
    std::ofstream(path_of(name), std::ios::binary) << content;
  }

 private:
  std::filesystem::path path_ = concat(testing::TempDir(), "pixrush-shards-", getpid());
};

}  // namespace pixrush::test
