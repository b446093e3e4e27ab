#include "jpeg/encode/plan.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/views.hpp"
#include "jpeg/parse/tables.hpp"

namespace pixrush::jpeg::encoder {
namespace {

constexpr u32 kLanes = 32;

// How an image is cut into MCUs. That of one component is one block, whatever its factors.
struct Tiling {
  Tiling(const ImageView& view, const Settings& settings)
      : sampling(view.channels == 1 ? Sampling{} : settings.sampling(view.channels)),
        blocks_per_mcu(sampling.across * sampling.down + view.channels - 1),
        mcus_across(divide_up(view.width, kBlockSide * sampling.across)),
        mcus(mcus_across * divide_up(view.height, kBlockSide * sampling.down)),
        intervals(settings.restart_interval > 0 ? divide_up(mcus, settings.restart_interval) : 1) {}

  [[nodiscard]] u64 blocks() const { return u64{mcus} * blocks_per_mcu; }
  [[nodiscard]] u32 mcus_per_pass() const { return kLanes / blocks_per_mcu; }

  Sampling sampling;
  u32 blocks_per_mcu;
  u32 mcus_across;
  u32 mcus;
  u32 intervals;
};

u64 bytes_beside_codes(const Tiling& tiling, const Metadata& metadata) {
  constexpr u64 kMostFixedBytes = 1024;
  constexpr u64 kMostBytesPerMarker = 4;  // With the padding before it, stuffed.
  return kMostFixedBytes + metadata.exif.size() + metadata.icc.size() + metadata.icc.size() / 2048 +
         kMostBytesPerMarker * tiling.intervals;
}

// Longer runs waste less on their first MCU and on loading tables, and shorter ones fill the GPU.
u32 choose_passes_per_run(u64 blocks, int multiprocessors) {
  constexpr u64 kRunsPerMultiprocessor = 40;
  constexpr u64 kMostPassesPerRun = 16;
  return std::clamp<u64>(blocks / kLanes / multiprocessors / kRunsPerMultiprocessor, 1,
                         kMostPassesPerRun);
}

Samples samples_of(const Original& original) {
  const ImageView& view = original.view;
  const auto* data = static_cast<const u8*>(view.data);
  const Extent extent = extent_of(view);
  const size_t plane_stride = view.pixel_stride_bytes == 1 && view.channels > 1
                                  ? static_cast<size_t>(view.channel_stride_bytes)
                                  : 0;
  return {.data = data,
          .staged = {},
          .pitch_bytes = view.pitch_bytes,
          .pixel_stride_bytes = view.pixel_stride_bytes,
          .channel_stride_bytes = view.channel_stride_bytes,
          .safe_start = extent.first - data + kBytesReadBefore,
          .safe_bytes =
              extent.bytes - std::min<size_t>(extent.bytes, kBytesReadBefore + kBytesReadAfter),
          .width = static_cast<u32>(view.width),
          .height = static_cast<u32>(view.height),
          .blue_first = original.blue_first,
          .is_plain = view.channels == 3 && has_interleaved_rows(view),
          .aligned = (reinterpret_cast<size_t>(data) | static_cast<size_t>(view.pitch_bytes) |
                      plane_stride) %
                         8 ==
                     0};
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

std::optional<Error> cuda_refusal(const Original& original, const Settings& settings) {
  // libjpeg-turbo builds sound tables only from counts up to this.
  constexpr u64 kMostCountedSamples = 1'000'000'000;
  if (settings.progressive) {
    return Error(ErrorKind::unsupported, "the cuda engine does not write progressive JPEG");
  }
  if (settings.optimize &&
      Tiling(original.view, settings).blocks() * kBlockSamples >= kMostCountedSamples) {
    return Error(ErrorKind::too_large, concat("the cuda engine optimises tables for fewer than ",
                                              kMostCountedSamples, " samples"));
  }
  return std::nullopt;
}

// A coefficient takes bits as the logarithm of its size over its divisor.
RoomGuess::RoomGuess(const Settings& settings) : settings_(&settings) {
  constexpr float kAmpleSize = 16;
  constexpr float kBitsPerDoubling = 1.25;
  constexpr float kBitsPerBlock = 48;
  for (const QuantizationTable& table : settings.quantizers) {
    float bits = kBitsPerBlock;
    for (const float divisor : table) {
      bits += kBitsPerDoubling * std::log2(1 + kAmpleSize / divisor);
    }
    bytes_per_block_ = std::max(bytes_per_block_, static_cast<u64>(bits / 8));
  }
}

Room RoomGuess::first(const Original& original, const Metadata& metadata) const {
  const Tiling tiling(original.view, *settings_);
  const u64 bytes = tiling.blocks() * bytes_per_block_;
  return {bytes / sizeof(u32) + tiling.intervals, bytes + bytes_beside_codes(tiling, metadata)};
}

// The runs may be cut elsewhere the next time, which pads other words.
Room RoomGuess::after(const Report& report, const Original& original,
                      const Metadata& metadata) const {
  constexpr u64 kBytesPerStuffedByte = 32;
  const Tiling tiling(original.view, *settings_);
  const u64 most_pieces = 2 * divide_up(tiling.mcus, tiling.mcus_per_pass()) + tiling.intervals;
  const u64 bytes = report.arena_words * sizeof(u32);
  return {report.arena_words + most_pieces,
          report.file_bytes > 0
              ? report.file_bytes
              : bytes + bytes / kBytesPerStuffedByte + bytes_beside_codes(tiling, metadata)};
}

CudaPlan::CudaPlan(std::span<const Image> images, const Settings& settings, int multiprocessors,
                   gpu::Upload& upload)
    : reciprocals_(reciprocals_of(settings)), heads_(settings) {
  u64 blocks = 0;
  Room room;
  for (const Image& image : images) {
    blocks += Tiling(image.original.view, settings).blocks();
    room.arena_words += image.room.arena_words;
    room.file_bytes += image.room.file_bytes;
  }
  frames_.reserve(images.size());
  for (const Image& image : images) {
    add_frame(image, settings, choose_passes_per_run(blocks, multiprocessors));
  }
  tables_.assign(settings.optimize ? images.size() : 1,
                 settings.optimize ? SymbolTables{} : standard_codes());
  job_.frame_count = frames_.size();
  job_.restart_interval = settings.restart_interval;
  job_.optimize = settings.optimize;
  job_.arena = layout_.reserve<u32>(room.arena_words);
  job_.arena_words = room.arena_words;
  job_.files = layout_.reserve<u8>(room.file_bytes);
  job_.file_bytes = room.file_bytes;
  job_.scan_starts = layout_.reserve<u32>(images.size());
  reports_ = layout_.reserve<Report>(images.size());
  place_inputs(images, upload);
}

void CudaPlan::add_frame(const Image& image, const Settings& settings, u32 most_passes_per_run) {
  const ImageView& view = image.original.view;
  const Tiling tiling(view, settings);
  Frame& frame = frames_.emplace_back();
  frame.samples = samples_of(image.original);
  frame.components = view.channels;
  frame.across = tiling.sampling.across;
  frame.down = tiling.sampling.down;
  for (int c = 0; c < view.channels; ++c) {
    frame.quantizer_slots[c] = settings.quantizer_slot(c, view.channels);
  }
  frame.blocks_per_mcu = tiling.blocks_per_mcu;
  frame.mcus_across = tiling.mcus_across;
  frame.over_mcus_across = 0xFFFFFFFF / tiling.mcus_across;
  frame.mcus = tiling.mcus;
  frame.mcus_per_pass = tiling.mcus_per_pass();

  // Each run advances by one MCU less than it holds. They are made as even as whole passes allow.
  const u32 advance = std::max(tiling.mcus - 1, 1U);
  const u32 even_runs =
      round_up(divide_up(advance, most_passes_per_run * frame.mcus_per_pass - 1), kRunsPerTask);
  frame.passes_per_run = divide_up(divide_up(advance, even_runs) + 1, frame.mcus_per_pass);
  const u32 runs = divide_up(advance, frame.passes_per_run * frame.mcus_per_pass - 1);
  const u32 tasks = divide_up(runs, kRunsPerTask);
  frame.piece_count = divide_up(tiling.mcus + runs - 1, frame.mcus_per_pass) + tiling.intervals - 1;
  frame.pieces_per_task = divide_up(frame.piece_count, tasks);
  frame.pieces = layout_.reserve<Piece>(frame.piece_count);
  if (settings.optimize) {
    frame.table_segments = layout_.reserve<TableSegment>(2 * frame.table_pairs());
  }
  gpu::add_tasks(tasks_, frames_.size() - 1, tasks);

  const HeadWriter::Place head = heads_.add(view, image.metadata);
  frame.head = {head.start};
  frame.head_bytes = head.bytes;
  frame.tables_at = head.tables_at;
}

// All that is uploaded lies together, so that what is staged goes in one copy.
void CudaPlan::place_inputs(std::span<const Image> images, gpu::Upload& upload) {
  size_t end = layout_.bytes();
  job_.claims = upload.append(end, &claims_, 1);
  job_.reciprocals = upload.append(end, &reciprocals_, 1);
  job_.frames = upload.append(end, frames_);
  job_.tasks = upload.append_tasks(end, tasks_);
  const Offset<SymbolTables> tables = upload.append(end, tables_);
  const Offset<u8> heads = upload.append(end, heads_.text());
  for (size_t i = 0; i < images.size(); ++i) {
    Frame& frame = frames_[i];
    frame.codes = {tables.bytes + (job_.optimize ? i * sizeof(SymbolTables) : 0)};
    frame.head.bytes += heads.bytes;
    if (const Bytes pixels = images[i].to_upload; !pixels.empty()) {
      // They keep their alignment.
      const size_t start = round_up(end, 8) + reinterpret_cast<size_t>(pixels.data()) % 8;
      upload.add({start}, pixels, images[i].pinned);
      frame.samples.staged = {start + (std::exchange(frame.samples.data, nullptr) - pixels.data())};
      end = start + pixels.size();
    }
  }
  layout_.reserve<u8>(end - layout_.bytes());
}

void CudaPlan::launch(gpu::Workspace workspace, Report* reports, Stream stream) {
  job_.workspace = workspace;
  job_.reports = reports != nullptr ? reports : workspace[reports_];
  layout_.guard(workspace);
  if (job_.optimize) {
    count_symbols(job_, stream);
    optimize_tables(job_, stream);
  }
  code_blocks(job_, stream);
  assemble_files(job_, stream);
}

}  // namespace pixrush::jpeg::encoder
