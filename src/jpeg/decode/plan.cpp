#include "jpeg/decode/plan.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <limits>

#include "core/fail.hpp"
#include "jpeg/decode/tuning.hpp"

namespace pixrush::jpeg {
namespace {

// Bit positions must fit in 32 bits, with room for a block's worth of padding.
constexpr size_t kLongestScanBytes = 511 * kMiB;

std::span<const ScanComponent> components_of(const ScanHeader& scan) {
  return std::span(scan.components).first(scan.component_count);
}

// A component's blocks in an MCU. A scan of one component has MCUs of one block (T.81 A.2.2).
Sampling share_of_mcu(const Header& header, const ScanHeader& scan,
                      const ScanComponent& component) {
  return scan.component_count == 1 ? Sampling{} : header.components.at(component.index).sampling;
}

// Without its memory.
Plane plane_of(const Header& header, int component) {
  const Sampling own = header.components.at(component).sampling;
  const int scale_x = header.largest_sampling.across / own.across;
  const int scale_y = header.largest_sampling.down / own.down;
  const int width = divide_up(header.stored.width, scale_x);
  const bool smooth = scale_x == 2 ? scale_y <= 2 && width > 2 : scale_x == 1 && scale_y == 2;
  return {{},
          0,
          width - 1,
          divide_up(header.stored.height, scale_y) - 1,
          static_cast<u8>(scale_x),
          static_cast<u8>(scale_y),
          smooth};
}

// The layout, if decode_pixels takes it.
std::optional<Chroma> fused_layout(const Header& header, const Picture& picture) {
  // It needs the planes padded alike, and each scan pads to its own MCU.
  if (header.scans.size() != 1 && std::ssize(header.scans) != header.component_count) {
    return std::nullopt;
  }
  if (picture.color_space == ColorSpace::gray) {
    return Chroma::none;
  }
  const auto scale = [&](int c) {
    return Sampling{picture.planes[c].scale_x, picture.planes[c].scale_y};
  };
  if (picture.color_space != ColorSpace::ycbcr || scale(0) != Sampling{} || scale(1) != scale(2)) {
    return std::nullopt;
  }
  if (scale(1) == Sampling{}) {
    return Chroma::full;
  }
  if (scale(1).across == 2 && picture.planes[1].smooth) {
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

bool needs_no_composing(const Picture& picture) {
  const pixel::Target& target = picture.output.target;
  return picture.fused && target.placement.is_upright() && target.view.dtype == DType::uint8;
}

HuffmanSpec spec_of(Bytes table) {
  HuffmanSpec spec{};
  std::memcpy(&spec, table.data(), table.size());
  return spec;
}

void copy_quantizer(Bytes table, Component& component) {
  if (table.size() == kBlockSamples) {
    std::ranges::copy(table, component.quantizer);
    return;
  }
  for (size_t i = 0; i < kBlockSamples; ++i) {
    component.quantizer[i] = std::min(big_endian_16(table, 2 * i), Component::kLargestQuantizer);
  }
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

std::optional<Error> cuda_refusal(const Header& header) {
  if (header.kind != FileKind::jpeg_sequential) {
    return Error(ErrorKind::unsupported,
                 concat("the cuda engine does not take ", to_string(header.kind), " JPEG"));
  }
  if (header.flaw) {
    return header.flaw;
  }
  for (const ScanHeader& scan : header.scans) {
    if (scan.data.size() > kLongestScanBytes) {
      return Error(ErrorKind::too_large,
                   concat("the cuda engine takes scans of up to ", kLongestScanBytes, " bytes"));
    }
  }
  return std::nullopt;
}

std::string judge(const Header& header, const Report& report) {
  const auto found = [&](u32 finding) { return (report.findings & finding) != 0; };
  const auto where = [&] {
    const u32 height = header.stored.height;
    return report.first_bad_row < height ? concat(" in row ", report.first_bad_row, " of ", height)
                                         : "";
  };
  if (found(Report::kNoSync)) {
    fail(ErrorKind::unsupported,
         "the cuda engine finds no way into the middle of this file's data");
  }
  if (found(Report::kWrongMarker)) {
    fail(ErrorKind::malformed, "a marker is out of order", where());
  }
  if (found(Report::kDataEnds)) {
    fail(ErrorKind::truncated, "the data ends", where());
  }
  if (found(Report::kInvalidCode)) {
    fail(ErrorKind::malformed, "there is an invalid code", where());
  }
  if (found(Report::kOutOfRange)) {
    fail(ErrorKind::malformed, "coefficients are out of range", where());
  }
  std::string warning = header.warning;
  if (found(Report::kSpareBytes)) {
    warn(warning, "spare bytes follow the pixel data");
  }
  if (found(Report::kOtherMarker)) {
    warn(warning, "a marker other than the end marker follows the pixel data");
  }
  if (found(Report::kNoEndMarker)) {
    warn(warning, "the end marker is missing");
  }
  return warning;
}

CudaPlan::CudaPlan(std::span<const Image> images, int multiprocessors, gpu::Upload& upload) {
  size_t scan_bytes = 0;
  size_t pixels = 0;
  for (const Image& image : images) {
    for (const ScanHeader& scan : image.header->scans) {
      scan_bytes += scan.data.size();
    }
    pixels += static_cast<size_t>(image.header->stored.width) * image.header->stored.height;
  }
  job_.tuning = choose_tuning(scan_bytes, pixels, multiprocessors);

  specs_.reserve(4 * images.size());
  scans_.reserve(images.size());
  components_.reserve(3 * images.size());
  pictures_.reserve(images.size());
  for (const Image& image : images) {
    add_picture(image);
  }
  job_.scan_count = scans_.size();
  job_.pair_count = specs_.size() / 2;
  job_.symbol_tables = layout_.reserve<SymbolTable>(specs_.size());
  job_.skip_tables = layout_.reserve<SkipTable>(specs_.size());
  job_.coefficient_tables = layout_.reserve<CoefficientTable>(job_.pair_count);
  reports_.assign(images.size(), {0, std::numeric_limits<u32>::max()});
  place_staged_outputs();
  place_inputs(images, upload);
}

void CudaPlan::add_picture(const Image& image) {
  const Header& header = *image.header;
  Picture& picture = pictures_.emplace_back();
  picture.components = header.component_count;
  picture.color_space = header.color_space;
  picture.stored_mode = header.stored.mode;
  picture.output.target = image.target;
  for (int c = 0; c < header.component_count; ++c) {
    picture.planes[c] = plane_of(header, c);
  }
  const std::optional<Chroma> fused = fused_layout(header, picture);
  picture.fused = fused.has_value();
  picture.chroma = fused.value_or(Chroma::none);
  if (!needs_no_composing(picture)) {
    if (picture.fused) {
      const pixel::Target upright = upright_source_of(image.target);
      picture.upright = {upright,
                         layout_.reserve<u8>(upright.view.pitch_bytes * upright.view.height)};
    }
    const ImageView& view = image.target.view;
    gpu::add_tasks(tasks_.strips, pictures_.size() - 1,
                   divide_up(view.width, kStripWidth) * divide_up(view.height, kStripHeight));
  }
  for (const ScanHeader& scan : header.scans) {
    add_scan(header, scan);
    add_components(header, scan);
  }
}

void CudaPlan::add_scan(const Header& header, const ScanHeader& source) {
  Scan& scan = scans_.emplace_back();
  scan.picture = pictures_.size() - 1;
  scan.raw_bytes = source.data.size();
  scan.ends_file = header.scans.size() == 1;
  const Plane& first = pictures_.back().planes[source.components[0].index];
  const Sampling share = share_of_mcu(header, source, source.components[0]);
  scan.mcu_rows = kBlockSide * first.scale_y * share.down;
  scan.mcus_across = divide_up(header.stored.width, kBlockSide * first.scale_x * share.across);
  scan.mcus = scan.mcus_across * divide_up(header.stored.height, scan.mcu_rows);
  scan.mcus_per_segment = source.restart_interval > 0 ? source.restart_interval : scan.mcus;
  scan.segments = divide_up(scan.mcus, scan.mcus_per_segment);
  add_tables(source, header, scan);
  reserve_arrays(scan);

  const size_t index = scans_.size() - 1;
  gpu::add_tasks(tasks_.stretches, index, scan.stretch_count());
  gpu::add_tasks(
      tasks_.walks, index,
      divide_up(scan.raw_pieces(), kWalkersPerBlock * kLinePieces * job_.tuning.lines_per_walker));
  gpu::add_tasks(tasks_.groups, index, scan.group_count());
}

// Components whose tables are alike, whatever their numbers, share a pair.
void CudaPlan::add_tables(const ScanHeader& source, const Header& header, Scan& scan) {
  scan.first_pair = specs_.size() / 2;
  std::array<const ScanComponent*, kMaxComponents> owners{};
  u32 slot = 0;
  for (const ScanComponent& component : components_of(source)) {
    u32 pair = 0;
    while (pair < scan.pairs &&
           (as_text(owners.at(pair)->dc_table) != as_text(component.dc_table) ||
            as_text(owners.at(pair)->ac_table) != as_text(component.ac_table))) {
      ++pair;
    }
    if (pair == scan.pairs) {
      owners.at(scan.pairs++) = &component;
      specs_.push_back(spec_of(component.dc_table));
      specs_.push_back(spec_of(component.ac_table));
    }
    const Sampling share = share_of_mcu(header, source, component);
    for (int i = 0; i < share.across * share.down; ++i, ++scan.blocks_per_mcu) {
      scan.block_pairs |= pair << 2 * scan.blocks_per_mcu;
      scan.block_slots |= slot << 2 * scan.blocks_per_mcu;
    }
    ++slot;
  }
  scan.cycle = shortest_cycle(scan);
  job_.most_pairs = std::max(job_.most_pairs, scan.pairs);
}

void CudaPlan::reserve_arrays(Scan& scan) {
  const size_t pieces = scan.raw_pieces();
  // Records take the place of the chasers.
  scan.records =
      layout_.reserve<BlockRecord>(std::max(size_t{scan.mcus} * scan.blocks_per_mcu, 2 * pieces));
  static_assert(sizeof(Chaser) == sizeof(BlockRecord));
  scan.chasers = {scan.records.bytes};
  scan.stretches = layout_.reserve<u64>(scan.stretch_count());
  scan.words = layout_.reserve<u32>((scan.raw_bytes + kPaddingBytes) / sizeof(u32));
  scan.cuts = layout_.reserve<u32>(scan.segments > 1 ? pieces : 0);
  scan.segment_ends = layout_.reserve<u32>(scan.segments);
  scan.pieces = layout_.reserve<Piece>(pieces);
  scan.signposts = layout_.reserve<u32>(2 * pieces + 1);
  scan.carries = layout_.reserve<DcSums>(scan.group_count());
}

void CudaPlan::add_components(const Header& header, const ScanHeader& source) {
  const Scan& scan = scans_.back();
  u32 first_block = 0;
  for (const ScanComponent& part : components_of(source)) {
    const Sampling share = share_of_mcu(header, source, part);
    Component& component = components_.emplace_back();
    copy_quantizer(header.components.at(part.index).quantizer, component);
    component.scan = scans_.size() - 1;
    component.picture = scan.picture;
    component.pair = scan.first_pair + scan.pair_of(first_block);
    component.slot = scan.slot_of(first_block);
    component.blocks_across = scan.mcus_across * share.across;
    component.blocks_down = scan.mcus / scan.mcus_across * share.down;
    component.mcus_across = scan.mcus_across;
    component.blocks_per_mcu = scan.blocks_per_mcu;
    component.first_block = first_block;
    component.across = share.across;
    component.down = share.down;
    component.over_across = divide_up(1U << 16, share.across);
    component.over_down = divide_up(1U << 16, share.down);
    component.words = scan.words;
    component.records = scan.records;
    component.carries = scan.carries;
    first_block += share.across * share.down;

    component.tiles_across = divide_up(component.blocks_across, kTileBlocksAcross);
    component.over_tiles_across = divide_up(1U << 31, component.tiles_across);
    const u32 tiles_down = divide_up(component.blocks_down, kTileBlocksDown);
    component.tiles = component.tiles_across * tiles_down;
    const u32 tile_tasks = divide_up(component.tiles, kTileWarps * job_.tuning.tiles_per_warp);
    if (pictures_.back().fused && part.index == 0) {
      gpu::add_tasks(tasks_.pixel_tiles, components_.size() - 1, tile_tasks);
      continue;
    }
    Plane& plane = pictures_.back().planes[part.index];
    plane.pitch_bytes = component.tiles_across * kTileBlocksAcross * kBlockSide;
    plane.samples =
        layout_.reserve<u8>(size_t{plane.pitch_bytes} * tiles_down * kTileBlocksDown * kBlockSide);
    component.plane = plane;
    gpu::add_tasks(tasks_.plane_tiles, components_.size() - 1, tile_tasks);
  }
}

void CudaPlan::place_staged_outputs() {
  for (Picture& picture : pictures_) {
    Output& output = picture.output;
    if (output.target.view.data == nullptr) {
      output.staged = {layout_.bytes() + staged_output_bytes_};
      staged_output_bytes_ += output.target.view.packed_bytes();
    }
    if (needs_no_composing(picture)) {
      picture.upright = output;
    }
  }
  staged_outputs_ = layout_.reserve<u8>(staged_output_bytes_);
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
  job_.components = upload.append(end, components_);
  job_.pictures = upload.append(end, pictures_);
  job_.reports = upload.append(end, reports_);
  job_.stretches = upload.append_tasks(end, tasks_.stretches);
  job_.walks = upload.append_tasks(end, tasks_.walks);
  job_.groups = upload.append_tasks(end, tasks_.groups);
  job_.plane_tiles = upload.append_tasks(end, tasks_.plane_tiles);
  job_.pixel_tiles = upload.append_tasks(end, tasks_.pixel_tiles);
  job_.strips = upload.append_tasks(end, tasks_.strips);
  layout_.reserve<u8>(end - layout_.bytes());
}

void CudaPlan::launch(gpu::Workspace workspace, Stream stream) {
  job_.workspace = workspace;
  layout_.guard(workspace);
  run_stages(job_, stream);
}

}  // namespace pixrush::jpeg
