#include "jpeg/decode/deep_cpu.hpp"

#include <algorithm>

#include "jpeg/decode/band.hpp"
#include "jpeg/decode/idct.hpp"

namespace pixrush::jpeg {
namespace {

struct Block {
  std::array<i16, kBlockSamples> values;  // In zig-zag order.
  u64 nonzero;
};

// Padded to whole MCUs.
struct Blocks {
  Blocks(const Header& header, int component) {
    const Sampling own = header.components.at(component).sampling;
    const Sampling largest = header.largest_sampling;
    across = divide_up(header.stored.width, kBlockSide * largest.across) * own.across;
    all.resize(across * divide_up(header.stored.height, kBlockSide * largest.down) * own.down);
  }

  size_t across;
  std::vector<Block> all;
};

// One component's part in one scan.
class PartReader {
 public:
  PartReader(const Header& header, const ScanHeader& scan, const ScanComponent& part,
             Blocks& blocks)
      : coding_(scan.coding),
        band_(scan.band),
        share_(share_of_mcu(header, scan, part)),
        blocks_(&blocks),
        dc_table_(part.dc_table, Alphabet::differences),
        ac_table_(part.ac_table,
                  coding_ == Coding::sequential ? Alphabet::deep_ac : Alphabet::band) {}

  void restart() {
    dc_ = 0;
    run_left_ = 0;
  }

  // Returns whether it was valid.
  bool read_mcu(HostBits& bits, size_t x, size_t y) {
    bits.table = &ac_table_;
    for (int down = 0; down < share_.down; ++down) {
      Block* row = &blocks_->all[(y * share_.down + down) * blocks_->across + x * share_.across];
      for (Block& block : std::span(row, share_.across)) {
        if (!read_dc(bits, block.values[0]) || !read_ac(bits, block)) {
          return false;
        }
      }
    }
    return true;
  }

 private:
  bool read_dc(HostBits& bits, i16& value) {
    const u32 window = bits.window();
    if (coding_ == Coding::dc_refinement) {
      value = static_cast<i16>(value | window >> 31 << band_.shift);
      bits.skip(1);
    } else if (band_.first == 0) {
      const Symbol symbol = dc_table_.find(window);
      bits.skip(symbol.length());
      dc_ += symbol.value(window);
      value = static_cast<i16>(dc_ << band_.shift);
      return !symbol.is_invalid();
    }
    return true;
  }

  bool read_ac(HostBits& bits, Block& block) {
    const Band band{std::max<u8>(band_.first, 1), band_.last, band_.shift};
    BlockValues<1> values{block.values.data(), block.nonzero};
    u32 ended = 1;
    if (coding_ == Coding::ac_refinement) {
      ended = refine_band(bits, band, run_left_ == 0, values);
    } else if (band.last > 0 && run_left_ == 0) {
      ended = read_band(bits, band, values);
    }
    block.nonzero = values.nonzero;
    run_left_ = (run_left_ > 0 ? run_left_ : ended) - 1;
    return ended > 0;
  }

  Coding coding_;
  Band band_;
  Sampling share_;
  Blocks* blocks_;
  HostTable dc_table_;
  HostTable ac_table_;
  u32 dc_ = 0;
  u32 run_left_ = 0;  // The blocks to come that a symbol has ended.
};

void read_scan(const Header& header, const ScanHeader& scan, std::span<Blocks> components,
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
    for (u32 x = left; x < left + count && !bits.ran_out(); ++x) {
      if (!std::ranges::all_of(parts,
                               [&](PartReader& part) { return part.read_mcu(bits, x, y); })) {
        return false;
      }
    }
    return true;
  });
}

void transform(const Blocks& blocks, const FrameComponent& component, const HostPlanes& planes,
               int index, Interruption& interruption) {
  const std::array quantizer = quantizer_of(component);
  std::array<int, kBlockSamples> natural{};
  for (int i = 0; i < kBlockSamples; ++i) {
    natural.at(i) = natural_index(i);
  }
  for (size_t at = 0; at < blocks.all.size(); ++at) {
    const size_t x = at % blocks.across * kBlockSide;
    const auto y = static_cast<int>(at / blocks.across * kBlockSide);
    if (x == 0) {
      interruption.check();
    }
    int values[kBlockSamples];
    for (int i = 0; i < kBlockSamples; ++i) {
      values[natural[i]] = blocks.all[at].values[i] * static_cast<int>(quantizer[i]);
    }
    idct::transform_deep(values);
    for (int row = 0; row < kBlockSide; ++row) {
      std::copy_n(values + row * kBlockSide, kBlockSide, planes.row<u16>(index, y + row) + x);
    }
  }
}

}  // namespace

void read_deep(const Header& header, const HostPlanes& planes, Remarks& remarks,
               Interruption& interruption) {
  std::vector<Blocks> components;
  components.reserve(header.component_count);
  for (int c = 0; c < header.component_count; ++c) {
    components.emplace_back(header, c);
  }
  for (const ScanHeader& scan : header.scans) {
    read_scan(header, scan, components, remarks, interruption);
  }
  if (header.is_coarse && !header.flaw) {
    remarks.add(Error(ErrorKind::unsupported,
                      "the file is 12-bit JPEG that lacks bits of its lowest frequencies, which "
                      "libjpeg-turbo would guess; partial gives it without the guess"));
  }
  for (int c = 0; c < header.component_count; ++c) {
    transform(components[c], header.components.at(c), planes, c, interruption);
  }
}

}  // namespace pixrush::jpeg
