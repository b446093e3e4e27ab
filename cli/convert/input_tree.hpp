// Finds the path of each input within the tree that the output folder mirrors.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/io/inputs.hpp"
#include "cli/io/output_arguments.hpp"

namespace pixrush::cli {

// The tree starts at `root`. If `root` is empty, the tree starts at the working directory for the
// paths of a list, and for other paths at the deepest folder that holds all convertible inputs.
class InputTree {
 public:
  // Throws `invalid_argument` if `root` is not a folder.
  InputTree(const InputArguments& arguments, const std::string& root,
            const OutputSettings& settings);

  // Excluding a bad input can move the root deeper, so that a call that seems to convert in place
  // would overwrite other files. Throws `invalid_argument` for such a call.
  void protect_from_shifted_outputs(const std::filesystem::path& output_folder) const;
  // Throws for an input that lies outside the tree.
  [[nodiscard]] std::string relative_path_of(const Input& input) const;

 private:
  const OutputSettings* settings_;
  std::string excluded_;
  // Both roots end in a slash.
  std::string list_root_;
  std::string named_root_;
  bool has_root_;
};

}  // namespace pixrush::cli
