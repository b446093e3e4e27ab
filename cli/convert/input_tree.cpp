#include "cli/convert/input_tree.hpp"

#include <algorithm>

#include "cli/common/input_file.hpp"
#include "cli/convert/precheck.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

std::string with_slash(const fs::path& folder) { return (folder / "").string(); }

std::optional<Error> input_error(const std::string& input, const OutputSettings& settings) {
  const std::optional<Error> error = signature_error(input);
  return error ? error : decode_errors({&input, 1}, settings).front();
}

// Only files that would move the root are test-decoded, so few are, however many are named.
// `excluded` receives a file that would have moved the root if it were convertible.
std::string common_root(const std::vector<std::string>& named, const OutputSettings& settings,
                        std::string& excluded) {
  // Each entry is a folder, and the named file in it, or null if the folder itself was named.
  std::vector<std::pair<std::string, const std::string*>> folders;
  for (const std::string& name : named) {
    if (std::error_code ignored; name != kStandardStream && fs::is_directory(name, ignored)) {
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
    if (moves_root && (are_all_in_one || file == nullptr || !input_error(*file, settings))) {
      root = root.empty() ? folder
                          : std::string(root.begin(), std::ranges::mismatch(root, folder).in1);
      root.resize(root.rfind('/') + 1);
    }
  }
  const auto outside = std::ranges::find_if(
      folders, [&](const auto& folder) { return !folder.first.starts_with(root); });
  excluded = outside == folders.end() ? "" : *outside->second;
  return root.empty() ? "/" : root;
}

}  // namespace

InputTree::InputTree(const InputArguments& arguments, const std::string& root,
                     const OutputSettings& settings)
    : settings_(&settings),
      list_root_(with_slash(absolute_normal(root.empty() ? "." : root))),
      named_root_(root.empty() ? common_root(arguments.paths, settings, excluded_) : list_root_),
      has_root_(!root.empty()) {
  if (std::error_code ignored; has_root_ && !fs::is_directory(root, ignored)) {
    fail(ErrorKind::invalid_argument, "the root '", root, "' is not a folder");
  }
}

void InputTree::protect_from_shifted_outputs(const fs::path& output_folder) const {
  std::error_code ignored;
  const std::string output = with_slash(fs::weakly_canonical(fs::absolute(output_folder), ignored));
  const std::string root = with_slash(fs::weakly_canonical(named_root_, ignored));
  if (!excluded_.empty() && root != output && root.starts_with(output)) {
    fail(ErrorKind::invalid_argument, excluded_,
         " cannot be converted, and without it the inputs are mirrored from ", named_root_,
         ", which may overwrite other files in ", output_folder.string(),
         "; name the folder to mirror from with --root");
  }
}

std::string InputTree::relative_path_of(const Input& input) const {
  if (input.path == kStandardStream) {
    return "stdin";
  }
  const std::string& root = input.is_from_list ? list_root_ : named_root_;
  if (input.absolute.starts_with(root)) {
    return input.absolute.substr(root.size());
  }
  if (!input.is_from_list && !has_root_) {
    throw input_error(input.path, *settings_)
        .value_or(Error(ErrorKind::io, "the file has changed"));
  }
  // The root and the path may reach one folder through different links.
  std::error_code ignored;
  const fs::path path = input.absolute;
  const std::string real_path = fs::weakly_canonical(path.parent_path(), ignored) / path.filename();
  const std::string real_root = with_slash(fs::weakly_canonical(root, ignored));
  if (!real_path.starts_with(real_root)) {
    throw signature_error(input.path)
        .value_or(
            Error(ErrorKind::invalid_argument,
                  concat("it lies outside ", root,
                         ", from which the outputs are mirrored; --root names another folder")));
  }
  return real_path.substr(real_root.size());
}

}  // namespace pixrush::cli
