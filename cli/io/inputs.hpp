// Expands the paths, folders and lists on the command line to a list of files.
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
  std::vector<std::string> include;  // Shell patterns, like `exclude`.
  std::vector<std::string> exclude;

  [[nodiscard]] bool empty() const { return paths.empty() && list.empty(); }
};

// This struct is kept small, since there may be millions of inputs.
struct Input {
  std::string path;
  // The absolute path without "." and "..". Links are not resolved.
  std::string absolute;
  std::unique_ptr<const Error> error;  // Set for a folder that cannot be read.
  bool is_from_list = false;
};

// Returns the path in the form of Input::absolute.
std::filesystem::path absolute_normal(const std::filesystem::path& path);

// Throws `invalid_argument` if nothing is named, or standard input is named twice.
void require_inputs(const InputArguments& arguments);

// Returns the files in the order given, with each folder's images sorted by name, and without
// duplicates. Searches skip `output_folder`. Throws `invalid_argument` if there are no files.
std::vector<Input> find_inputs(const InputArguments& arguments,
                               const std::filesystem::path& output_folder = {});

// Finds inputs like find_inputs(), but keeps duplicates, and sorts frame9 before frame10.
std::vector<Input> find_sequence(const InputArguments& arguments,
                                 const std::filesystem::path& output_folder = {});

// Calls take(path) for up to `max_count` evenly spaced inputs, until it returns false. Prints each
// error that it throws, and returns the number of errors. Throws `not_an_image` if every call
// fails.
std::size_t sample_inputs(std::span<const Input> inputs, std::size_t max_count,
                          const std::function<bool(const std::string&)>& take);

}  // namespace pixrush::cli
