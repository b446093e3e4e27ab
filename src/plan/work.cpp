#include "plan/work.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/host.hpp"
#include "ops/resize/bands.hpp"

namespace pixrush::plan {
namespace {

// The shares of their samples' bytes that photographs keep.
constexpr double kPngShare = 0.38;
constexpr double kLosslessShare = 0.55;
constexpr double kAllLevels = 1 / (1 - 0.25);  // Of a pyramid, over the first.

double pixels_in(const ImageView& image) { return 1.0 * image.width * image.height; }
double samples_in(const ImageView& image) { return pixels_in(image) * image.channels; }
double bytes_in(const ImageView& image) { return samples_in(image) * size_of(image.dtype); }

// It follows libjpeg's scale for its tables.
double jpeg_bytes_per_sample(int quality) {
  const double scale = quality < 50 ? 5000.0 / std::max(quality, 1) : 200.0 - 2 * quality;
  return 0.93 * std::pow(std::max(scale, 2.0), -2.0 / 3);
}

double coded_samples(const ImageView& image, double chroma_share) {
  return image.channels < 3 ? pixels_in(image) : pixels_in(image) * (1 + 2 * chroma_share);
}

Work decoding_of(FileKind kind, double samples, double file_bytes, double longest_scan_bytes,
                 const ImageView& pixels) {
  // A serial walk pays for the samples that it passes too, at so many bytes of the file for each.
  constexpr double kRefinedSample = 0.018;
  constexpr double kInflatedByte = 0.36;
  constexpr double kUsualFileBytes = 400e3;
  Work work{static_cast<Task>(kind), samples, file_bytes, file_bytes, file_bytes, bytes_in(pixels)};
  if (kind == FileKind::jpeg_progressive) {
    work.serial = longest_scan_bytes + kRefinedSample * samples;
  } else if (kind == FileKind::png) {
    work.serial += kInflatedByte * samples;
  } else {  // Threads take longer runs of a larger file, but not in proportion.
    work.serial = std::sqrt(kUsualFileBytes * file_bytes);
  }
  return work;
}

// How many the CPU engine can make of an image.
double bands_of(double bytes, double rows, double min_rows) {
  return std::max(1.0, std::min(bytes / ops::kMinBandBytes, std::ceil(rows / min_rows)));
}

Work mapping(Task task, const ImageView& image, double growth, double extra) {
  const double bytes = bytes_in(image);
  return {.task = task,
          .samples = samples_in(image),
          .extra = extra,
          .in_bytes = bytes,
          .out_bytes = growth * bytes,
          .pieces = bands_of(std::max(growth, 1.0) * bytes, image.height, 8)};
}

}  // namespace

std::string_view name_of(Task task) {
  constexpr std::array<std::string_view, kTasks> kNames = {"decode_sequential",
                                                           "decode_progressive",
                                                           "decode_arithmetic",
                                                           "decode_lossless",
                                                           "decode_png",
                                                           "encode_sequential",
                                                           "encode_optimized",
                                                           "encode_progressive",
                                                           "encode_lossless",
                                                           "encode_png",
                                                           "encode_small_png",
                                                           "filter2d",
                                                           "separable",
                                                           "compare",
                                                           "pyramid_step",
                                                           "pyramid",
                                                           "color",
                                                           "resize",
                                                           "corners",
                                                           "blend",
                                                           "track",
                                                           "transfer"};
  return kNames.at(static_cast<size_t>(task));
}

Work decoding(const jpeg::Header& header, size_t file_bytes, const ImageView& pixels) {
  double share = 0;
  for (const jpeg::FrameComponent& component : header.parts()) {
    share += component.sampling.across * component.sampling.down;
  }
  share /= header.largest_sampling.across * header.largest_sampling.down;
  size_t longest = 0;
  for (const jpeg::ScanHeader& scan : header.scans) {
    longest = std::max(longest, scan.data.size());
  }
  return decoding_of(header.kind, share * header.stored.width * header.stored.height, file_bytes,
                     longest, pixels);
}

Work decoding(const png::Header& header, size_t file_bytes, const ImageView& pixels) {
  Work work =
      decoding_of(FileKind::png, header.shape.inflated_bytes(), header.stream_bytes(), 0, pixels);
  work.in_bytes = file_bytes;
  return work;
}

Work decoding(FileKind kind, int quality, const ImageView& pixels) {
  if (kind == FileKind::png) {
    return decoding_of(kind, bytes_in(pixels), kPngShare * bytes_in(pixels), 0, pixels);
  }
  if (kind == FileKind::jpeg_lossless) {
    return decoding_of(kind, samples_in(pixels), kLosslessShare * bytes_in(pixels), 0, pixels);
  }
  constexpr double kLongestScanShare = 0.38;
  const double samples = coded_samples(pixels, 0.25);
  const double bytes = samples * jpeg_bytes_per_sample(quality);
  Work work = decoding_of(kind, samples, bytes, kLongestScanShare * bytes, pixels);
  work.supported_engines.set(Engine::cuda, kind != FileKind::jpeg_arithmetic);
  work.supported_engines.set(Engine::hardware, kind == FileKind::jpeg_sequential &&
                                                   pixels.dtype == DType::uint8 &&
                                                   pixels.channels % 2 == 1);
  return work;
}

Encoder::Encoder(Format format, const EncodeOptions& options) {
  if (format == Format::png) {
    task_ = options.effort == Effort::small ? Task::encode_small_png : Task::encode_png;
    bytes_per_sample_ = kPngShare;
  } else if (options.lossless) {
    task_ = Task::encode_lossless;
    bytes_per_sample_ = kLosslessShare;
  } else {
    task_ = options.optimize ? Task::encode_optimized : Task::encode_sequential;
    task_ = options.progressive ? Task::encode_progressive : task_;
    const Subsampling subsampling = options.subsampling.value_or(Subsampling::s420);
    chroma_share_ = std::array{1.0, 0.5, 0.25, 0.5}.at(static_cast<size_t>(subsampling));
    bytes_per_sample_ = jpeg_bytes_per_sample(options.quality.value_or(75));
  }
}

Work Encoder::work_for(const ImageView& image) const {
  const bool is_lossy = task_ < Task::encode_lossless;
  const double whole = task_ == Task::encode_lossless ? samples_in(image) : bytes_in(image);
  const double samples = is_lossy ? coded_samples(image, chroma_share_) : whole;
  const double file_bytes = (is_lossy ? samples : bytes_in(image)) * bytes_per_sample_;
  Work work{task_, samples, file_bytes, 0, bytes_in(image), file_bytes};
  work.supported_engines.set(Engine::cuda,
                             task_ != Task::encode_progressive && task_ != Task::encode_small_png);
  return work;
}

Work filtering(const ImageView& image, Size kernel, bool is_separable) {
  const double width = kernel.width;
  const double taps = is_separable ? width + kernel.height : width * kernel.height;
  Work work =
      mapping(is_separable ? Task::separable : Task::filter2d, image, 1, taps * samples_in(image));
  if (is_separable) {
    work.pieces = bands_of(work.in_bytes, image.height, 2.0 * kernel.height);
  }
  return work;
}

Work comparing(const ImageView& image) {
  Work work = mapping(Task::compare, image, 0, 0);
  work.in_bytes *= 2;
  work.out_bytes = sizeof(double);
  return work;
}

Work stepping(const ImageView& image, bool up) {
  const double growth = up ? 4 : 0.25;
  return mapping(Task::pyramid_step, image, growth, growth * samples_in(image));
}

Work building_pyramid(const ImageView& image, int levels, bool has_differences) {
  const bool widens = has_differences && image.dtype != DType::float32;
  Work work = mapping(Task::pyramid, image, widens ? 2 * kAllLevels : kAllLevels,
                      has_differences ? samples_in(image) : 0);
  work.steps = std::max(levels, 1);
  return work;
}

Work collapsing(const ImageView& first_level, int levels) {
  Work work = building_pyramid(first_level, levels, false);
  std::swap(work.in_bytes, work.out_bytes);
  work.out_bytes /= first_level.dtype == DType::int16 ? 2 : 1;
  return work;
}

Work converting(const ImageView& image, int channels) {
  return mapping(Task::color, image, 1.0 * channels / image.channels, 0);
}

Work resizing(const ImageView& image, Size result, Resampling filter) {
  const double support = std::array{0, 1, 2, 4, 6}.at(static_cast<size_t>(filter));
  const auto taps = [&](double from, double to) {
    return from == to ? 1 : std::max(support * std::max(from / to, 1.0), 1.0);
  };
  const ImageView made{nullptr, result.width, result.height, image.channels, image.dtype};
  const double row_samples = 1.0 * result.width * image.channels;
  const double across = taps(image.width, result.width);
  const double down = taps(image.height, result.height);
  const bool widens = image.channels == 1 && result.width > image.width && across > 1;
  return {.task = Task::resize,
          .samples = samples_in(image) + samples_in(made),
          .extra = row_samples * (image.height * across + result.height * down),
          .serial = result.width * across + result.height * down,  // The weights.
          .in_bytes = bytes_in(image),
          .out_bytes = bytes_in(made),
          .pieces = bands_of(std::max(bytes_in(image), bytes_in(made)), result.height,
                             ops::resize::min_band_rows(widens, result.height > image.height)),
          .steps = 2};
}

Work stacking(const ImageView& image, const ImageView& row, Resampling filter) {
  constexpr double kTapsOfNormalizing = 8;  // That take as long.
  Work work = resizing(image, {row.width, row.height}, filter);
  work.extra += kTapsOfNormalizing * samples_in(row);
  work.out_bytes = bytes_in(row);
  return work;
}

Work finding_corners(const ImageView& image, int points) {
  constexpr double kPixelsPerPoint = 1000;  // That take as long as picking one.
  Work work = mapping(Task::corners, image, 0, 0);
  work.samples = pixels_in(image);
  work.serial = work.samples + std::min(kPixelsPerPoint * points, 10 * work.samples);
  work.out_bytes = 2.0 * sizeof(float) * points;
  return work;
}

Work blending(const ImageView& image, int bands, double share_bytes) {
  Work work = mapping(Task::blend, image, 0, 0);
  work.out_bytes = share_bytes;
  work.steps = 2 * bands + 1;
  return work;
}

Work tracking(const ImageView& image, double points, int window, int levels) {
  Work work = mapping(Task::track, image, 0, points * window * window * levels);
  work.samples = 2 * pixels_in(image);
  work.in_bytes *= 2;
  work.out_bytes = (3 * sizeof(float) + 1) * points;
  work.steps = levels + 1;
  return work;
}

Work transferring(const ImageView& image) {
  Work work = mapping(Task::transfer, image, 1, 0);
  work.supported_engines = {Engine::cuda};
  return work;
}

size_t Buckets::add(const Work& work, double count) {
  // Images within a factor of four share a lot, so that a call has few.
  const int size_class = std::ilogb(work.weight() + 1) / 2;
  const auto found = std::ranges::find_if(buckets_, [&](const Bucket& bucket) {
    const Work& other = bucket.largest;
    return bucket.size_class == size_class && other.task == work.task &&
           other.supported_engines == work.supported_engines && other.from == work.from &&
           other.is_read == work.is_read;
  });
  const size_t index = found - buckets_.begin();
  if (index == buckets_.size()) {
    buckets_.push_back({0, {.task = work.task, .pieces = 0}, work, work, size_class});
  }
  Bucket& bucket = buckets_[index];
  bucket.count += count;
  for (double Work::* part :
       {&Work::samples, &Work::extra, &Work::in_bytes, &Work::out_bytes, &Work::pieces}) {
    bucket.total.*part += count * work.*part;
  }
  bucket.total.serial = std::max(bucket.total.serial, work.serial);
  bucket.total.steps = std::max(bucket.total.steps, work.steps);
  if (work.weight() > bucket.largest.weight()) {
    bucket.largest = work;
  } else if (work.weight() < bucket.smallest.weight()) {
    bucket.smallest = work;
  }
  return index;
}

Buckets Buckets::in(MemoryKind memory) const {
  Buckets moved = *this;
  for (Bucket& bucket : moved.buckets_) {
    bucket.largest.from = memory;
  }
  return moved;
}

}  // namespace pixrush::plan
