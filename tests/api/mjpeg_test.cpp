// Tests the Motion JPEG splitter with any chunk size, data between frames, and truncated frames.
#include <algorithm>

#include "support/jpeg_kinds.hpp"
#include "support/platform.hpp"

namespace pixrush::test {
namespace {

using namespace std::string_literals;

File joined(std::initializer_list<Bytes> parts) {
  File all;
  for (const Bytes part : parts) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

std::vector<File> files_of(const std::vector<MjpegFrame>& frames) {
  std::vector<File> files;
  std::ranges::transform(frames, std::back_inserter(files), &MjpegFrame::bytes);
  return files;
}

std::vector<MjpegFrame> split(MjpegSplitter& splitter, Bytes stream, size_t chunk_bytes) {
  std::vector<MjpegFrame> frames;
  for (size_t at = 0; at < stream.size(); at += chunk_bytes) {
    const Bytes chunk = stream.subspan(at, std::min(chunk_bytes, stream.size() - at));
    std::ranges::move(splitter.feed(chunk), std::back_inserter(frames));
  }
  return frames;
}

class Mjpeg : public testing::Test {
 protected:
  static File frame(unsigned seed, bool progressive = false) {
    return make_jpeg({.width = 24,
                      .height = 16,
                      .restart_interval = 1,
                      .content = Content::noise,
                      .progressive = progressive,
                      .seed = seed});
  }

  // Adds an Exif segment with an empty IFD0, and an IFD1 that points to the thumbnail.
  [[nodiscard]] File with_thumbnail(const File& file, size_t padding_bytes) const {
    const auto entry = [](char tag, size_t value) {
      return "\2"s + tag + "\0\4\0\0\0\1\0\0"s + static_cast<char>(value >> 8) +
             static_cast<char>(value);
    };
    return with_segment(file, 0xE1,
                        "Exif\0\0MM\0*\0\0\0\10\0\0\0\0\0\16\0\2"s + entry(1, 44) +
                            entry(2, thumbnail_.size()) + "\0\0\0\0"s +
                            std::string(as_text(thumbnail_)) + std::string(padding_bytes, '\0'));
  }

  const File thumbnail_ = make_jpeg({.width = 8, .height = 8});
  const std::string part_header_ = "\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n";
};

TEST_F(Mjpeg, EachFrameIsReturnedWithItsLastByteAtAnyChunkSize) {
  const std::vector<File> files = {
      frame(1),
      with_thumbnail(frame(2), 0),
      frame(3, true),
      without_segments(frame(4), 0xC4),
      with_segment(frame(5), 0xE2, as_text(joined({thumbnail_, thumbnail_, File(9)}))),
      inserted(frame(6), 20, {1, 2, 0xFF, 0xFF}),
      with_segment(frame(7), 0xFE,
                   "\xFF\xD9\xFF\xD8\xFF\xD9\xFF\xD8\xFF\xE0\0\20 \xFF\xD8\xFF\xE1\x7F\0"s),
      inserted(frame(8), 20, {0xFF, 0xFE, 0, 4, 0xFF, 0xD8}),
      with_segment(frame(9), 0xE2, as_text(Bytes(thumbnail_).first(100)))};
  File stream;
  MjpegSplitter by_frames;
  for (const File& file : files) {
    const File chunk =
        joined({as_bytes(part_header_), File{0xFF, 0xD9, 0xFF, 0xD8, 0, 0xFF}, file});
    stream = joined({stream, chunk});
    EXPECT_EQ(files_of(by_frames.feed(chunk)), std::vector<File>{file});
  }
  for (const size_t chunk_bytes : {1, 2, 3, 7, 500, 100'000}) {
    MjpegSplitter splitter;
    EXPECT_EQ(files_of(split(splitter, stream, chunk_bytes)), files) << chunk_bytes;
    EXPECT_TRUE(splitter.finish().empty());
    EXPECT_EQ(splitter.dropped(), 0);
  }
}

TEST_F(Mjpeg, ATruncationAnywhereDropsOnlyThatFrame) {
  const File plain = frame(1);
  const File with_long_comment = with_segment(plain, 0xFE, std::string(2 * plain.size() + 99, 'x'));
  for (const File& truncated : {plain, frame(2, true), with_thumbnail(plain, 0),
                                with_thumbnail(plain, 1500), with_long_comment}) {
    for (const File& next : {frame(3), with_thumbnail(frame(4, true), 0)}) {
      for (size_t cut = 2; cut + 1 < truncated.size(); ++cut) {
        for (const Bytes separator : {Bytes(), as_bytes(part_header_)}) {
          MjpegSplitter splitter;
          std::vector<MjpegFrame> frames = split(
              splitter,
              joined({plain, Bytes(truncated).first(cut), separator, next, separator, plain}), 61);
          std::ranges::move(splitter.finish(), std::back_inserter(frames));
          ASSERT_TRUE(files_of(frames) == (std::vector<File>{plain, next, plain}))
              << frames.size() << " frames after a cut at " << cut << " of " << truncated.size();
          // A lone SOI does not count as a frame: it may be two stray bytes, or the first of a
          // doubled SOI.
          ASSERT_EQ(splitter.dropped(), cut == 2 ? 0 : 1) << cut;
          ASSERT_EQ(frames[1].index, 1 + splitter.dropped());
        }
      }
    }
  }
}

TEST_F(Mjpeg, OnlyATruncationInMetadataDelaysTheNextFrame) {
  const File plain = frame(1);
  for (size_t cut = 0; cut + 1 < plain.size(); ++cut) {
    ASSERT_TRUE(files_of(MjpegSplitter().feed(joined({Bytes(plain).first(cut), plain}))) ==
                std::vector<File>{plain})
        << cut;
  }
  const File commented = with_segment(plain, 0xFE, std::string(9000, 'x'));
  MjpegSplitter splitter;
  EXPECT_TRUE(splitter.feed(joined({Bytes(commented).first(50), plain})).empty());
  EXPECT_EQ(files_of(splitter.finish()), std::vector<File>{plain});
  EXPECT_EQ(splitter.feed(plain).at(0).index, 2);
}

TEST_F(Mjpeg, AFrameThatLacksItsLastByteIsKept) {
  std::vector<File> whole = {with_thumbnail(frame(1), 0), generate_jpeg(Kind::lossless, {}).file};
  for (unsigned seed = 2; seed < 14; ++seed) {
    whole.push_back(frame(seed, seed % 2 == 0));
  }
  for (const std::string& separator :
       {""s, part_header_, "--frame\n"s, std::string(30, '\0'), "\0"s + "00dc\x12\x34\0\0"s}) {
    File stream;
    for (const File& file : whole) {
      stream = joined({stream, Bytes(file).first(file.size() - 1), as_bytes(separator)});
    }
    for (const size_t chunk_bytes : {1, 61, 100'000}) {
      MjpegSplitter splitter;
      std::vector<MjpegFrame> frames = split(splitter, stream, chunk_bytes);
      std::ranges::move(splitter.finish(), std::back_inserter(frames));
      ASSERT_EQ(frames.size(), whole.size());
      EXPECT_EQ(splitter.dropped(), 0);
      for (size_t i = 0; i < whole.size(); ++i) {
        EXPECT_EQ(joined({frames[i].bytes, File{0xD9}}), whole[i]) << i;
      }
    }
  }
}

TEST_F(Mjpeg, ATablesOnlyStreamIsPrependedToTheFramesThatNeedIt) {
  const File full = frame(3);
  const auto [tables, first] = abbreviated(frame(1));
  const File second = abbreviated(frame(2)).picture;
  const File second_truncated(second.begin(), second.end() - 1);
  const File coarse = make_jpeg({.quality = 20, .tables = HuffmanTables::optimized});
  const auto [other_tables, last] = abbreviated(coarse);
  const Bytes header = as_bytes(part_header_);
  const File stream =
      joined({tables, first, header, second_truncated, header, full, other_tables, header, last});
  for (const size_t chunk_bytes : {1, 100'000}) {
    MjpegSplitter splitter;
    const std::vector<MjpegFrame> frames = split(splitter, stream, chunk_bytes);
    ASSERT_EQ(files_of(frames),
              (std::vector{joined({tables, first}), joined({tables, second_truncated}), full,
                           joined({other_tables, last})}));
    EXPECT_EQ(frames.back().index, 3);
    EXPECT_TRUE(splitter.finish().empty());
    EXPECT_EQ(splitter.dropped(), 0);
    EXPECT_EQ(files_of(splitter.feed(first)), std::vector<File>{first});
  }
}

TEST_F(Mjpeg, ACorruptTablesOnlyStreamAffectsNoFrame) {
  const File plain = frame(1);
  File tables = abbreviated(plain).tables;
  tables[6] = 9;  // This byte is the index of the first quantisation table.
  MjpegSplitter splitter;
  EXPECT_EQ(files_of(splitter.feed(joined({tables, plain}))), std::vector<File>{plain});
  EXPECT_EQ(splitter.dropped(), 1);
}

TEST_F(Mjpeg, AFrameThatIsTooLongOrUnfinishedIsDropped) {
  const File fits = frame(1);
  const File longer = inserted(fits, 2, {0xFF});
  for (const size_t chunk_bytes : {1, 100'000}) {
    MjpegSplitter splitter(fits.size());
    const File stream =
        joined({longer, fits, Bytes(fits).first(700), File(5000, 1), fits, Bytes(fits).first(700)});
    EXPECT_EQ(files_of(split(splitter, stream, chunk_bytes)), (std::vector<File>{fits, fits}));
    EXPECT_EQ(splitter.dropped(), 2);
    EXPECT_TRUE(splitter.finish().empty());
    EXPECT_EQ(splitter.dropped(), 3);
  }
}

TEST_F(Mjpeg, RandomMarkersGiveTheSameFramesAtAnyChunkSize) {
  Random random(1);
  const File plain = frame(1);
  for (int round = 0; round < 100 * thoroughness(); ++round) {
    File stream;
    const int high_byte_bound = random.among({1, 3, 255});
    while (stream.size() < 3000) {
      const int code = random.among({0xD8, 0xD8, 0xD9, 0xE1, 0xE1, 0xC0, 0xDA, 0xDB, 0xFF, 0});
      const File length = {static_cast<u8>(random.between(0, high_byte_bound - 1)),
                           static_cast<u8>(random.between(0, 12))};
      stream = joined({stream, File{0xFF, static_cast<u8>(code)}, code == 0xD8 ? File() : length,
                       File(code == 0xD8 ? 0 : random.between(0, 10))});
    }
    stream = joined({stream, File(70'000), plain});
    MjpegSplitter whole;
    MjpegSplitter chunked;
    const std::vector<File> files = files_of(whole.feed(stream));
    ASSERT_EQ(files_of(split(chunked, stream, random.between(1, 40))), files);
    ASSERT_EQ(chunked.dropped(), whole.dropped());
    ASSERT_FALSE(files.empty());
    ASSERT_EQ(files.back(), plain);
  }
}

}  // namespace
}  // namespace pixrush::test
