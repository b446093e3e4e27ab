#include "formats/jpeg/decode/table_pairs.hpp"

#include <algorithm>
#include <cstring>

namespace pixrush::jpeg {
namespace {

Alphabet ac_alphabet_of(const Header& header, const ScanHeader& scan) {
  if (scan.coding != Coding::sequential) {
    return Alphabet::band;
  }
  return header.stored.bits == 8 ? Alphabet::ac : Alphabet::ac_12bit;
}

}  // namespace

std::array<u32, kMaxComponents> TablePairs::add(const Header& header, const ScanHeader& source,
                                                Scan& scan) {
  std::array<u32, kMaxComponents> pair_of_component{};
  Definition definition{ac_alphabet_of(header, source),
                        static_cast<u8>(kBlockSamples - source.band.count())};
  for (int c = 0; c < source.component_count && source.coding != Coding::dc_refinement; ++c) {
    const ScanComponent& component = source.components.at(c);
    const Pair pair{as_text(header.tables[component.dc_table]),
                    as_text(header.tables[component.ac_table])};
    const auto known = std::span(definition.pairs).first(definition.count);
    pair_of_component.at(c) = std::ranges::find(known, pair) - known.begin();
    if (pair_of_component.at(c) == definition.count) {
      definition.pairs.at(definition.count++) = pair;
    }
  }
  if (definition != last_) {
    for (const auto& [dc, ac] : std::span(definition.pairs).first(definition.count)) {
      add_spec(dc.empty() ? ac : dc, dc.empty() ? definition.ac_alphabet : Alphabet::differences,
               definition.run_bias);
      add_spec(ac.empty() ? dc : ac, ac.empty() ? Alphabet::differences : definition.ac_alphabet,
               0);
    }
    last_ = definition;
  }
  scan.pairs = definition.count;
  scan.first_pair = specs_.size() / 2 - definition.count;
  return pair_of_component;
}

void TablePairs::add_spec(std::string_view table, Alphabet alphabet, u8 run_bias) {
  HuffmanSpec& spec = specs_.emplace_back();
  std::memcpy(&spec, table.data(), table.size());
  spec.alphabet = alphabet;
  spec.run_bias = run_bias;
}

}  // namespace pixrush::jpeg
