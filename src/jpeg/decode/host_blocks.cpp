#include "jpeg/decode/host_blocks.hpp"

#include <algorithm>

#include "jpeg/decode/band.hpp"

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
  void grow(u32 index, int amount) const { BlockValues<1>{values, 0}.grow(kPlaces[index], amount); }
};

// Reads the symbols that end blocks before they have begun. These tend to repeat, and to compare
// with the last is three times as fast as to wait for a table.
class EndReader {
 public:
  // Returns how many blocks it ends. If the next symbol is of another kind, it stays, and this is
  // 0.
  u32 take(HostBits& bits) {
    const u32 window = bits.window();
    if (u64{window} >> (32 - length_) != last_) {
      const Symbol symbol = bits.symbol(window);
      if (!symbol.ends_block() || symbol.is_invalid()) {
        return 0;
      }
      length_ = symbol.length();
      last_ = window >> (32 - length_);
      blocks_ = symbol.blocks_ended(window);
    }
    bits.skip(length_);
    return blocks_;
  }

 private:
  u32 last_ = 1;  // With no length, no bits equal this.
  u32 length_ = 0;
  u32 blocks_ = 0;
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
      HostBlocks::Block* row = blocks_->rows[y * share_.down + down] + x * share_.across;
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

  bool read_ac_row(HostBits& shared_bits, u32 x, u32 end, size_t y) {
    // Copies, which stay in registers.
    HostBits bits = shared_bits;
    bits.table = &ac_table_;
    u32 run_left = run_left_;
    EndReader ends;
    const u64 corrected = coding_ == Coding::ac_refinement ? band_.mask() : 0;
    u64* masks = &blocks_->masks[y * blocks_->across];
    bool valid = true;
    for (; x < end && valid; ++x, --run_left) {
      const bool has_corrections = (masks[x] & corrected) != 0;
      if (!has_corrections && run_left == 0) {
        run_left = ends.take(bits);
      }
      if (!has_corrections && run_left > 0) {
        continue;
      }
      shared_bits = bits;
      const u32 ended = read_ac(shared_bits, blocks_->rows[y][x], masks[x], run_left == 0);
      bits = shared_bits;
      run_left = run_left > 0 ? run_left : ended;
      valid = ended > 0 && !bits.ran_out();
    }
    shared_bits = bits;
    run_left_ = run_left;
    return valid;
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

  u32 read_ac(HostBits& bits, i16* block, u64& mask, bool has_symbols) const {
    NaturalValues values{block, mask};
    const u32 ended = coding_ == Coding::ac_refinement
                          ? refine_band(bits, band_, has_symbols, values)
                          : read_band(bits, band_, values);
    mask = values.nonzero;
    return ended;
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

void read_scan(const Header& header, const ScanHeader& scan, std::span<HostBlocks> components,
               Remarks& remarks, Interruption& interruption) {
  std::vector<PartReader> parts;
  for (const ScanComponent& part : scan.parts()) {
    parts.emplace_back(header, scan, part, components[part.index]);
  }
  ScanReader reader(header, scan, remarks);
  reader.for_each_run(interruption, [&](HostBits& bits, u32 first, u32 count, bool restarts) {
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

}  // namespace

HostBlocks::HostBlocks(const Header& header, int component) {
  const Sampling own = header.components.at(component).sampling;
  const Sampling largest = header.largest_sampling;
  across = divide_up(header.stored.width, kBlockSide * largest.across) * own.across;
  rows.resize(divide_up(header.stored.height, kBlockSide * largest.down) * own.down);
  masks.resize(header.kind == FileKind::jpeg_progressive ? across * rows.size() : 0);
}

void read_blocks(const Header& header, std::span<HostBlocks> components, Remarks& remarks,
                 Interruption& interruption) {
  for (const ScanHeader& scan : header.scans) {
    read_scan(header, scan, components, remarks, interruption);
  }
}

}  // namespace pixrush::jpeg
