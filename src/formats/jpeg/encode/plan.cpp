#include "formats/jpeg/encode/plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.hpp"
#include "core/views.hpp"
#include "formats/jpeg/metadata_segments.hpp"
#include "formats/jpeg/parse/tables.hpp"

namespace pixrush::jpeg::encoder {
namespace {

constexpr u32 kLanes = 32;

// A lossless file's blocks are single samples.
int block_side(const Settings& settings) { return settings.is_lossless() ? 1 : kBlockSide; }
u32 blocks_per_pass(const Settings& settings) {
  return kLanes * (settings.is_lossless() ? kSamplesPerLane : 1);
}

// How an image is divided into MCUs. With one component, an MCU is one block whatever the factors.
struct McuLayout {
  McuLayout(const SourceImage& source, const Settings& settings) {
    for (int c = 0; c < source.components; ++c) {
      const Sampling sampling = source.components == 1 ? Sampling{} : settings.sampling(source, c);
      factors.at(c) = sampling;
      max_factors = {std::max(max_factors.across, sampling.across),
                     std::max(max_factors.down, sampling.down)};
      blocks_per_mcu += sampling.across * sampling.down;
    }
    mcus_across = divide_up(source.width, block_side(settings) * max_factors.across);
    mcus = mcus_across * divide_up(source.height, block_side(settings) * max_factors.down);
    mcus_per_pass = blocks_per_pass(settings) / blocks_per_mcu;
    mcus_per_interval = settings.restart_interval > 0 ? settings.restart_interval : mcus;
    intervals = divide_up<u64>(mcus, mcus_per_interval);
  }

  [[nodiscard]] u64 blocks() const { return u64{mcus} * blocks_per_mcu; }

  std::array<Sampling, kMaxComponents> factors;
  Sampling max_factors;
  u32 blocks_per_mcu = 0;
  u32 mcus_across;
  u32 mcus;
  u32 mcus_per_pass;
  u32 mcus_per_interval;
  u32 intervals;
};

u64 overhead_bytes(const McuLayout& mcu_layout, const Metadata& metadata) {
  constexpr u64 kMaxFixedBytes = 1024;
  constexpr u64 kMaxBytesPerMarker = 4;  // This includes the stuffed padding before the marker.
  return kMaxFixedBytes + segment_bytes(metadata) + kMaxBytesPerMarker * mcu_layout.intervals;
}

// Longer runs waste less on their first MCU and on loading tables, and shorter ones fill the GPU.
u32 choose_passes_per_run(u64 passes, int multiprocessors) {
  constexpr u64 kRunsPerMultiprocessor = 40;
  constexpr u64 kMaxPassesPerRun = 16;
  return std::clamp<u64>(passes / multiprocessors / kRunsPerMultiprocessor, 1, kMaxPassesPerRun);
}

// This and partition_lossless() divide a frame into runs and fragments, and return its number of
// tasks. Each lossy run advances by one MCU less than it holds. The runs are as even as whole
// passes allow.
u32 partition_lossy(const McuLayout& mcu_layout, u32 max_passes_per_run, Frame& frame) {
  const u32 advance = std::max(mcu_layout.mcus - 1, 1U);
  const u32 even_runs =
      round_up(divide_up(advance, max_passes_per_run * frame.mcus_per_pass - 1), kRunsPerTask);
  frame.passes_per_run = divide_up(divide_up(advance, even_runs) + 1, frame.mcus_per_pass);
  const u32 runs = divide_up(advance, frame.passes_per_run * frame.mcus_per_pass - 1);
  frame.fragment_count =
      divide_up(mcu_layout.mcus + runs - 1, frame.mcus_per_pass) + mcu_layout.intervals - 1;
  return divide_up(runs, kRunsPerTask);
}

u32 partition_lossless(const McuLayout& mcu_layout, u32 max_passes_per_run, Frame& frame) {
  const u32 whole_intervals = mcu_layout.mcus / mcu_layout.mcus_per_interval;
  frame.fragment_count =
      whole_intervals * divide_up(mcu_layout.mcus_per_interval, frame.mcus_per_pass) +
      divide_up(mcu_layout.mcus % mcu_layout.mcus_per_interval, frame.mcus_per_pass);
  return divide_up(frame.fragment_count, max_passes_per_run * kRunsPerTask);
}

Component::Access access_to(const SourceImage& source, int component) {
  using enum Component::Access;
  const bool is_paired = source.mode == Mode::nv12 && component > 0;
  const ImageView plane = source.plane(is_paired ? 1 : component);
  if ((reinterpret_cast<size_t>(plane.data) | static_cast<size_t>(plane.pitch_bytes)) % 8 != 0 ||
      plane.pixel_stride_bytes != (is_paired ? 2 : 1)) {
    return bytes;
  }
  return is_paired ? pairs : words;
}

Component component_of(const SourceImage& source, const McuLayout& mcu_layout, int component) {
  const auto [across, down] = mcu_layout.factors.at(component);
  Component described{};
  described.width = divide_up(source.width * across, mcu_layout.max_factors.across);
  described.height = divide_up(source.height * down, mcu_layout.max_factors.down);
  described.across = across;
  described.down = down;
  if (source.is_subsampled()) {
    const ImageView plane = source.plane(component);
    described.access = access_to(source, component);
    described.offset_bytes = static_cast<u8*>(plane.data) - static_cast<u8*>(source.view.data);
    described.pitch_bytes = plane.pitch_bytes;
    described.step_bytes = plane.pixel_stride_bytes;
  }
  return described;
}

// Returns the offset from a pixel's first sample in the source's view, which may be blue.
std::ptrdiff_t alpha_offset_bytes(const SourceImage& source) {
  const ImageView& whole = source.with_alpha;
  return static_cast<u8*>(whole.data) - static_cast<u8*>(source.view.data) +
         source.components * whole.channel_stride_bytes;
}

Samples samples_of(const SourceImage& source, const Settings& settings) {
  const bool converts = settings.space(source) != source.space;
  const ImageView& view = source.view;
  const auto* data = static_cast<const u8*>(view.data);
  const Extent extent = extent_of(view);
  const size_t plane_stride = view.pixel_stride_bytes == 1 && view.channels > 1
                                  ? static_cast<size_t>(view.channel_stride_bytes)
                                  : 0;
  const size_t alignment =
      reinterpret_cast<size_t>(data) | static_cast<size_t>(view.pitch_bytes) | plane_stride;
  pixel::Background background = settings.background_for(source);
  if (source.blue_first) {
    std::swap(background.rgb[0], background.rgb[2]);
  }
  return {.data = data,
          .staged = {},
          .pitch_bytes = view.pitch_bytes,
          .pixel_stride_bytes = view.pixel_stride_bytes,
          .channel_stride_bytes = view.channel_stride_bytes,
          .safe_start = extent.first - data + kBytesReadBefore,
          .safe_bytes =
              extent.bytes - std::min<size_t>(extent.bytes, kBytesReadBefore + kBytesReadAfter),
          .alpha_offset_bytes = background.is_set ? alpha_offset_bytes(source) : 0,
          .width = static_cast<u32>(source.width),
          .height = static_cast<u32>(source.height),
          .background = background,
          .is_wide = view.dtype == DType::uint16,
          .is_subsampled = source.is_subsampled(),
          .converts = converts,
          .blue_first = source.blue_first,
          .is_packed_rgb = converts && has_interleaved_rows(view) && !background.is_set,
          .aligned = alignment % 8 == 0};
}

Reciprocals reciprocals_of(const Settings& settings) {
  Reciprocals reciprocals{};
  for (size_t slot = 0; slot < settings.quantizers.size(); ++slot) {
    for (int i = 0; i < kBlockSamples; ++i) {
      // The transform leaves its results eight times too large.
      const auto divisor = static_cast<float>(8 * settings.quantizers[slot].at(i));
      reciprocals.of[slot][i % kBlockSide * kBlockSide + i / kBlockSide] =
          std::nextafter(1 / divisor, 1.0F);
    }
  }
  return reciprocals;
}

const SymbolTables& standard_codes() {
  static const SymbolTables codes = [] {
    SymbolTables derived{};
    for (int pair = 0; pair < 2; ++pair) {
      derive_codes(Tables().ac(pair).data(), derived.of[pair]);
      derive_codes(Tables().dc(pair).data(), derived.of[pair] + kFirstDcSymbol);
    }
    return derived;
  }();
  return codes;
}

}  // namespace

std::optional<Error> cuda_unsupported_reason(const SourceImage& source, const Settings& settings) {
  // libjpeg-turbo builds valid tables only from counts up to this limit.
  constexpr u64 kMaxCountedSamples = 1'000'000'000;
  if (settings.progressive) {
    return Error(ErrorKind::unsupported, "the cuda engine does not write progressive JPEG");
  }
  const int side = block_side(settings);
  if (settings.optimize &&
      McuLayout(source, settings).blocks() * side * side >= kMaxCountedSamples) {
    return Error(ErrorKind::too_large, concat("the cuda engine optimises tables for fewer than ",
                                              kMaxCountedSamples, " samples"));
  }
  return std::nullopt;
}

// A coefficient's bits grow with the logarithm of its magnitude over its divisor.
CapacityEstimator::CapacityEstimator(const Settings& settings) : settings_(&settings) {
  constexpr float kAssumedMagnitude = 16;
  constexpr float kBitsPerDoubling = 1.25;
  constexpr float kBitsPerBlock = 48;
  for (const QuantizationTable& table : settings.quantizers) {
    float bits = kBitsPerBlock;
    for (const float divisor : table) {
      bits += kBitsPerDoubling * std::log2(1 + kAssumedMagnitude / divisor);
    }
    bytes_per_block_ = std::max(bytes_per_block_, static_cast<u64>(bits / 8));
  }
}

OutputCapacity CapacityEstimator::estimate(const SourceImage& source, const Metadata& metadata,
                                           const Report* failed) const {
  constexpr u64 kBytesPerStuffedByte = 32;
  const McuLayout mcu_layout(source, *settings_);
  if (failed == nullptr) {
    // Lossless coding saves a quarter even of a noisy scan.
    const u64 bits_per_block =
        settings_->is_lossless() ? settings_->precision(source) * 3 / 4 + 1 : 8 * bytes_per_block_;
    const u64 bytes = mcu_layout.blocks() * bits_per_block / 8;
    return {bytes / sizeof(u32) + mcu_layout.intervals,
            bytes + overhead_bytes(mcu_layout, metadata), true};
  }
  // The retry may divide the runs differently, which pads different words.
  const u64 max_fragments =
      2 * divide_up(mcu_layout.mcus, mcu_layout.mcus_per_pass) + mcu_layout.intervals;
  const u64 bytes = failed->arena_words * sizeof(u32);
  return {failed->arena_words + max_fragments,
          failed->file_bytes > 0
              ? failed->file_bytes
              : bytes + bytes / kBytesPerStuffedByte + overhead_bytes(mcu_layout, metadata)};
}

CudaPlan::CudaPlan(std::span<const Input> images, const Settings& settings, int multiprocessors,
                   gpu::Upload& upload)
    : optimize_(settings.optimize), reciprocals_(reciprocals_of(settings)) {
  u64 blocks = 0;
  OutputCapacity capacity;
  for (const Input& image : images) {
    blocks += McuLayout(settings.source_image(image.view, *image.image), settings).blocks();
    capacity.arena_words += image.capacity.arena_words;
    capacity.file_bytes += image.capacity.file_bytes;
  }
  frames_.reserve(images.size());
  for (const Input& image : images) {
    add_frame(image, settings,
              choose_passes_per_run(blocks / blocks_per_pass(settings), multiprocessors));
  }
  tables_.assign(settings.optimize ? images.size() : 1,
                 settings.optimize ? SymbolTables{} : standard_codes());
  job_.frame_count = frames_.size();
  job_.restart_interval = settings.restart_interval;
  job_.predictor = settings.predictor;
  used_bits_.resize(settings.is_lossless() ? images.size() : 0);
  job_.arena = layout_.reserve<u32>(capacity.arena_words);
  job_.arena_words = capacity.arena_words;
  job_.files = layout_.reserve<u8>(capacity.file_bytes);
  job_.file_bytes = capacity.file_bytes;
  job_.scan_starts = layout_.reserve<u32>(images.size());
  reports_ = layout_.reserve<Report>(images.size());
  place_inputs(images, upload);
}

void CudaPlan::add_frame(const Input& image, const Settings& settings, u32 max_passes_per_run) {
  const SourceImage source = settings.source_image(image.view, *image.image);
  const McuLayout mcu_layout(source, settings);
  Frame& frame = frames_.emplace_back();
  frame.samples = samples_of(source, settings);
  job_.has_alpha = job_.has_alpha || frame.samples.background.is_set;
  frame.components = source.components;
  frame.across = mcu_layout.max_factors.across;
  frame.down = mcu_layout.max_factors.down;
  frame.precision = settings.precision(source);
  frame.table_pairs = settings.has_chroma_tables(source) ? 2 : 1;
  McuBlock* mcu_block = frame.mcu_blocks;
  for (int c = 0; c < source.components; ++c) {
    frame.quantizer_slots[c] = settings.quantizer_slot(c, source.components);
    const Component& plane = frame.planes[c] = component_of(source, mcu_layout, c);
    for (u8 row = 0; row < plane.down; ++row) {
      for (u8 column = 0; column < plane.across; ++column) {
        *mcu_block++ = {static_cast<u8>(c), column, row};
      }
    }
  }
  frame.blocks_per_mcu = mcu_layout.blocks_per_mcu;
  frame.mcus_across = mcu_layout.mcus_across;
  frame.reciprocal_mcus_across = 0xFFFFFFFF / mcu_layout.mcus_across;
  frame.mcus = mcu_layout.mcus;
  frame.mcus_per_pass = mcu_layout.mcus_per_pass;

  const u32 tasks = settings.is_lossless()
                        ? partition_lossless(mcu_layout, max_passes_per_run, frame)
                        : partition_lossy(mcu_layout, max_passes_per_run, frame);
  frame.fragments_per_task = divide_up(frame.fragment_count, tasks);
  frame.fragments = layout_.reserve<Fragment>(frame.fragment_count);
  if (settings.optimize) {
    frame.optimized_tables = settings.is_lossless() ? 1 : 2 * frame.table_pairs;
    frame.table_segments = layout_.reserve<TableSegment>(frame.optimized_tables);
  }
  gpu::add_tasks(tasks_, frames_.size() - 1, tasks);

  frame.header = {headers_.size()};
  frame.tables_offset = write_header(source, settings, image.metadata, headers_);
  frame.header_bytes = headers_.size() - frame.header.bytes;
}

// All uploads are contiguous, so that the staged data goes in one copy.
void CudaPlan::place_inputs(std::span<const Input> images, gpu::Upload& upload) {
  size_t end = layout_.bytes();
  job_.allocators = upload.append(end, &allocators_, 1);
  job_.reciprocals = upload.append(end, &reciprocals_, 1);
  job_.frames = upload.append(end, frames_);
  job_.tasks = upload.append_tasks(end, tasks_);
  const Offset<SymbolTables> tables = upload.append(end, tables_);
  job_.used_bits = upload.append(end, used_bits_);
  const Offset<u8> headers = upload.append(end, headers_);
  for (size_t i = 0; i < images.size(); ++i) {
    Frame& frame = frames_[i];
    frame.codes = {tables.bytes + (optimize_ ? i * sizeof(SymbolTables) : 0)};
    frame.header.bytes += headers.bytes;
    if (!images[i].to_upload.empty()) {
      frame.samples.staged =
          append_samples(upload, end, images[i], std::exchange(frame.samples.data, nullptr));
    }
  }
  layout_.reserve<u8>(end - layout_.bytes());
}

void CudaPlan::run_kernels(gpu::Workspace workspace, Report* reports, Stream stream) {
  job_.workspace = workspace;
  job_.reports = reports;
  if (optimize_) {
    (job_.is_lossless() ? count_differences : count_symbols)(job_, stream);
    optimize_tables(job_, stream);
  }
  (job_.is_lossless() ? code_differences : code_blocks)(job_, stream);
  assemble_files(job_, stream);
}

}  // namespace pixrush::jpeg::encoder
