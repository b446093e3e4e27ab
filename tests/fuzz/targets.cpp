#include "fuzz/targets.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>

#include "cli/common/values.hpp"
#include "cli/convert/kernel_text.hpp"
#include "cli/metadata/transfer.hpp"
#include "core/fail.hpp"
#include "formats/jpeg/parse/header.hpp"
#include "fuzz/tiff_seeds.hpp"
#include "pipeline/loader/shard_index.hpp"
#include "plan/profile.hpp"
#include "runtime/profile_cache.hpp"
#include "support/agreement.hpp"
#include "support/assortment.hpp"
#include "support/platform.hpp"
#include "support/png_files.hpp"
#include "support/tar_files.hpp"
#include "support/turbo3.hpp"

namespace pixrush::test::fuzz {
namespace {

using namespace std::string_literals;

void require(const testing::AssertionResult& result) {
  if (!result) {
    std::cerr << "finding: " << result.message() << '\n';
    std::abort();
  }
}

void require(bool holds, const char* property) {
  require(testing::AssertionResult(holds) << "it is false that " << property);
}

// A fuzzer's input is a file, followed by a few bytes that select the decode options.
struct DecodeCase {
  static constexpr size_t kOptionBytes = 4;

  explicit DecodeCase(Bytes input) {
    const Bytes option_bytes = input.last(std::min(input.size(), kOptionBytes));
    Random random(option_bytes.size() == kOptionBytes ? big_endian_32(option_bytes, 0) : 0);
    // The copy has exactly the file's size, so that the sanitizer sees a read past its end.
    file.assign(input.data(), option_bytes.data());
    if (!random.one_in(8)) {
      file = with_valid_checksums(std::move(file));
    }
    using enum Mode;
    options.mode = random.among({native, native, rgb, rgb, bgr, rgba, gray, luma, ycbcr, nv12});
    options.dtype = random.one_in(5) ? std::optional(DType::uint16) : std::nullopt;
    if (random.one_in(5)) {
      const int left = random.between(0, 9);
      const int top = random.between(0, 9);
      options.crop = {{left, top, left + random.between(1, 30), top + random.between(1, 30)}};
    }
    if (random.one_in(12)) {
      options.colorspace = static_cast<pixrush::ColorSpace>(random.between(1, 5));
    }
    options.device = random.one_in(2) ? Device::cpu() : Device::cuda(0);
    schedule = random.bits();
  }

  [[nodiscard]] Batch decode(Context& context, Engine engine, bool partial = false) const {
    DecodeOptions engine_options = options;
    engine_options.engine = engine;
    engine_options.partial = partial;
    engine_options.device = engine == Engine::cpu ? Device::cpu() : options.device;
    return decode_one(context, file, engine_options);
  }

  File file;
  DecodeOptions options;
  unsigned schedule = 0;
};

// The limits keep a mutated image size from taking minutes on the emulator.
Context& small_context() {
  static Context context({.threads = 1, .limits = {.pixels = 100'000, .metadata_bytes = 1 << 20}});
  return context;
}

File with_option_bytes(File file, Random& random) {
  for (size_t i = 0; i < DecodeCase::kOptionBytes; ++i) {
    file.push_back(random.bits());
  }
  return file;
}

// Small files run fastest, but a few files must span several thread blocks.
int any_side(Random& random) { return random.among({12, 24, 24, 40, 40, 80, 200}); }

void check_kernels(Bytes input) {
  const DecodeCase test_case(input);
  vary_schedule(test_case.schedule);
  require(agrees(test_case.decode(small_context(), Engine::cuda),
                 test_case.decode(small_context(), Engine::cpu), 0));
}

File seed_with_metadata(Random& random) {
  File file = any_file(random, 24);
  const std::string exif = exif_with_orientation(random.between(1, 8), random.one_in(2));
  const auto xmp = random.among<std::string>(
      {R"(<rdf:Description tiff:Orientation="6"/>)", "<tiff:Orientation>3</tiff:Orientation>"});
  if (file[0] == 0xFF) {
    const auto [code, payload] =
        random.among<std::pair<int, std::string>>({{0xE1, "Exif\0\0"s + exif},
                                                   {0xE1, "http://ns.adobe.com/xap/1.0/\0"s + xmp},
                                                   {0xE2, "ICC_PROFILE\0\1\1profile"s}});
    return with_option_bytes(with_segment(file, code, payload), random);
  }
  const auto [type, content] = random.among<std::pair<std::string, std::string>>(
      {{"eXIf", exif},
       {"iCCP", "name\0\0"s + deflated("profile")},
       {"iTXt", "XML:com.adobe.xmp\0\0\0\0\0"s + xmp},
       {"zTXt", "Raw profile type exif\0\0"s + deflated("\nexif\n8\n4d4d002a\n00000008\n")}});
  return with_option_bytes(with_chunk(file, type, content, random.one_in(2)), random);
}

void check_host(Bytes input) {
  DecodeCase test_case(input);
  const Results<ImageInfo> info = small_context().info(sources_of({&test_case.file, 1}));
  const Batch strict = test_case.decode(small_context(), Engine::cpu);
  const Batch partial = test_case.decode(small_context(), Engine::cpu, true);
  require(agrees(strict, partial, 0));
  if (!strict.ok(0) || !info.ok(0) || !test_case.options.crop.empty()) {
    return;
  }
  require(strict[0].width() == info[0].width && strict[0].height() == info[0].height,
          "info gives the decoded size");
  // The CPU engine decodes these files without libjpeg-turbo.
  const bool uses_own_decoder = info[0].kind == FileKind::jpeg_lossless ||
                                (info[0].kind != FileKind::png && info[0].bits != 8);
  if (uses_own_decoder && test_case.options.mode == Mode::native &&
      test_case.options.colorspace == pixrush::ColorSpace::automatic) {
    const turbo3::ReadResult reading = turbo3::read(test_case.file);
    // libjpeg-turbo ignores a DNL marker and the Cornell encoder's extra bits. Where a lossless
    // file has vertical subsampling, it applies a restart at the wrong row.
    const jpeg::Header header = jpeg::parse(test_case.file, {});
    const bool libjpeg_differs =
        header.provisional_height_byte ||
        strict[0].warning().find("Cornell") != std::string::npos ||
        (header.kind == FileKind::jpeg_lossless && header.max_sampling.down > 1 &&
         std::ranges::any_of(header.scans, &jpeg::ScanHeader::restart_interval));
    if (reading.error.empty() && !libjpeg_differs) {
      require(has_pixels(strict, 0, oriented(reading.pixels, info[0].orientation)));
    }
  }
}

File seed_of_other_format(Random& random) {
  if (random.one_in(3)) {
    const auto text =
        random.among<std::string>({"P2 2 2 7\n1 2 3 4\n", "P6\n1 1\n255\nabc", "P4 9 1\nab"});
    return with_option_bytes({text.begin(), text.end()}, random);
  }
  const Batch picture = decode_one(small_context(), any_jpeg(random, Kind::sequential, 24),
                                   {.device = Device::cpu(), .engine = Engine::cpu});
  const Format format = random.among({Format::webp, Format::jpeg2000});
  const EncodedBatch encoded =
      small_context().encode(picture, format, {.lossless = random.one_in(2)});
  const Bytes bytes = encoded.ok(0) ? encoded[0].bytes() : Bytes();
  return with_option_bytes({bytes.begin(), bytes.end()}, random);
}

void check_frames_and_levels(Bytes input) {
  DecodeCase test_case(input);
  const Results<ImageInfo> info = small_context().info(sources_of({&test_case.file, 1}));
  test_case.options.frame = {static_cast<int>(test_case.schedule % 4 / 3)};
  test_case.options.level = {static_cast<int>(test_case.schedule / 4 % 4 / 3)};
  const Batch strict = test_case.decode(small_context(), Engine::cpu);
  require(agrees(strict, test_case.decode(small_context(), Engine::cpu, true), 0));
  if (strict.ok(0) && info.ok(0) && test_case.options.crop.empty() &&
      test_case.options.frame[0] == 0) {
    const PyramidLevel level = info[0].levels.at(test_case.options.level[0]);
    require(strict[0].width() == level.width && strict[0].height() == level.height,
            "info gives the decoded size");
  }
}

File seed_stream(Random& random) {
  File stream;
  for (int left = random.between(1, 3); left > 0; --left) {
    File frame = any_jpeg(random, random.among({Kind::sequential, Kind::progressive}), 12);
    if (random.one_in(3)) {
      frame = with_segment(frame, 0xE1, as_text(any_jpeg(random, Kind::sequential, 8)));
    }
    if (random.one_in(4)) {
      const Abbreviated parts = abbreviated(frame);
      frame = inserted(parts.picture, 0, parts.tables);
    }
    frame.resize(random.one_in(4) ? random.bits() % frame.size()
                                  : frame.size() - random.between(0, 1));
    const Bytes between = as_bytes(random.one_in(2) ? "\r\n--frame\r\n\r\n" : "");
    stream.insert(stream.end(), frame.begin(), frame.end());
    stream.insert(stream.end(), between.begin(), between.end());
  }
  return stream;
}

bool is_made_of(std::string_view stream, std::string_view frame) {
  constexpr std::string_view kEoiSoi = "\xFF\xD9\xFF\xD8";
  for (size_t boundary = 0; (boundary = frame.find(kEoiSoi)) != std::string_view::npos;
       frame.remove_prefix(boundary + 2)) {
    if (stream.find(frame.substr(0, boundary + 2)) == std::string_view::npos) {
      return false;
    }
  }
  return stream.find(frame) != std::string_view::npos;
}

// Returns the frames with their indexes, followed by the count of dropped frames.
std::vector<std::pair<u64, File>> split(Bytes stream, size_t max_frame_bytes, size_t step) {
  MjpegSplitter splitter(max_frame_bytes);
  std::vector<std::pair<u64, File>> frames;
  const auto keep = [&](std::vector<MjpegFrame> found) {
    for (MjpegFrame& frame : found) {
      require(frame.bytes.size() <= max_frame_bytes, "a frame is within the limit");
      require(is_made_of(as_text(stream), as_text(frame.bytes)),
              "a frame, and each stream of tables before it, is part of the stream");
      frames.emplace_back(frame.index, std::move(frame.bytes));
    }
  };
  for (size_t at = 0; at < stream.size(); at += step) {
    const Bytes part = stream.subspan(at, std::min(step, stream.size() - at));
    keep(splitter.feed(File(part.begin(), part.end())));
  }
  keep(splitter.finish());
  frames.emplace_back(splitter.dropped(), File());
  return frames;
}

void check_stream(Bytes input) {
  Random random(input.size());
  const auto max_bytes = random.among<size_t>({100, 700, 1 << 20, 1 << 20});
  require(split(input, max_bytes, input.size()) == split(input, max_bytes, random.between(1, 40)),
          "the frames are the same however the stream arrives");
}

File seed_shard(Random& random) {
  const std::string archive =
      tar_member(random.among({"0.txt", "0.seg.png", "0.image", "._0.jpg"}), "text") +
      tar_of_every_header(as_text(any_file(random, 8)));
  return {archive.begin(), archive.end()};
}

// Reading a shard may throw an Error, and nothing else.
void check_shard(Bytes input) {
  std::string archive(as_text(input));
  // With valid checksums, damage to a header reaches the code that reads its fields.
  for (size_t at = 0; at + kTarBlockBytes <= archive.size(); at += kTarBlockBytes) {
    if (archive.compare(at + 257, 5, "ustar") == 0) {
      set_tar_checksum({&archive[at], kTarBlockBytes});
    }
  }
  const ShardFolder folder;
  folder.write("shard.tar", archive);
  using pipeline::ShardIndex;
  ShardIndex index;
  CancelToken never;
  failure_of([&] {
    index = ShardIndex(folder.path_of("shard.tar"), {.mask = "seg.png", .members = {"txt"}}, never);
  });
  for (size_t sample = 0; sample < index.size(); ++sample) {
    require(!index.key(sample).empty(), "a sample has a key");
    for (size_t column = 0; column <= ShardIndex::kFirstMember; ++column) {
      const std::optional<FileRange> range = index.range(sample, column);
      require(!range || (range->bytes <= archive.size() &&
                         range->offset_bytes <= archive.size() - range->bytes),
              "a member lies within the file");
    }
  }
}

File seed_text(Random& random) {
  const Bytes text = as_bytes(random.among<std::string_view>(
      {"#ff8000", "white", "10,20,30", "640x480", "x200", "-20,300", "1,2,1;2 4 2\n1e-1,-2,1",
       "26ms", "1.5s", "decode,resize:640x360,gaussian_blur:5,encode:png",
       "wait 1e-6\n*.cuda.call 2e-5 # all\n"}));
  return {text.begin(), text.end()};
}

// Each parser may throw an Error, and nothing else.
void check_text(Bytes input) {
  const std::string text(as_text(input));
  const auto parse_with = [&](auto... parsers) { (failure_of([&] { parsers(text); }), ...); };
  parse_with(cli::parse_color, cli::parse_size, cli::parse_full_size, cli::parse_position,
             cli::parse_kernel, cli::parse_kernel_file, cli::parse_seconds, cli::parse_steps,
             [](std::string_view lines) { return plan::with_changes(built_in_profile(), lines); });
}

// Checks that the converter writes a valid file, whatever metadata it carries over.
void check_carried_metadata(Bytes input) {
  using cli::Keep;
  Random random(input.size());
  const File file = DecodeCase(input).file;
  const Results<ImageInfo> infos = small_context().info(sources_of({&file, 1}));
  const std::unique_ptr<cli::Container> container = cli::open_container(file);
  std::ignore = container->has_next_frame();
  cli::Warnings warnings;
  cli::FileMetadata metadata;
  if (!infos.ok(0) || failure_of([&] {
        ImageInfo info = infos[0];
        metadata = cli::read_metadata(*container, info, {.metadata_bytes = kMiB}, true, warnings);
      })) {
    return;
  }
  const Format format = random.among({Format::jpeg, Format::png});
  cli::revise_metadata(metadata,
                       random.among({Keep::all, Keep::all_but_private, Keep::icc_unless_srgb}),
                       {random.between(1, 8), false, !random.one_in(3)}, warnings);
  cli::set_size(metadata, 3, 2);
  cli::fit_metadata(metadata, {.format = format}, warnings);
  EncodeOptions options{.engine = Engine::cpu};
  cli::add_to_options(metadata, options);
  static const Batch picture = decode_one(small_context(), make_jpeg({.width = 3, .height = 2}),
                                          {.device = Device::cpu(), .engine = Engine::cpu});
  const EncodedBatch encoded = small_context().encode(picture, format, options);
  const cli::SplicedFile spliced(encoded[0].bytes(), format, metadata);
  File written;
  for (const Bytes part : spliced.parts()) {
    written.insert(written.end(), part.begin(), part.end());
  }
  const Batch decoded = decode_one(small_context(), written, {.engine = Engine::cpu});
  require(decoded.ok(0), "the file with the carried metadata decodes");
}

}  // namespace

std::span<const Target> targets() {
  using enum Kind;
  static constexpr std::array<Target, 11> kTargets = {{
      {"jpeg",
       [](Random& random) {
         return with_option_bytes(any_jpeg(random, sequential, any_side(random)), random);
       },
       check_kernels},
      {"jpeg-kinds",
       [](Random& random) {
         const Kind kind = random.among(
             {progressive, progressive, deep_sequential, deep_progressive, lossless, lossless});
         return with_option_bytes(any_jpeg(random, kind, any_side(random)), random);
       },
       check_kernels},
      {"png",
       [](Random& random) { return with_option_bytes(any_png(random, any_side(random)), random); },
       check_kernels},
      {"tiff",
       [](Random& random) {
         return with_option_bytes(any_tiff(random, any_side(random), 1), random);
       },
       check_kernels},
      {"tiff-directories",
       [](Random& random) {
         return with_option_bytes(any_tiff(random, 24, random.between(1, 3)), random);
       },
       check_frames_and_levels},
      {"formats", seed_of_other_format, check_frames_and_levels},
      {"host", seed_with_metadata, check_host},
      {"metadata", seed_with_metadata, check_carried_metadata},
      {"mjpeg", seed_stream, check_stream},
      {"tar", seed_shard, check_shard},
      {"text", seed_text, check_text},
  }};
  return kTargets;
}

}  // namespace pixrush::test::fuzz
