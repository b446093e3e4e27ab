// Where each input lies in the tree that the output folder mirrors.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/inputs.hpp"
#include "cli/recipe.hpp"

namespace pixrush::cli {

// The tree starts at `root`. If that is empty, it starts at the working directory for the paths of
// a list, and for the others at the deepest folder that holds all those that can be converted.
class InputTree {
 public:
  // Throws `invalid_argument` if `root` is no folder.
  InputTree(const InputArguments& arguments, const std::string& root, const Wishes& wishes);

  // Throws for an input that lies outside the tree.
  [[nodiscard]] std::string place_of(const Input& input) const;

 private:
  const Wishes* wishes_;
  // Both end in a slash.
  std::string list_root_;
  std::string named_root_;
  bool has_root_;
};

}  // namespace pixrush::cli
