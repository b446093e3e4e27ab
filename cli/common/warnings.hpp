// What the user is told about one picture.
#pragma once

#include <set>
#include <string>

namespace pixrush::cli {

// Joins two messages, of which either may be empty.
inline std::string both(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : "; ") + second;
}

// Joins names with commas. A file may have any number of them, so only the first few are given.
inline std::string list_of(const std::set<std::string>& names) {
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

struct Remarks {
  std::string warning;
  std::string loss;  // The reasons for which a conversion in place is refused.

  void warn_of(const std::string& remark) { warning = both(warning, remark); }
  void warn_of_loss(const std::string& remark) {
    warn_of(remark);
    loss = both(loss, remark);
  }
};

}  // namespace pixrush::cli
