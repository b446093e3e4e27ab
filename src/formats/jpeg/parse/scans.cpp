#include "formats/jpeg/parse/scans.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "core/snapshot.hpp"

namespace pixrush::jpeg {
namespace {

using namespace std::string_view_literals;

void choose_tables(const Tables& tables, Coding coding, int slots, TableStore& store,
                   ScanComponent& scan_component) {
  if (coding == Coding::lossless) {
    scan_component.dc_table = store.add(tables.lossless(slots >> 4));
  }
  if (coding == Coding::sequential || coding == Coding::dc_first) {
    scan_component.dc_table = store.add(tables.dc(slots >> 4));
  }
  if (coding == Coding::sequential || coding == Coding::ac_first ||
      coding == Coding::ac_refinement) {
    scan_component.ac_table = store.add(tables.ac(slots & 15));
  }
}

}  // namespace

ScanParser::ScanParser(Header& header) : header_(&header) {
  for (auto& bits : lowest_bits_) {
    bits.fill(kUnsent);
  }
}

ScanHeader ScanParser::read(Bytes source, const Tables& tables, u32 restart_interval) {
  std::array<u8, 4 + 2 * kMaxComponents> copy{};
  const Bytes segment = snapshot(source, copy);
  if (segment.empty() || segment[0] == 0 || segment[0] > kMaxComponents ||
      source.size() != 4 + 2 * size_t{segment[0]}) {
    fail(ErrorKind::malformed, "a scan header's ", source.size(),
         " bytes do not fit its components");
  }
  ScanHeader scan;
  scan.restart_interval = restart_interval;
  int blocks_per_mcu = 0;
  for (size_t at = 1; scan.component_count < segment[0]; at += 2) {
    const int index = find_component(segment[at], scan);
    scan.components.at(scan.component_count++).index = index;
    FrameComponent& component = header_->components.at(index);
    blocks_per_mcu += component.sampling.across * component.sampling.down;
    if (std::exchange(component.scanned, true)) {
      rescanned_ = true;
    } else if (header_->kind != FileKind::jpeg_lossless) {
      component.quantizer = header_->tables.add(tables.quantizer(component.quantizer_slot));
    }
  }
  if (scan.component_count > 1 && blocks_per_mcu > kMaxBlocksPerMcu) {
    fail(ErrorKind::malformed, "the sampling factors make an MCU of ", blocks_per_mcu, " blocks");
  }
  if (header_->kind == FileKind::jpeg_lossless) {
    read_prediction(segment.last(3), scan);
  } else if (header_->kind == FileKind::jpeg_progressive) {
    read_progression(segment.last(3), scan);
  } else if (as_text(segment.last(3)) != "\x00\x3F\x00"sv) {
    warn(header_->warning, "a sequential scan has the parameters of a progressive one");
  }
  for (int i = 0; i < scan.component_count; ++i) {
    const int slots = segment[2 + 2 * i];
    ScanComponent& component = scan.components.at(i);
    // Cr usually has the tables of Cb, which are then checked and copied once.
    if (i > 0 && slots == segment[2 * i]) {
      component.dc_table = scan.components.at(i - 1).dc_table;
      component.ac_table = scan.components.at(i - 1).ac_table;
    } else {
      choose_tables(tables, scan.coding, slots, header_->tables, component);
    }
  }
  return scan;
}

// Like libjpeg-turbo, this searches for a scan's nth component from the frame's nth component on.
// That makes files whose components all have the same id decodable.
int ScanParser::find_component(int id, const ScanHeader& scan) const {
  int index = scan.component_count;
  while (index < header_->component_count && header_->components.at(index).id != id) {
    ++index;
  }
  if (index >= header_->component_count ||
      std::ranges::find(scan.active_components(), index, &ScanComponent::index) !=
          scan.active_components().end()) {
    fail(ErrorKind::malformed, "a scan names component ", id, ", which is unknown or out of order");
  }
  return index;
}

// The parameters follow T.81 table B.3, and the restart interval follows H.1.1.
void ScanParser::read_prediction(Bytes parameters, ScanHeader& scan) const {
  scan.coding = Coding::lossless;
  scan.predictor = parameters[0];
  scan.band = {0, 0, parameters[2]};
  if (scan.predictor < 1 || scan.predictor > 7 || parameters[1] != 0 ||
      scan.band.shift >= header_->stored.bits) {
    fail(ErrorKind::malformed, "a lossless scan has the parameters ", scan.predictor, ", ",
         int{parameters[1]}, " and ", int{scan.band.shift});
  }
  // The MCU of a scan with one component is a single sample (T.81 A.2.2).
  const int mcus_per_max_factor =
      scan.component_count == 1 ? header_->components.at(scan.components[0].index).sampling.across
                                : 1;
  const u32 mcus_across =
      divide_up(header_->stored.width * mcus_per_max_factor, header_->max_sampling.across);
  if (scan.restart_interval % mcus_across != 0) {
    fail(ErrorKind::malformed, "a lossless scan restarts every ", scan.restart_interval,
         " MCUs, which is within a row");
  }
}

// The parameters follow T.81 table B.3 and G.1.1.1.
void ScanParser::read_progression(Bytes parameters, ScanHeader& scan) {
  constexpr int kMaxShift = 13;
  const Band band{parameters[0], parameters[1], static_cast<u8>(parameters[2] & 15)};
  const int refined_shift = parameters[2] >> 4;
  const bool is_dc = band.first == 0;
  if (band.first > band.last || band.last >= (is_dc ? 1 : kBlockSamples) ||
      (!is_dc && scan.component_count > 1) || band.shift > kMaxShift ||
      (refined_shift != 0 && refined_shift != band.shift + 1)) {
    fail(ErrorKind::malformed, "a progressive scan has the parameters ", int{band.first}, ", ",
         int{band.last}, ", ", refined_shift, " and ", int{band.shift});
  }
  scan.band = band;
  if (refined_shift == 0) {
    scan.coding = is_dc ? Coding::dc_first : Coding::ac_first;
  } else {
    scan.coding = is_dc ? Coding::dc_refinement : Coding::ac_refinement;
  }
  for (const ScanComponent& scan_component : scan.active_components()) {
    check_progression(scan_component.index, band, refined_shift == 0 ? kUnsent : refined_shift);
  }
}

// libjpeg-turbo warns of a scan that is out of order, but decodes it. Only a component that never
// gets a first DC scan is an error.
void ScanParser::check_progression(int component, Band band, int refined_shift) {
  auto& lowest = lowest_bits_.at(component);
  const auto sent = std::span(lowest).subspan(band.first, band.count());
  if ((band.first > 0 && lowest[0] == kUnsent) ||
      std::ranges::count(sent, static_cast<i16>(refined_shift)) != std::ssize(sent)) {
    const std::string message =
        concat("scan ", header_->scans.size() + 1, " is out of order for component ",
               header_->components.at(component).id);
    if (band.first == 0 && lowest[0] == kUnsent) {
      fail(ErrorKind::malformed, message);
    }
    warn(header_->warning, message);
    header_->first_scan_out_of_order =
        header_->first_scan_out_of_order.value_or(header_->scans.size());
  }
  std::ranges::fill(sent, band.shift);
}

void ScanParser::finish(bool file_ended) {
  constexpr size_t kSmoothedCoefficients = 9;
  const auto is_complete = [](std::span<const i16> bits) {
    return std::ranges::count(bits, 0) == std::ssize(bits);
  };
  const bool progressive = header_->kind == FileKind::jpeg_progressive;
  for (int c = 0; c < header_->component_count; ++c) {
    const FrameComponent& component = header_->components.at(c);
    if (!component.scanned) {
      fail(file_ended ? ErrorKind::truncated : ErrorKind::malformed,
           "the file ends without a scan of component ", component.id);
    }
    if (progressive && lowest_bits_.at(c)[0] == kUnsent) {
      fail(file_ended ? ErrorKind::truncated : ErrorKind::malformed,
           "the file ends without a DC scan of component ", component.id);
    }
    if (progressive && file_ended && !is_complete(lowest_bits_.at(c))) {
      fail(ErrorKind::truncated, "the file ends after scan ", header_->scans.size(),
           ", before component ", component.id, " is whole");
    }
    header_->lacks_scans |= progressive && !is_complete(lowest_bits_.at(c));
    header_->needs_block_smoothing |=
        progressive &&
        !is_complete(std::span(lowest_bits_.at(c)).subspan(1, kSmoothedCoefficients));
  }
  if (rescanned_ && !progressive) {
    fail(ErrorKind::malformed, "a ", to_string(header_->kind),
         " file has two scans of one component");
  }
  if (file_ended) {
    warn(header_->warning, "the end marker is missing");
  }
}

}  // namespace pixrush::jpeg
