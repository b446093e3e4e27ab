#include "cli/convert/input_tree.hpp"

#include <algorithm>

#include "cli/convert/precheck.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

std::string with_slash(const fs::path& folder) { return (folder / "").string(); }

std::optional<Error> problem_of(const std::string& input, const Wishes& wishes) {
  const std::optional<Error> problem = problem_of_signature(input);
  return problem ? problem : problems_of_decoding({&input, 1}, wishes).front();
}

// Only a file that would move the root is tried, so few are, however many are named.
// `left_out` receives a file that would have moved it, if it could be converted.
std::string common_root(const std::vector<std::string>& named, const Wishes& wishes,
                        std::string& left_out) {
  std::vector<std::pair<std::string, const std::string*>> folders;  // With the file, if it is one.
  for (const std::string& name : named) {
    if (std::error_code absent; name != kStandardStream && fs::is_directory(name, absent)) {
      folders.emplace_back(with_slash(absolute_normal(name)), nullptr);
    } else if (name != kStandardStream) {
      folders.emplace_back(with_slash(absolute_normal(name).parent_path()), &name);
    }
  }
  const bool are_all_in_one = std::ranges::all_of(
      folders, [&](const auto& folder) { return folder.first == folders.front().first; });
  std::ranges::partition(folders, [](const auto& folder) { return folder.second == nullptr; });
  std::string root;
  for (const auto& [folder, file] : folders) {
    const bool moves_root = root.empty() || !folder.starts_with(root);
    if (moves_root && (are_all_in_one || file == nullptr || !problem_of(*file, wishes))) {
      root = root.empty() ? folder
                          : std::string(root.begin(), std::ranges::mismatch(root, folder).in1);
      root.resize(root.rfind('/') + 1);
    }
  }
  const auto outside = std::ranges::find_if(
      folders, [&](const auto& folder) { return !folder.first.starts_with(root); });
  left_out = outside == folders.end() ? "" : *outside->second;
  return root.empty() ? "/" : root;
}

}  // namespace

InputTree::InputTree(const InputArguments& arguments, const std::string& root, const Wishes& wishes)
    : wishes_(&wishes),
      list_root_(with_slash(absolute_normal(root.empty() ? "." : root))),
      named_root_(root.empty() ? common_root(arguments.paths, wishes, left_out_) : list_root_),
      has_root_(!root.empty()) {
  if (std::error_code absent; has_root_ && !fs::is_directory(root, absent)) {
    fail(ErrorKind::invalid_argument, "the root '", root, "' is not a folder");
  }
}

void InputTree::protect_from_shifted_outputs(const fs::path& output_folder) const {
  std::error_code absent;
  const std::string output = with_slash(fs::weakly_canonical(fs::absolute(output_folder), absent));
  const std::string root = with_slash(fs::weakly_canonical(named_root_, absent));
  if (!left_out_.empty() && root != output && root.starts_with(output)) {
    fail(ErrorKind::invalid_argument, left_out_,
         " cannot be converted, and without it the inputs are mirrored from ", named_root_,
         ", which may overwrite other files in ", output_folder.string(),
         "; name the folder to mirror from with --root");
  }
}

std::string InputTree::place_of(const Input& input) const {
  if (input.path == kStandardStream) {
    return "stdin";
  }
  const std::string& root = input.is_from_list ? list_root_ : named_root_;
  if (input.absolute.starts_with(root)) {
    return input.absolute.substr(root.size());
  }
  if (!input.is_from_list && !has_root_) {
    throw problem_of(input.path, *wishes_).value_or(Error(ErrorKind::io, "the file has changed"));
  }
  // The root and the path may reach one folder through different links.
  std::error_code absent;
  const fs::path path = input.absolute;
  const std::string real_path = fs::weakly_canonical(path.parent_path(), absent) / path.filename();
  const std::string real_root = with_slash(fs::weakly_canonical(root, absent));
  if (!real_path.starts_with(real_root)) {
    throw problem_of_signature(input.path)
        .value_or(
            Error(ErrorKind::invalid_argument,
                  concat("it lies outside ", root,
                         ", from which the outputs are mirrored; --root names another folder")));
  }
  return real_path.substr(real_root.size());
}

}  // namespace pixrush::cli
