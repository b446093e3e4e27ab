// What libFuzzer is run on. docs/building.md says what each target holds to.
#pragma once

#include <span>
#include <string_view>

#include "support/pixels.hpp"
#include "support/random.hpp"

namespace pixrush::test::fuzz {

struct Target {
  std::string_view name;
  File (*make_seed)(Random& random);
  // Ends the process on a finding.
  void (*check)(Bytes input);
};

std::span<const Target> targets();

}  // namespace pixrush::test::fuzz
