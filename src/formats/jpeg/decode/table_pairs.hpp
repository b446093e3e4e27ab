// Lists the pairs of Huffman tables that a batch's scans use, for build_tables.cuh.
#pragma once

#include <array>
#include <vector>

#include "formats/jpeg/decode/job.hpp"
#include "formats/jpeg/parse/header.hpp"

namespace pixrush::jpeg {

// Components with equal tables share a pair, whatever the tables' slots. A scan with the tables of
// the scan before it shares that scan's pairs, as consecutive files with the standard tables do. A
// file of 64 x 64 would otherwise upload a third more, and have 31 KB of look-up tables built.
class TablePairs {
 public:
  void reserve(size_t pairs) { specs_.reserve(2 * pairs); }

  // Sets the scan's `first_pair` and `pairs`, and returns each component's pair, counted from
  // `first_pair`. The header must live until the next scan has been added.
  std::array<u32, kMaxComponents> add(const Header& header, const ScanHeader& source, Scan& scan);

  [[nodiscard]] const std::vector<HuffmanSpec>& specs() const { return specs_; }

 private:
  // A table that the scan does not use is empty.
  struct Pair {
    std::string_view dc;
    std::string_view ac;

    bool operator==(const Pair&) const = default;
  };

  // All that a scan's specs are made from.
  struct Definition {
    Alphabet ac_alphabet = Alphabet::ac;
    u8 run_bias = 0;
    u32 count = 0;
    std::array<Pair, kMaxComponents> pairs{};

    bool operator==(const Definition&) const = default;
  };

  void add_spec(std::string_view table, Alphabet alphabet, u8 run_bias);

  std::vector<HuffmanSpec> specs_;
  Definition last_;  // Its specs are at the end of `specs_`.
};

}  // namespace pixrush::jpeg
