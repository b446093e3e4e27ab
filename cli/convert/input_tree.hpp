// Where each input lies in the tree that the output folder mirrors.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/io/inputs.hpp"
#include "cli/io/output_arguments.hpp"

namespace pixrush::cli {

// The tree starts at `root`. If that is empty, it starts at the working directory for the paths of
// a list, and for the others at the deepest folder that holds all those that can be converted.
class InputTree {
 public:
  // Throws `invalid_argument` if `root` is no folder.
  InputTree(const InputArguments& arguments, const std::string& root, const Wishes& wishes);

  // A call that seems to convert in place does not if a bad input is left out and the root is then
  // further down. This throws `invalid_argument` for such a call.
  void protect_from_shifted_outputs(const std::filesystem::path& output_folder) const;
  // Throws for an input that lies outside the tree.
  [[nodiscard]] std::string place_of(const Input& input) const;

 private:
  const Wishes* wishes_;
  std::string left_out_;
  // Both end in a slash.
  std::string list_root_;
  std::string named_root_;
  bool has_root_;
};

}  // namespace pixrush::cli
