// Enumerations by the names that to_string() gives them.
#pragma once

#include <string_view>
#include <vector>

#include "core/fail.hpp"

namespace pixrush {

// Throws `invalid_argument` with all the names.
template <class Enum, class Choices>
Enum choose_among(std::string_view what, std::string_view name, const Choices& choices) {
  for (const Enum choice : choices) {
    if (to_string(choice) == name) {
      return choice;
    }
  }
  std::string names;
  for (const Enum choice : choices) {
    names += concat(names.empty() ? "" : ", ", to_string(choice));
  }
  fail(ErrorKind::invalid_argument, "the ", what, " '", name, "' is none of ", names);
}

template <class Enum>
Enum choose(std::string_view what, std::string_view name, std::initializer_list<Enum> choices) {
  return choose_among<Enum>(what, name, choices);
}

// Among all from the first to `last`.
template <class Enum>
Enum choose_up_to(std::string_view what, std::string_view name, Enum last) {
  std::vector<Enum> all;
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    all.push_back(static_cast<Enum>(value));
  }
  return choose_among<Enum>(what, name, all);
}

}  // namespace pixrush
