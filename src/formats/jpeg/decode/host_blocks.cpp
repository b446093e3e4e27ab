#include "formats/jpeg/decode/host_blocks.hpp"

#include <algorithm>

#include "formats/jpeg/decode/band.hpp"

namespace pixrush::jpeg {
namespace {

// What band.hpp asks for.
struct NaturalValues {
  static constexpr auto kPlaces = [] {
    std::array<u8, kBlockSamples> places{};
    for (int i = 0; i < kBlockSamples; ++i) {
      places.at(i) = natural_index(i);
    }
    return places;
  }();

  i16* values;
  u64 nonzero;

  void set(u32 index, int value) {
    nonzero |= u64{1} << index;
    values[kPlaces[index]] = static_cast<i16>(value);
  }
  // Scans that are out of order may send a bit twice, and libjpeg-turbo then adds it once.
  void grow(u32 index, int amount) const {
    if ((values[kPlaces[index]] & amount) == 0) {
      BlockValues<1>{values, 0}.grow(kPlaces[index], amount);
    }
  }
};

// One component's part in one scan.
class PartReader {
 public:
  PartReader(const Header& header, const ScanHeader& scan, const ScanComponent& part,
             HostBlocks& blocks)
      : coding_(scan.coding),
        band_(scan.band),
        share_(share_of_mcu(header, scan, part)),
        blocks_(&blocks),
        dc_table_(header.tables[part.dc_table], Alphabet::differences),
        ac_table_(header.tables[part.ac_table],
                  coding_ == Coding::sequential ? Alphabet::deep_ac : Alphabet::band) {}

  void restart() {
    dc_ = 0;
    run_left_ = 0;
  }

  // These two return whether the data was valid. This one is for scans that have DC.
  bool read_mcu(HostBits& bits, size_t x, size_t y) {
    bits.table = &ac_table_;
    for (int down = 0; down < share_.down; ++down) {
      HostBlocks::Block* row = &blocks_->row(y * share_.down + down)[x * share_.across];
      for (i16* block : std::span(row, share_.across)) {
        NaturalValues values{block, 0};
        if (!read_dc(bits, block[0]) ||
            (band_.last > 0 && read_band(bits, {1, band_.last, 0}, values) == 0)) {
          return false;
        }
      }
    }
    return true;
  }

  bool read_ac_row(HostBits& bits, u32 x, u32 end, size_t y) {
    bits.table = &ac_table_;
    const bool refines = coding_ == Coding::ac_refinement;
    for (; x < end; ++x, --run_left_) {
      u64& mask = blocks_->masks[y * blocks_->across + x];
      if (run_left_ > 0 && (!refines || (mask & band_.mask()) == 0)) {
        continue;
      }
      NaturalValues values{blocks_->row(y)[x], mask};
      const u32 ended = refines ? refine_band(bits, band_, run_left_ == 0, values)
                                : read_band(bits, band_, values);
      mask = values.nonzero;
      if (ended == 0 || bits.ran_out()) {
        return ended > 0;
      }
      run_left_ = run_left_ > 0 ? run_left_ : ended;
    }
    return true;
  }

 private:
  bool read_dc(HostBits& bits, i16& value) {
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
  Sampling share_;
  HostBlocks* blocks_;
  HostTable dc_table_;
  HostTable ac_table_;
  u32 dc_ = 0;
  u32 run_left_ = 0;  // The blocks to come that a symbol has ended.
};

}  // namespace

void read_blocks(const Header& header, const ScanHeader& scan, std::span<HostBlocks> components,
                 Remarks& remarks, CancelToken& cancel) {
  std::vector<PartReader> parts;
  for (const ScanComponent& part : scan.parts()) {
    parts.emplace_back(header, scan, part, components[part.index]);
  }
  ScanReader reader(header, scan, remarks);
  reader.for_each_run(cancel, [&](HostBits& bits, u32 first, u32 count, bool restarts) {
    if (restarts) {
      std::ranges::for_each(parts, &PartReader::restart);
    }
    const u32 y = first / reader.grid().across;
    const u32 left = first % reader.grid().across;
    if (scan.band.first > 0) {
      return parts[0].read_ac_row(bits, left, left + count, y);
    }
    for (u32 x = left; x < left + count && !bits.ran_out(); ++x) {
      if (!std::ranges::all_of(parts,
                               [&](PartReader& part) { return part.read_mcu(bits, x, y); })) {
        return false;
      }
    }
    return true;
  });
}

HostBlocks::HostBlocks(const Header& header, int component, Keep keep) {
  const Sampling own = header.components.at(component).sampling;
  const Sampling largest = header.largest_sampling;
  across = divide_up(header.stored.width, kBlockSide * largest.across) * own.across;
  const size_t down = divide_up(header.stored.height, kBlockSide * largest.down) * own.down;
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
