#include "formats/jpeg/decode/plan.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "core/prefetch.hpp"
#include "formats/jpeg/decode/geometry.hpp"
#include "formats/jpeg/decode/output_planes.hpp"
#include "formats/jpeg/decode/tuning.hpp"

namespace pixrush::jpeg {
namespace {

// Returns the layout if decode_pixels handles it.
std::optional<Chroma> fused_layout(const Header& header, const Frame& frame) {
  const Planes& planes = frame.planes;
  const auto scale = [&](int c) { return Sampling{planes.of[c].scale_x, planes.of[c].scale_y}; };
  // The kernel needs equally padded planes, and each sequential scan pads to its own MCU.
  const bool equally_padded = header.kind == FileKind::jpeg_progressive ||
                              header.scans.size() == 1 ||
                              std::ssize(header.scans) == header.component_count;
  if (!equally_padded || planes.wide || scale(0) != Sampling{} ||
      pixel::is_planar(frame.output.target.mode)) {
    return std::nullopt;
  }
  if (planes.color_space == ColorSpace::gray) {
    return Chroma::none;
  }
  if (planes.color_space == ColorSpace::rgb && !header.is_subsampled()) {
    return Chroma::green_and_blue;
  }
  if (planes.color_space != ColorSpace::ycbcr || scale(1) != scale(2)) {
    return std::nullopt;
  }
  if (scale(1) == Sampling{}) {
    return Chroma::full;
  }
  if (scale(1).across == 2 && planes.of[1].is_fancy) {
    return scale(1).down == 1 ? Chroma::half_across : Chroma::half_both;
  }
  return std::nullopt;
}

// Describes the region of the stored image that a target shows: upright, 8-bit and without memory.
pixel::Target upright_source_of(const pixel::Target& target) {
  const auto [left, top, right, bottom] = pixel::stored_region_of(target);
  const ImageView shape{nullptr, right - left, bottom - top, target.view.channels};
  pixel::Target upright{shape, target.mode, 8, {{left, top}, {1, 0}, {0, 1}}};
  upright.view.pitch_bytes = round_up(shape.row_bytes(), 32);  // Rows take whole sectors.
  return upright;
}

// The kernels store whole runs of 16-bit samples, and leave any point transform to compose.
bool can_decode_in_output(const Header& header, const Frame& frame) {
  constexpr size_t kRunBytes = kRunPixels * sizeof(u16);
  const ImageView& view = frame.output.target.view;
  const size_t ends = reinterpret_cast<size_t>(view.data) | view.pitch_bytes | view.row_bytes();
  return header.kind == FileKind::jpeg_lossless && header.stored.bits > 8 &&
         frame.planes.of[0].shift == 0 && header.component_count == 1 && view.channels == 1 &&
         !pixel::is_planar(frame.output.target.mode) && view.data != nullptr &&
         pixel::keeps_shape(header.stored, frame.output.target) && ends % kRunBytes == 0 &&
         std::in_range<u32>(view.pitch_bytes);
}

bool needs_no_composing(const Frame& frame) {
  const pixel::Target& target = frame.output.target;
  return frame.fused && target.placement.is_upright() && target.view.dtype == DType::uint8;
}

// Returns nothing if the component is not in the scan.
std::optional<ComponentScan> find_component_scan(const Header& header, const ScanHeader& scan,
                                                 u32 scan_index, int component) {
  int first_block = 0;
  for (const ScanComponent& scan_component : scan.active_components()) {
    const auto [across, down] = mcu_shape(header, scan, scan_component);
    if (scan_component.index == component) {
      return ComponentScan{scan_index, static_cast<u8>(first_block), static_cast<u8>(across),
                           static_cast<u8>(down)};
    }
    first_block += across * down;
  }
  return std::nullopt;
}

// Returns the smallest number of blocks after which an MCU's sequence of tables repeats.
u32 shortest_cycle(const Scan& scan) {
  for (u32 cycle = 1;; ++cycle) {
    const u32 compared = (1U << 2 * (scan.blocks_per_mcu - cycle)) - 1;
    if (scan.blocks_per_mcu % cycle == 0 &&
        scan.block_pairs >> 2 * cycle == (scan.block_pairs & compared)) {
      return cycle;
    }
  }
}

}  // namespace

CudaPlan::CudaPlan(std::span<const Image> images, gpu::Layout layout, int multiprocessors,
                   gpu::Upload& upload)
    : layout_(std::move(layout)) {
  size_t scan_bytes = 0;
  size_t pixels = 0;
  size_t scans = 0;
  for (const Image& image : images) {
    prefetch_object(*image.header);  // Another thread may have parsed it.
    for (const ScanHeader& scan : image.header->scans) {
      prefetch_object(scan);
      scan_bytes += self_synchronizes(scan.coding) ? scan.data.size() : 0;
    }
    scans += image.header->scans.size();
    pixels += static_cast<size_t>(image.header->stored.width) * image.header->stored.height;
  }
  job_.tuning = choose_tuning(scan_bytes, pixels, multiprocessors);

  table_pairs_.reserve(scans + images.size());
  scans_.reserve(scans);
  components_.reserve(3 * images.size());
  frames_.reserve(images.size());
  for (auto* tasks : {&tasks_.chunks, &tasks_.guesses, &tasks_.choices, &tasks_.groups,
                      &tasks_.plane_tiles, &tasks_.pixel_tiles}) {
    tasks->reserve(2 * scans);
  }
  for (const Image& image : images) {
    add_frame(image);
  }
  // The longest refinements start first, and so are spread over the multiprocessors.
  std::ranges::sort(tasks_.refinements, std::greater(), [this](gpu::Task task) {
    return scans_[component_scans_[components_[task.item].steps.end - 1].scan].raw_bytes;
  });
  job_.scan_count = scans_.size();
  const size_t tables = table_pairs_.specs().size();
  job_.pair_count = tables / 2;
  job_.symbol_tables = layout_.reserve<SymbolTable>(tables);
  job_.skip_tables = layout_.reserve<SkipTable>(tables);
  job_.coefficient_tables = layout_.reserve<CoefficientTable>(job_.pair_count);
  reports_.assign(images.size(), {0, std::numeric_limits<u32>::max()});
  place_inputs(images, upload);
}

void CudaPlan::add_frame(const Image& image) {
  const Header& header = *image.header;
  Frame& frame = frames_.emplace_back();
  frame.planes = planes_of(header, image.output.target.mode);
  frame.output = image.output;
  const std::optional<Chroma> fused = fused_layout(header, frame);
  frame.fused = fused.has_value();
  frame.chroma = fused.value_or(Chroma::none);
  has_rare_layouts_ = has_rare_layouts_ || frame.chroma == Chroma::green_and_blue;
  frame.output_is_plane = can_decode_in_output(header, frame);
  add_output_tasks(frame);

  u32 scan_index = scans_.size();
  for (const ScanHeader& scan : header.scans) {
    add_scan(header, scan);
  }
  for (const ScanHeader& scan : header.scans) {
    for (const ScanComponent& scan_component : scan.active_components()) {
      if (scan.coding == Coding::lossless) {
        add_lossless_plane(scan_component.index);
      } else if (const auto component_scan =
                     find_component_scan(header, scan, scan_index, scan_component.index);
                 component_scan && scans_[scan_index].has_dc_differences()) {
        add_component(header, scan_component.index, *component_scan);
      }
    }
    ++scan_index;
  }
}

void CudaPlan::add_output_tasks(Frame& frame) {
  const pixel::Target& target = frame.output.target;
  const u32 item = frames_.size() - 1;
  if (pixel::is_planar(target.mode)) {
    for (u32 plane = 0; plane < OutputPlane::kMaxPlanes; ++plane) {
      const u32 runs = OutputPlane::of(target, static_cast<int>(plane)).runs();
      for (u32 i = 0; i < divide_up(runs, kOutputRunsPerBlock); ++i) {
        tasks_.output_planes.push_back({item, i * OutputPlane::kMaxPlanes + plane});
      }
    }
  } else if (needs_no_composing(frame)) {
    frame.upright = frame.output;
    has_rare_layouts_ = has_rare_layouts_ || target.has_channel_planes();
  } else if (!frame.output_is_plane) {
    if (frame.fused) {
      const pixel::Target upright = upright_source_of(target);
      frame.upright = {upright,
                       layout_.reserve<u8>(upright.view.pitch_bytes * upright.view.height)};
    }
    gpu::add_tasks(tasks_.strips, item, pixel::strips_of(target));
  }
}

void CudaPlan::add_scan(const Header& header, const ScanHeader& source) {
  Scan& scan = scans_.emplace_back();
  scan.frame = frames_.size() - 1;
  scan.raw_bytes = source.data.size();
  scan.ends_file = source.runs_to_file_end;
  scan.coding = source.coding;
  scan.band = source.band;
  scan.band.first = scan.coding == Coding::sequential ? 1 : scan.band.first;
  scan.predictor = source.predictor;
  const McuGrid grid(header, source);
  scan.mcu_rows = grid.mcu_height;
  scan.mcus_across = grid.across;
  scan.mcus = grid.count;
  scan.mcus_per_segment = grid.per_segment;
  scan.segments = divide_up(scan.mcus, scan.mcus_per_segment);
  add_tables(source, header, scan);
  reserve_arrays(scan);

  const size_t index = scans_.size() - 1;
  scan.first_chunk = tasks_.chunks.size();
  gpu::add_tasks(tasks_.chunks, index, scan.chunk_count());
  if (self_synchronizes(scan.coding)) {
    add_speculations(scan);
  }
  if (scan.has_dc_differences()) {
    gpu::add_tasks(tasks_.groups, index, scan.group_count());
  }
  if (scan.coding == Coding::lossless) {
    gpu::add_tasks(tasks_.differences, index, divide_up(header.stored.height, kRowsPerBlock));
    if (scan.predictor == 1) {
      scan.carries = layout_.reserve<DcSums>(header.stored.height);
      gpu::add_tasks(tasks_.first_columns, index, 1);
    } else {
      gpu::add_tasks(tasks_.predictions, index, source.component_count);
    }
  }
}

void CudaPlan::add_speculations(Scan& scan) {
  const size_t index = scans_.size() - 1;
  const u32 runs = divide_up(scan.raw_subsequences(), job_.tuning.speculation.run_subsequences);
  const u32 guesses = job_.tuning.speculation.guesses;
  gpu::add_tasks(guesses > 0 ? tasks_.choices : tasks_.speculations, index,
                 divide_up(runs, kSpeculativeThreads));
  if (guesses > 0) {
    gpu::add_tasks(tasks_.guesses, index, divide_up(runs * guesses, kSpeculativeThreads));
    scan.candidates = layout_.reserve<Candidates>(runs);
  }
}

void CudaPlan::add_tables(const ScanHeader& source, const Header& header, Scan& scan) {
  const std::array pairs = table_pairs_.add(header, source, scan);
  u32 slot = 0;
  for (const ScanComponent& component : source.active_components()) {
    const Sampling shape = mcu_shape(header, source, component);
    for (int i = 0; i < shape.across * shape.down; ++i, ++scan.blocks_per_mcu) {
      scan.block_pairs |= pairs.at(slot) << 2 * scan.blocks_per_mcu;
      scan.block_slots |= slot << 2 * scan.blocks_per_mcu;
    }
    scan.slot_components |= component.index << 2 * slot++;
  }
  scan.cycle = shortest_cycle(scan);
  job_.max_pairs = std::max(job_.max_pairs, scan.pairs);
}

void CudaPlan::reserve_arrays(Scan& scan) {
  scan.words = layout_.reserve<u32>((scan.raw_bytes + kPaddingBytes) / sizeof(u32));
  scan.restart_masks = layout_.reserve<u32>(scan.segments > 1 ? scan.raw_subsequences() : 0);
  scan.segment_ends = layout_.reserve<u32>(scan.segments);
  if (scan.coding == Coding::ac_first || scan.coding == Coding::ac_refinement) {
    scan.starts = layout_.reserve<u32>(scan.mcus);
  }
  if (!self_synchronizes(scan.coding)) {
    return;
  }
  const size_t subsequences = scan.raw_subsequences();
  const size_t records = scan.has_dc_differences() ? size_t{scan.mcus} * scan.blocks_per_mcu : 0;
  // The records reuse the memory of the resynchronisation queues.
  scan.records = layout_.reserve<BlockRecord>(std::max(records, 2 * subsequences));
  static_assert(sizeof(ResyncTask) == sizeof(BlockRecord));
  scan.resync_queues = {scan.records.bytes};
  scan.subsequences = layout_.reserve<Subsequence>(subsequences);
  const u32 shortest_block_bits = scan.coding == Coding::sequential ? 2 : 1;
  scan.seek_index = layout_.reserve<u32>(
      subsequences * kSubsequenceBits / shortest_block_bits / kSeekIndexBlocks + 1);
  scan.carries = layout_.reserve<DcSums>(records > 0 ? scan.group_count() : 0);
}

void CudaPlan::add_lossless_plane(int index) {
  Frame& frame = frames_.back();
  Plane& plane = frame.planes.of[index];
  if (frame.output_is_plane) {
    plane.pitch_bytes = frame.output.target.view.pitch_bytes;
    return;
  }
  plane.pitch_bytes = round_up((plane.last_x + 1) * sizeof(u16), 32);  // Rows take whole sectors.
  plane.samples = layout_.reserve<u8>(size_t{plane.pitch_bytes} * (plane.last_y + 1));
}

// Files from one encoder have the same tables, and so have Cb and Cr.
u32 CudaPlan::add_quantizer(const Header& header, int index) {
  constexpr size_t kMaxCompared = 4;
  const QuantizerSource source{as_text(header.tables[header.components.at(index).quantizer]),
                               header.stored.bits == 8 ? Quantizer::kMaxDivisor : 0xFFFF};
  const auto recent =
      std::span(quantizer_sources_).last(std::min(quantizers_.size(), kMaxCompared));
  if (const auto same = std::ranges::find(recent, source); same != recent.end()) {
    return &*same - quantizer_sources_.data();
  }
  quantizer_sources_.push_back(source);
  std::ranges::transform(quantizer_of(header, index), quantizers_.emplace_back().divisors,
                         [&](u32 divisor) { return std::min(divisor, source.max_divisor); });
  return quantizers_.size() - 1;
}

void CudaPlan::add_component(const Header& header, int index, ComponentScan component_scan) {
  const Scan& scan = scans_[component_scan.scan];
  const Plane& plane = frames_.back().planes.of[index];
  Component& component = components_.emplace_back();
  component.quantizer = add_quantizer(header, index);
  component.scan = component_scan.scan;
  component.frame = scan.frame;
  component.pair = scan.first_pair + scan.pair_of(component_scan.first_block);
  component.slot = scan.slot_of(component_scan.first_block);
  if (scan.coding == Coding::sequential) {
    component.blocks_across = scan.mcus_across * component_scan.across;
    component.blocks_down = scan.mcus / scan.mcus_across * component_scan.down;
  } else {
    component.blocks_across = plane.last_x / kBlockSide + 1;
    component.blocks_down = plane.last_y / kBlockSide + 1;
  }
  component.mcus_across = scan.mcus_across;
  component.blocks_per_mcu = scan.blocks_per_mcu;
  component.first_block = component_scan.first_block;
  component.across = component_scan.across;
  component.down = component_scan.down;
  component.reciprocal_across = divide_up(1U << 16, component_scan.across);
  component.reciprocal_down = divide_up(1U << 16, component_scan.down);
  component.words = scan.words;
  component.records = scan.records;
  component.carries = scan.carries;
  component.dc_shift = scan.band.shift;
  if (scan.coding != Coding::sequential || header.stored.bits > 8) {
    add_steps(header, index, component);
  }
  add_tiles(header, index, component);
}

// A band's first scan must precede its refinements. Otherwise the kinds may come in any order.
void CudaPlan::add_steps(const Header& header, int index, Component& component) {
  const u32 first_scan = scans_.size() - header.scans.size();
  const auto add = [&](Coding coding) {
    for (u32 i = 0; i < header.scans.size(); ++i) {
      const ScanHeader& scan = header.scans[i];
      if (const auto component_scan = scan.coding == coding
                                          ? find_component_scan(header, scan, first_scan + i, index)
                                          : std::nullopt) {
        component_scans_.push_back(*component_scan);
      }
    }
    return static_cast<u32>(component_scans_.size());
  };
  const bool progressive = header.kind == FileKind::jpeg_progressive;
  Steps& steps = component.steps;
  steps.begin = component_scans_.size();
  steps.first_ac = add(Coding::dc_refinement);
  steps.first_refinement = add(progressive ? Coding::ac_first : Coding::sequential);
  steps.end = add(Coding::ac_refinement);

  const size_t item = components_.size() - 1;
  gpu::add_tasks(tasks_.bands, item, progressive ? 1 : 0);
  if (steps.first_refinement < steps.end) {
    add_refinements(component);
  }
}

void CudaPlan::add_refinements(Component& component) {
  const Steps steps = component.steps;
  const u32 item = components_.size() - 1;
  const u32 blocks = component.blocks_across * component.blocks_down;
  component.masks = layout_.reserve<u64>(blocks);
  const auto component_scans = std::span(component_scans_).subspan(steps.first_refinement);
  bool have_same_interval = true;
  for (const ComponentScan component_scan : component_scans) {
    // A shorter task would spend most of its time building its tables.
    constexpr u32 kMinBlocksPerTask = 1024;
    Scan& scan = scans_[component_scan.scan];
    scan.component = item;
    scan.blocks_per_task = round_up(kMinBlocksPerTask, scan.mcus_per_segment);
    have_same_interval = have_same_interval &&
                         scan.mcus_per_segment == scans_[component_scans[0].scan].mcus_per_segment;
  }
  const auto tasks_of = [&](ComponentScan component_scan) {
    return divide_up(blocks, scans_[component_scan.scan].blocks_per_task);
  };
  // A symbol that the predecode table does not cover takes about 0.2 microseconds. Photographs have
  // at most about one in each block, and crafted files have many. Scans that run one after another
  // share the budget.
  constexpr u32 kSlowSymbolsPerBlock = 4;
  constexpr u32 kMinBlocksCounted = 1 << 18;
  component.max_slow_symbols = kSlowSymbolsPerBlock * std::max(blocks, kMinBlocksCounted);
  // One launch for each shift handles any number of scans.
  constexpr u32 kMaxSerialScans = kRefinedShifts;
  if (have_same_interval && component_scans.size() <= kMaxSerialScans) {
    component.max_slow_symbols /= divide_up(component_scans.size(), 2);
    gpu::add_tasks(tasks_.refinements, item, tasks_of(component_scans[0]));
    return;
  }
  component.max_slow_symbols /= std::min<u32>(component_scans.size(), kMaxSerialScans);
  for (u32 step = steps.first_refinement; step < steps.end; ++step) {
    gpu::add_tasks(tasks_.refinement_steps[scans_[component_scans_[step].scan].band.shift], step,
                   tasks_of(component_scans_[step]));
  }
}

void CudaPlan::add_tiles(const Header& header, int index, Component& component) {
  Frame& frame = frames_.back();
  const bool progressive = header.kind == FileKind::jpeg_progressive;
  component.tiles_across = divide_up(component.blocks_across, kTileBlocksAcross);
  component.reciprocal_tiles_across = divide_up(1U << 31, component.tiles_across);
  const u32 tiles_down = divide_up(component.blocks_down, kTileBlocksDown);
  component.tiles = component.tiles_across * tiles_down;
  const u32 count = divide_up(component.tiles, kTileWarps * job_.tuning.tiles_per_warp);
  const size_t item = components_.size() - 1;
  if (frame.fused && index == 0) {
    gpu::add_tasks(progressive ? tasks_.multi_scan_pixel_tiles : tasks_.pixel_tiles, item, count);
    return;
  }
  Plane& plane = frame.planes.of[index];
  plane.pitch_bytes =
      component.tiles_across * kTileBlocksAcross * kBlockSide * (frame.planes.wide ? 2 : 1);
  plane.samples =
      layout_.reserve<u8>(size_t{plane.pitch_bytes} * tiles_down * kTileBlocksDown * kBlockSide);
  component.plane = plane;
  auto& tasks = progressive ? tasks_.multi_scan_plane_tiles : tasks_.plane_tiles;
  gpu::add_tasks(frame.planes.wide ? tasks_.tiles_12bit : tasks, item, count);
}

// All uploads are contiguous, so that the staged data goes in one copy.
void CudaPlan::place_inputs(std::span<const Image> images, gpu::Upload& upload) {
  size_t end = layout_.bytes();
  auto scan = scans_.begin();
  for (const Image& image : images) {
    for (const ScanHeader& source : image.header->scans) {
      scan->raw = {end};
      scan->start_bitmap = {end};  // The bitmap overwrites the raw bytes.
      upload.add(scan->raw, source.data, image.pinned);
      end += size_t{scan++->raw_subsequences()} * kSubsequenceBytes;
    }
  }
  job_.specs = upload.append(end, table_pairs_.specs());
  job_.quantizers = upload.append(end, quantizers_);
  job_.scans = upload.append(end, scans_);
  job_.component_scans = upload.append(end, component_scans_);
  job_.components = upload.append(end, components_);
  job_.frames = upload.append(end, frames_);
  job_.reports = upload.append(end, reports_);
  chunk_statuses_.resize(tasks_.chunks.size());
  job_.chunk_statuses = upload.append(end, chunk_statuses_);
  job_.chunks = upload.append_tasks(end, tasks_.chunks);
  job_.speculations = upload.append_tasks(end, tasks_.speculations);
  job_.guesses = upload.append_tasks(end, tasks_.guesses);
  job_.choices = upload.append_tasks(end, tasks_.choices);
  job_.groups = upload.append_tasks(end, tasks_.groups);
  job_.first_columns = upload.append_tasks(end, tasks_.first_columns);
  job_.differences = upload.append_tasks(end, tasks_.differences);
  job_.predictions = upload.append_tasks(end, tasks_.predictions);
  job_.bands = upload.append_tasks(end, tasks_.bands);
  job_.refinements = upload.append_tasks(end, tasks_.refinements);
  for (u32 shift = 0; shift < kRefinedShifts; ++shift) {
    job_.refinement_steps[shift] = upload.append_tasks(end, tasks_.refinement_steps[shift]);
  }
  job_.plane_tiles = upload.append_tasks(end, tasks_.plane_tiles);
  job_.pixel_tiles = upload.append_tasks(end, tasks_.pixel_tiles);
  job_.multi_scan_plane_tiles = upload.append_tasks(end, tasks_.multi_scan_plane_tiles);
  job_.multi_scan_pixel_tiles = upload.append_tasks(end, tasks_.multi_scan_pixel_tiles);
  job_.tiles_12bit = upload.append_tasks(end, tasks_.tiles_12bit);
  job_.strips = upload.append_tasks(end, tasks_.strips);
  job_.output_planes = upload.append_tasks(end, tasks_.output_planes);
  layout_.reserve<u8>(end - layout_.bytes());
}

void CudaPlan::launch(gpu::Workspace workspace, Stream stream) {
  job_.workspace = workspace;
  layout_.guard(workspace);
  prepare_scans(job_, stream);
  speculative_decode(job_, stream);
  find_candidates(job_, stream);
  choose_candidates(job_, stream);
  resynchronize(job_, stream);
  index_blocks(job_, stream);
  index_bands(job_, stream);
  index_refinements(job_, stream);
  decode_differences(job_, stream);
  predict_samples(job_, stream);
  decode_planes(job_, stream);
  decode_pixels(job_, has_rare_layouts_, stream);
  compose(job_, stream);
  fill_output_planes(job_, stream);
}

}  // namespace pixrush::jpeg
