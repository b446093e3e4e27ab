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

  [[nodiscard]] bool empty() const { return paths.empty() && list.empty(); }
};

// It is small, since there may be millions.
struct Input {
  std::string path;
  std::string in_tree;                 // From the deepest folder that holds all that was named.
  std::unique_ptr<const Error> error;  // For a folder that cannot be read.
};

// Throws `invalid_argument` if nothing is named.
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

// Whether it is Motion JPEG. Only the name can tell, since it may start as any JPEG does.
bool is_stream(const std::filesystem::path& path);

// With its dot.
std::string lower_case_extension(const std::filesystem::path& path);

}  // namespace pixrush::cli
