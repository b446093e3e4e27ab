// From what the user names to a list of files.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pixrush/error.hpp"

namespace pixrush::cli {

struct InputArguments {
  std::vector<std::string> paths;
  std::string list;
  std::vector<std::string> include;  // These are shell patterns.
  std::vector<std::string> exclude;

  [[nodiscard]] bool empty() const { return paths.empty() && list.empty(); }
};

// It is small, since there may be millions.
struct Input {
  std::string path;
  std::string absolute;                // It has no "." and no "..", but links stay.
  std::unique_ptr<const Error> error;  // For a folder that cannot be read.
  bool is_from_list = false;
};

// As in Input::absolute.
std::filesystem::path absolute_normal(const std::filesystem::path& path);

// Throws `invalid_argument` if nothing is named, or standard input is named twice.
void require_inputs(const InputArguments& arguments);

// Files in the order named, and a folder's images by name, each once. Searches do not enter
// `output_folder`. Throws `invalid_argument` if there are none.
std::vector<Input> find_inputs(const InputArguments& arguments,
                               const std::filesystem::path& output_folder = {});

// The same where the order counts: repeats stay, and a folder's frame9 comes before its frame10.
std::vector<Input> find_sequence(const InputArguments& arguments,
                                 const std::filesystem::path& output_folder = {});

// Tries up to `most` of the inputs, spread evenly over them, for as long as take(path) returns
// true. Complains of each for which it throws, and returns their number. Throws `not_an_image` if
// it does for all.
std::size_t sample_inputs(std::span<const Input> inputs, std::size_t most,
                          const std::function<bool(const std::string&)>& take);

}  // namespace pixrush::cli
