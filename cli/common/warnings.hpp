// The warnings about one picture.
#pragma once

#include <set>
#include <string>

namespace pixrush::cli {

// Joins two messages, of which either may be empty.
inline std::string join_messages(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : "; ") + second;
}

// Joins names with commas. A file may have any number of them, so only the first few are given.
inline std::string join_names(const std::set<std::string>& names) {
  constexpr int kMaxNames = 12;
  std::string list;
  for (int count = 0; const std::string& name : names) {
    if (count == kMaxNames) {
      return list + " and others";
    }
    list += (count++ > 0 ? ", " : "") + name;
  }
  return list;
}

struct Warnings {
  std::string text;
  // The data that the output lacks. Any loss stops a conversion in place.
  std::string loss;

  void add(const std::string& message) { text = join_messages(text, message); }
  void add_loss(const std::string& message) {
    add(message);
    add_silent_loss(message);
  }
  // Records a loss that matters only in a conversion in place, and so prints no warning.
  void add_silent_loss(const std::string& message) { loss = join_messages(loss, message); }
};

}  // namespace pixrush::cli
