// The rows of the option tables, and how to walk them. The tables are in tables.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <tuple>

namespace pixrush::options {

// The constraint of a field that takes any value of its type. The library checks ranges itself.
struct Unconstrained {};

// The constraint of an integer field that takes fewer bits than its type has.
struct MaxBits {
  int bits;
};

// The constraint of an enumeration: the values that it takes, in the order in which an error
// message lists them. to_string() gives their names.
template <class Enum, std::size_t kCount>
using Choices = std::array<Enum, kCount>;

// One option. A front end picks its parser by `Value`, so a new row of a known type needs no code.
template <class Options, class Value, class Constraint>
struct Field {
  std::string_view name;
  Value Options::* member;
  Constraint constraint;
};

template <class Options, class Value, class Constraint = Unconstrained>
constexpr Field<Options, Value, Constraint> field(const char* name, Value Options::* member,
                                                  Constraint constraint = {}) {
  return {name, member, constraint};
}

// The tuple of a struct's fields. tables.hpp specialises it.
template <class Options>
inline constexpr std::nullptr_t kFields = nullptr;

template <class Options>
concept HasFields = !std::is_null_pointer_v<decltype(kFields<Options>)>;

template <class Options, class Visit>
constexpr void for_each_field(const Visit& visit) {
  std::apply([&](const auto&... fields) { (visit(fields), ...); }, kFields<Options>);
}

}  // namespace pixrush::options
