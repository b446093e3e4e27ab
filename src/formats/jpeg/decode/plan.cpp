#include "formats/jpeg/decode/plan.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>
#include <utility>

#include "formats/jpeg/decode/geometry.hpp"
#include "formats/jpeg/decode/sheets.hpp"
#include "formats/jpeg/decode/tuning.hpp"

namespace pixrush::jpeg {
namespace {

// The layout, if decode_pixels takes it.
std::optional<Chroma> fused_layout(const Header& header, const Picture& picture) {
  const Planes& planes = picture.planes;
  const auto scale = [&](int c) { return Sampling{planes.of[c].scale_x, planes.of[c].scale_y}; };
  // It needs the planes padded alike, and each sequential scan pads to its own MCU.
  const bool padded_alike = header.kind == FileKind::jpeg_progressive || header.scans.size() == 1 ||
                            std::ssize(header.scans) == header.component_count;
  if (!padded_alike || planes.wide || scale(0) != Sampling{} ||
      pixel::is_planar(picture.output.target.mode)) {
    return std::nullopt;
  }
  if (planes.color_space == ColorSpace::gray) {
    return Chroma::none;
  }
  if (planes.color_space != ColorSpace::ycbcr || scale(1) != scale(2)) {
    return std::nullopt;
  }
  if (scale(1) == Sampling{}) {
    return Chroma::full;
  }
  if (scale(1).across == 2 && planes.of[1].smooth) {
    return scale(1).down == 1 ? Chroma::half_across : Chroma::half_both;
  }
  return std::nullopt;
}

// The part of the stored picture that a target shows, upright, in 8 bits, and without memory.
pixel::Target upright_source_of(const pixel::Target& target) {
  const pixel::Point first = target.placement.origin;
  const pixel::Point last =
      target.placement.source_of(target.view.width - 1, target.view.height - 1);
  const ImageView shape{nullptr, std::abs(last.x - first.x) + 1, std::abs(last.y - first.y) + 1,
                        target.view.channels};
  pixel::Target upright{shape,
                        target.mode,
                        8,
                        {{std::min(first.x, last.x), std::min(first.y, last.y)}, {1, 0}, {0, 1}}};
  upright.view.pitch_bytes = round_up(shape.row_bytes(), 32);  // Whole sectors.
  return upright;
}

// The kernels store whole runs of 16-bit samples, and leave any point transform to compose.
bool can_be_own_plane(const Header& header, const Picture& picture) {
  constexpr size_t kRunBytes = kRunPixels * sizeof(u16);
  const ImageView& view = picture.output.target.view;
  const size_t ends = reinterpret_cast<size_t>(view.data) | view.pitch_bytes | view.row_bytes();
  return header.kind == FileKind::jpeg_lossless && header.stored.bits > 8 &&
         picture.planes.of[0].shift == 0 && header.component_count == 1 && view.channels == 1 &&
         !pixel::is_planar(picture.output.target.mode) && view.data != nullptr &&
         pixel::keeps_shape(header.stored, picture.output.target) && ends % kRunBytes == 0 &&
         std::in_range<u32>(view.pitch_bytes);
}

bool needs_no_composing(const Picture& picture) {
  const pixel::Target& target = picture.output.target;
  return picture.fused && target.placement.is_upright() && target.view.dtype == DType::uint8;
}

HuffmanSpec spec_of(const Header& header, const ScanHeader& scan, const ScanComponent& part,
                    bool is_first) {
  const bool is_dc = is_first ? !part.dc_table.empty() : part.ac_table.empty();
  const Bytes table = header.tables[is_dc ? part.dc_table : part.ac_table];
  HuffmanSpec spec{};
  std::memcpy(&spec, table.data(), table.size());
  if (is_dc) {
    spec.alphabet = Alphabet::differences;
  } else if (scan.coding == Coding::sequential) {
    spec.alphabet = header.stored.bits == 8 ? Alphabet::ac : Alphabet::deep_ac;
  } else {
    spec.alphabet = Alphabet::band;
  }
  spec.lead = is_first ? kBlockSamples - scan.band.count() : 0;
  return spec;
}

// Null if the component is not in the scan.
std::optional<Share> share_in(const Header& header, const ScanHeader& scan, u32 scan_index,
                              int component) {
  int first_block = 0;
  for (const ScanComponent& part : scan.parts()) {
    const auto [across, down] = share_of_mcu(header, scan, part);
    if (part.index == component) {
      return Share{scan_index, static_cast<u8>(first_block), static_cast<u8>(across),
                   static_cast<u8>(down)};
    }
    first_block += across * down;
  }
  return std::nullopt;
}

// The fewest blocks after which an MCU's sequence of tables repeats.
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
    for (const ScanHeader& scan : image.header->scans) {
      scan_bytes += is_walked(scan.coding) ? scan.data.size() : 0;
    }
    scans += image.header->scans.size();
    pixels += static_cast<size_t>(image.header->stored.width) * image.header->stored.height;
  }
  job_.tuning = choose_tuning(scan_bytes, pixels, multiprocessors);

  specs_.reserve(2 * (scans + images.size()));
  scans_.reserve(scans);
  components_.reserve(3 * images.size());
  pictures_.reserve(images.size());
  for (const Image& image : images) {
    add_picture(image);
  }
  // The longest walks start first, and so are spread over the multiprocessors.
  std::ranges::sort(tasks_.refinements, std::greater(), [this](gpu::Task task) {
    return scans_[shares_[components_[task.item].steps.end - 1].scan].raw_bytes;
  });
  job_.scan_count = scans_.size();
  job_.pair_count = specs_.size() / 2;
  job_.symbol_tables = layout_.reserve<SymbolTable>(specs_.size());
  job_.skip_tables = layout_.reserve<SkipTable>(specs_.size());
  job_.coefficient_tables = layout_.reserve<CoefficientTable>(job_.pair_count);
  reports_.assign(images.size(), {0, std::numeric_limits<u32>::max()});
  place_inputs(images, upload);
}

void CudaPlan::add_picture(const Image& image) {
  const Header& header = *image.header;
  Picture& picture = pictures_.emplace_back();
  picture.planes = planes_of(header, image.output.target.mode);
  picture.output = image.output;
  const std::optional<Chroma> fused = fused_layout(header, picture);
  picture.fused = fused.has_value();
  picture.chroma = fused.value_or(Chroma::none);
  picture.is_own_plane = can_be_own_plane(header, picture);
  add_output_tasks(picture);

  u32 scan_index = scans_.size();
  for (const ScanHeader& scan : header.scans) {
    add_scan(header, scan);
  }
  for (const ScanHeader& scan : header.scans) {
    for (const ScanComponent& part : scan.parts()) {
      if (scan.coding == Coding::lossless) {
        add_lossless_plane(part.index);
      } else if (const auto share = share_in(header, scan, scan_index, part.index);
                 share && scans_[scan_index].has_dc_differences()) {
        add_component(header, part.index, *share);
      }
    }
    ++scan_index;
  }
}

void CudaPlan::add_output_tasks(Picture& picture) {
  const pixel::Target& target = picture.output.target;
  const u32 item = pictures_.size() - 1;
  if (pixel::is_planar(target.mode)) {
    for (u32 sheet = 0; sheet < Sheet::kMaxSheets; ++sheet) {
      const u32 runs = Sheet::of(target, static_cast<int>(sheet)).runs();
      for (u32 i = 0; i < divide_up(runs, kSheetRunsPerBlock); ++i) {
        tasks_.sheets.push_back({item, i * Sheet::kMaxSheets + sheet});
      }
    }
  } else if (needs_no_composing(picture)) {
    picture.upright = picture.output;
  } else if (!picture.is_own_plane) {
    if (picture.fused) {
      const pixel::Target upright = upright_source_of(target);
      picture.upright = {upright,
                         layout_.reserve<u8>(upright.view.pitch_bytes * upright.view.height)};
    }
    gpu::add_tasks(tasks_.strips, item, pixel::strips_of(target));
  }
}

void CudaPlan::add_scan(const Header& header, const ScanHeader& source) {
  Scan& scan = scans_.emplace_back();
  scan.picture = pictures_.size() - 1;
  scan.raw_bytes = source.data.size();
  scan.ends_file = source.runs_to_file_end;
  scan.coding = source.coding;
  scan.band = source.band;
  scan.band.first = scan.coding == Coding::sequential ? 1 : scan.band.first;
  scan.predictor = source.predictor;
  const McuGrid grid(header, source);
  scan.mcu_rows = grid.rows_each;
  scan.mcus_across = grid.across;
  scan.mcus = grid.count;
  scan.mcus_per_segment = grid.per_segment;
  scan.segments = divide_up(scan.mcus, scan.mcus_per_segment);
  add_tables(source, header, scan);
  reserve_arrays(scan);

  const size_t index = scans_.size() - 1;
  gpu::add_tasks(tasks_.stretches, index, scan.stretch_count());
  if (is_walked(scan.coding)) {
    gpu::add_tasks(tasks_.walks, index,
                   divide_up(scan.raw_pieces(),
                             kWalkersPerBlock * kLinePieces * job_.tuning.lines_per_walker));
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

// Components whose tables are alike, whatever their numbers, share a pair.
void CudaPlan::add_tables(const ScanHeader& source, const Header& header, Scan& scan) {
  scan.first_pair = specs_.size() / 2;
  std::array<const ScanComponent*, kMaxComponents> owners{};
  const auto differ = [&](TableRef a, TableRef b) {
    return as_text(header.tables[a]) != as_text(header.tables[b]);
  };
  u32 slot = 0;
  for (const ScanComponent& component : source.parts()) {
    u32 pair = 0;
    while (pair < scan.pairs && (differ(owners.at(pair)->dc_table, component.dc_table) ||
                                 differ(owners.at(pair)->ac_table, component.ac_table))) {
      ++pair;
    }
    if (pair == scan.pairs && scan.coding != Coding::dc_refinement) {
      owners.at(scan.pairs++) = &component;
      specs_.push_back(spec_of(header, source, component, true));
      specs_.push_back(spec_of(header, source, component, false));
    }
    const Sampling share = share_of_mcu(header, source, component);
    for (int i = 0; i < share.across * share.down; ++i, ++scan.blocks_per_mcu) {
      scan.block_pairs |= pair << 2 * scan.blocks_per_mcu;
      scan.block_slots |= slot << 2 * scan.blocks_per_mcu;
    }
    scan.slot_components |= component.index << 2 * slot++;
  }
  scan.cycle = shortest_cycle(scan);
  job_.max_pairs = std::max(job_.max_pairs, scan.pairs);
}

void CudaPlan::reserve_arrays(Scan& scan) {
  scan.stretches = layout_.reserve<u64>(scan.stretch_count());
  scan.words = layout_.reserve<u32>((scan.raw_bytes + kPaddingBytes) / sizeof(u32));
  scan.cuts = layout_.reserve<u32>(scan.segments > 1 ? scan.raw_pieces() : 0);
  scan.segment_ends = layout_.reserve<u32>(scan.segments);
  if (scan.coding == Coding::ac_first || scan.coding == Coding::ac_refinement) {
    scan.starts = layout_.reserve<u32>(scan.mcus);
  }
  if (!is_walked(scan.coding)) {
    return;
  }
  const size_t pieces = scan.raw_pieces();
  const size_t records = scan.has_dc_differences() ? size_t{scan.mcus} * scan.blocks_per_mcu : 0;
  // Records take the place of the chasers.
  scan.records = layout_.reserve<BlockRecord>(std::max(records, 2 * pieces));
  static_assert(sizeof(Chaser) == sizeof(BlockRecord));
  scan.chasers = {scan.records.bytes};
  scan.pieces = layout_.reserve<Piece>(pieces);
  const u32 shortest_block_bits = scan.coding == Coding::sequential ? 2 : 1;
  scan.signposts =
      layout_.reserve<u32>(pieces * kPieceBits / shortest_block_bits / kSignpostBlocks + 1);
  scan.carries = layout_.reserve<DcSums>(records > 0 ? scan.group_count() : 0);
}

void CudaPlan::add_lossless_plane(int index) {
  Picture& picture = pictures_.back();
  Plane& plane = picture.planes.of[index];
  if (picture.is_own_plane) {
    plane.pitch_bytes = picture.output.target.view.pitch_bytes;
    return;
  }
  plane.pitch_bytes = round_up((plane.last_x + 1) * sizeof(u16), 32);  // Whole sectors.
  plane.samples = layout_.reserve<u8>(size_t{plane.pitch_bytes} * (plane.last_y + 1));
}

void CudaPlan::add_component(const Header& header, int index, Share share) {
  const Scan& scan = scans_[share.scan];
  const Plane& plane = pictures_.back().planes.of[index];
  Component& component = components_.emplace_back();
  const u32 largest = header.stored.bits == 8 ? Component::kLargestQuantizer : 0xFFFF;
  std::ranges::transform(quantizer_of(header, index), component.quantizer,
                         [&](u32 divisor) { return std::min(divisor, largest); });
  component.scan = share.scan;
  component.picture = scan.picture;
  component.pair = scan.first_pair + scan.pair_of(share.first_block);
  component.slot = scan.slot_of(share.first_block);
  if (scan.coding == Coding::sequential) {
    component.blocks_across = scan.mcus_across * share.across;
    component.blocks_down = scan.mcus / scan.mcus_across * share.down;
  } else {
    component.blocks_across = plane.last_x / kBlockSide + 1;
    component.blocks_down = plane.last_y / kBlockSide + 1;
  }
  component.mcus_across = scan.mcus_across;
  component.blocks_per_mcu = scan.blocks_per_mcu;
  component.first_block = share.first_block;
  component.across = share.across;
  component.down = share.down;
  component.over_across = divide_up(1U << 16, share.across);
  component.over_down = divide_up(1U << 16, share.down);
  component.words = scan.words;
  component.records = scan.records;
  component.carries = scan.carries;
  component.dc_shift = scan.band.shift;
  if (scan.coding != Coding::sequential || header.stored.bits > 8) {
    add_steps(header, index, component);
  }
  add_tiles(header, index, component);
}

// A band's first scan comes before its refinements, and nothing else about the order of these
// kinds matters.
void CudaPlan::add_steps(const Header& header, int index, Component& component) {
  const u32 first_scan = scans_.size() - header.scans.size();
  const auto add = [&](Coding coding) {
    for (u32 i = 0; i < header.scans.size(); ++i) {
      const ScanHeader& scan = header.scans[i];
      if (const auto share = scan.coding == coding ? share_in(header, scan, first_scan + i, index)
                                                   : std::nullopt) {
        shares_.push_back(*share);
      }
    }
    return static_cast<u32>(shares_.size());
  };
  const bool progressive = header.kind == FileKind::jpeg_progressive;
  Steps& steps = component.steps;
  steps.begin = shares_.size();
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
  const auto shares = std::span(shares_).subspan(steps.first_refinement);
  bool are_alike = true;
  for (const Share share : shares) {
    // A shorter walk would spend its time on its tables.
    constexpr u32 kMinBlocksPerWalk = 1024;
    Scan& scan = scans_[share.scan];
    scan.component = item;
    scan.blocks_per_walk = round_up(kMinBlocksPerWalk, scan.mcus_per_segment);
    are_alike = are_alike && scan.mcus_per_segment == scans_[shares[0].scan].mcus_per_segment;
  }
  const auto walks_of = [&](Share share) {
    return divide_up(blocks, scans_[share.scan].blocks_per_walk);
  };
  // A symbol that the walks' tables do not hold takes about 0.2 microseconds. Photographs have
  // about one in each block at most, and crafted files many. The scans that take turns share the
  // allowance.
  constexpr u32 kSlowSymbolsPerBlock = 4;
  constexpr u32 kMinBlocksCounted = 1 << 18;
  component.max_slow_symbols = kSlowSymbolsPerBlock * std::max(blocks, kMinBlocksCounted);
  constexpr u32 kMaxTurns = kRefinedShifts;  // A turn for each shift takes any number of scans.
  if (are_alike && shares.size() <= kMaxTurns) {
    component.max_slow_symbols /= divide_up(shares.size(), 2);
    gpu::add_tasks(tasks_.refinements, item, walks_of(shares[0]));
    return;
  }
  component.max_slow_symbols /= std::min<u32>(shares.size(), kMaxTurns);
  for (u32 step = steps.first_refinement; step < steps.end; ++step) {
    gpu::add_tasks(tasks_.refinement_steps[scans_[shares_[step].scan].band.shift], step,
                   walks_of(shares_[step]));
  }
}

void CudaPlan::add_tiles(const Header& header, int index, Component& component) {
  Picture& picture = pictures_.back();
  const bool progressive = header.kind == FileKind::jpeg_progressive;
  component.tiles_across = divide_up(component.blocks_across, kTileBlocksAcross);
  component.over_tiles_across = divide_up(1U << 31, component.tiles_across);
  const u32 tiles_down = divide_up(component.blocks_down, kTileBlocksDown);
  component.tiles = component.tiles_across * tiles_down;
  const u32 count = divide_up(component.tiles, kTileWarps * job_.tuning.tiles_per_warp);
  const size_t item = components_.size() - 1;
  if (picture.fused && index == 0) {
    gpu::add_tasks(progressive ? tasks_.replayed_pixel_tiles : tasks_.pixel_tiles, item, count);
    return;
  }
  Plane& plane = picture.planes.of[index];
  plane.pitch_bytes =
      component.tiles_across * kTileBlocksAcross * kBlockSide * (picture.planes.wide ? 2 : 1);
  plane.samples =
      layout_.reserve<u8>(size_t{plane.pitch_bytes} * tiles_down * kTileBlocksDown * kBlockSide);
  component.plane = plane;
  auto& tasks = progressive ? tasks_.replayed_plane_tiles : tasks_.plane_tiles;
  gpu::add_tasks(picture.planes.wide ? tasks_.deep_tiles : tasks, item, count);
}

// All that is uploaded lies together, so that what is staged goes in one copy.
void CudaPlan::place_inputs(std::span<const Image> images, gpu::Upload& upload) {
  size_t end = layout_.bytes();
  auto scan = scans_.begin();
  for (const Image& image : images) {
    for (const ScanHeader& source : image.header->scans) {
      scan->raw = {end};
      scan->marks = {end};  // They take the place of the raw bytes.
      upload.add(scan->raw, source.data, image.pinned);
      end += size_t{scan++->raw_pieces()} * kPieceBytes;
    }
  }
  job_.specs = upload.append(end, specs_);
  job_.scans = upload.append(end, scans_);
  job_.shares = upload.append(end, shares_);
  job_.components = upload.append(end, components_);
  job_.pictures = upload.append(end, pictures_);
  job_.reports = upload.append(end, reports_);
  job_.stretches = upload.append_tasks(end, tasks_.stretches);
  job_.walks = upload.append_tasks(end, tasks_.walks);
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
  job_.replayed_plane_tiles = upload.append_tasks(end, tasks_.replayed_plane_tiles);
  job_.replayed_pixel_tiles = upload.append_tasks(end, tasks_.replayed_pixel_tiles);
  job_.deep_tiles = upload.append_tasks(end, tasks_.deep_tiles);
  job_.strips = upload.append_tasks(end, tasks_.strips);
  job_.sheets = upload.append_tasks(end, tasks_.sheets);
  layout_.reserve<u8>(end - layout_.bytes());
}

void CudaPlan::launch(gpu::Workspace workspace, Stream stream) {
  job_.workspace = workspace;
  layout_.guard(workspace);
  run_stages(job_, stream);
}

}  // namespace pixrush::jpeg
