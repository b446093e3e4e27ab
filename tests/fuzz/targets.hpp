// The targets for libFuzzer. docs/building.md says what each target checks.
#pragma once

#include <span>
#include <string_view>

#include "support/pixels.hpp"
#include "support/random.hpp"

namespace pixrush::test::fuzz {

struct Target {
  std::string_view name;
  File (*make_seed)(Random& random);
  // Aborts the process if a check fails.
  void (*check)(Bytes input);
};

std::span<const Target> targets();

}  // namespace pixrush::test::fuzz
