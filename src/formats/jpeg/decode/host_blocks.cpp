#include "formats/jpeg/decode/host_blocks.hpp"

#include <algorithm>

#include "formats/jpeg/decode/band.hpp"

namespace pixrush::jpeg {
namespace {

// A block for band.hpp that stores its values in natural order.
struct NaturalValues {
  i16* values;
  u64 nonzero;

  void set(u32 index, int value) {
    nonzero |= u64{1} << index;
    values[kNaturalOrder[index]] = static_cast<i16>(value);
  }
  // Scans that are out of order may send a bit twice, and libjpeg-turbo then adds it once.
  void refine(u32 index, int amount) const {
    if ((values[kNaturalOrder[index]] & amount) == 0) {
      BlockValues<1>{values, 0}.refine(kNaturalOrder[index], amount);
    }
  }
};

// Decodes one component's blocks in one scan.
class ComponentReader {
 public:
  ComponentReader(const Header& header, const ScanHeader& scan, const ScanComponent& scan_component,
                  HostBlocks& blocks)
      : coding_(scan.coding),
        band_(scan.band),
        shape_(mcu_shape(header, scan, scan_component)),
        blocks_(&blocks),
        dc_table_(header.tables[scan_component.dc_table], Alphabet::differences),
        ac_table_(header.tables[scan_component.ac_table],
                  coding_ == Coding::sequential ? Alphabet::ac_12bit : Alphabet::band) {}

  void restart() {
    dc_ = 0;
    eob_run_ = 0;
  }

  // Reads an MCU of a scan that has DC coefficients. This and read_ac_row() return whether the data
  // was valid.
  bool read_mcu(HostBitReader& bits, size_t x, size_t y) {
    bits.table = &ac_table_;
    for (int down = 0; down < shape_.down; ++down) {
      HostBlocks::Block* row = &blocks_->row(y * shape_.down + down)[x * shape_.across];
      for (i16* block : std::span(row, shape_.across)) {
        NaturalValues values{block, 0};
        if (!read_dc(bits, block[0]) ||
            (band_.last > 0 && read_band(bits, {1, band_.last, 0}, values) == 0)) {
          return false;
        }
      }
    }
    return true;
  }

  bool read_ac_row(HostBitReader& bits, u32 x, u32 end, size_t y) {
    bits.table = &ac_table_;
    const bool refines = coding_ == Coding::ac_refinement;
    for (; x < end; ++x, --eob_run_) {
      u64& mask = blocks_->masks[y * blocks_->across + x];
      if (eob_run_ > 0 && (!refines || (mask & band_.mask()) == 0)) {
        continue;
      }
      NaturalValues values{blocks_->row(y)[x], mask};
      const u32 ended = refines ? refine_band(bits, band_, eob_run_ == 0, values)
                                : read_band(bits, band_, values);
      mask = values.nonzero;
      if (ended == 0 || bits.overran()) {
        return ended > 0;
      }
      eob_run_ = eob_run_ > 0 ? eob_run_ : ended;
    }
    return true;
  }

 private:
  bool read_dc(HostBitReader& bits, i16& value) {
    const u32 window = bits.window();
    if (coding_ == Coding::dc_refinement) {
      value = static_cast<i16>(value | window >> 31 << band_.shift);
      bits.skip(1);
      return true;
    }
    const Symbol symbol = dc_table_.find(window);
    bits.skip(symbol.length());
    dc_ += symbol.value(window);
    value = static_cast<i16>(dc_ << band_.shift);
    return !symbol.is_invalid();
  }

  Coding coding_;
  Band band_;
  Sampling shape_;
  HostBlocks* blocks_;
  HostHuffmanTable dc_table_;
  HostHuffmanTable ac_table_;
  u32 dc_ = 0;
  u32 eob_run_ = 0;  // The blocks that remain of the current EOB run.
};

}  // namespace

void read_blocks(const Header& header, const ScanHeader& scan, std::span<HostBlocks> components,
                 Diagnostics& diagnostics, CancelToken& cancel) {
  std::vector<ComponentReader> readers;
  for (const ScanComponent& scan_component : scan.active_components()) {
    readers.emplace_back(header, scan, scan_component, components[scan_component.index]);
  }
  ScanReader reader(header, scan, diagnostics);
  reader.for_each_run(cancel, [&](HostBitReader& bits, u32 first, u32 count, bool restarts) {
    if (restarts) {
      std::ranges::for_each(readers, &ComponentReader::restart);
    }
    const u32 y = first / reader.grid().across;
    const u32 left = first % reader.grid().across;
    if (scan.band.first > 0) {
      return readers[0].read_ac_row(bits, left, left + count, y);
    }
    for (u32 x = left; x < left + count && !bits.overran(); ++x) {
      if (!std::ranges::all_of(readers, [&](ComponentReader& scan_component) {
            return scan_component.read_mcu(bits, x, y);
          })) {
        return false;
      }
    }
    return true;
  });
}

HostBlocks::HostBlocks(const Header& header, int component, Keep keep) {
  const Sampling sampling = header.components.at(component).sampling;
  const Sampling max_factors = header.max_sampling;
  across = divide_up(header.stored.width, kBlockSide * max_factors.across) * sampling.across;
  const size_t down =
      divide_up(header.stored.height, kBlockSide * max_factors.down) * sampling.down;
  rows.resize(keep == Keep::coefficients ? down : 1);
  for (auto& blocks : rows) {
    blocks = std::make_unique<Block[]>(across);
  }
  masks.resize(header.kind == FileKind::jpeg_progressive ? across * down : 0);
}

std::vector<HostBlocks> blocks_of(const Header& header, HostBlocks::Keep keep) {
  std::vector<HostBlocks> components;
  components.reserve(header.component_count);
  for (int c = 0; c < header.component_count; ++c) {
    components.emplace_back(header, c, keep);
  }
  return components;
}

}  // namespace pixrush::jpeg
