// The packets of a precinct of HT code-blocks (ITU-T T.800 B.10, and T.814 annex B).
#pragma once

#include "formats/jpeg2000/packet_bits.hpp"
#include "formats/jpeg2000/precincts.hpp"

namespace pixrush::jpeg2000 {

// The coding passes of a code-block come in sets of a cleanup pass and two refinement passes. Each
// set replaces those before it, and empty placeholder passes may precede the first.
struct HtBlock {
  u32 passes = 0;  // All passes so far, with the placeholders.
  u32 zero_planes = 0;
  int length_bits = 3;

  // The last set that has a cleanup pass. The bytes are those of the codestream.
  u32 set = 0;
  Bytes cleanup{};
  std::array<Bytes, 2> refinements{};  // The two passes may arrive together or apart.
  u32 refinement_passes = 0;
};

class HtPrecinct {
 public:
  explicit HtPrecinct(const Precinct& precinct);

  // Removes the next layer's packet from `data`. Throws `malformed`.
  void read_packet(Bytes& data, u32 layer);
  // Writes the only packet of a single layer, with each code-block's last set and no placeholders.
  void write_packet(FieldWriter& out) const;

 private:
  struct Subband {
    BlockCounts counts;
    TagTree inclusion;
    TagTree zero_planes;
    std::vector<HtBlock> blocks;
  };

  std::vector<Subband> subbands_;
};

}  // namespace pixrush::jpeg2000
