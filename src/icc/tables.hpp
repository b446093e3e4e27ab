// Makes the tables of arithmetic.hpp. `Tables` is ByteTables or FineTables.
#pragma once

#include <memory>

#include "core/bytes.hpp"
#include "icc/arithmetic.hpp"

namespace pixrush::icc {

template <class Tables>
const typename Tables::Encoding& srgb_encoding();
template <>
const ByteTables::Encoding& srgb_encoding<ByteTables>();
template <>
const FineTables::Encoding& srgb_encoding<FineTables>();

// Returns null unless the profile is grey, or is an RGB profile with just curves and a matrix.
template <class Tables>
std::unique_ptr<const typename Tables::Profile> tabulate(Bytes icc);

}  // namespace pixrush::icc
