#include "cli/io/inputs.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <unordered_map>

#include "cli/common/console.hpp"
#include "cli/common/input_file.hpp"
#include "cli/common/text.hpp"
#include "cli/io/file_names.hpp"
#include "cli/metadata/format_handler.hpp"
#include "core/fail.hpp"
#include "formats/registry.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

// A camera's stream that was saved as it came starts with the headers of its first part.
bool looks_like_image(const fs::path& path) {
  if (has_image_extension(path)) {
    return true;
  }
  std::array<char, 4 * formats::kSignatureBytes> bytes{};
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), bytes.size());
  const std::string_view start(bytes.data(), file.gcount());
  const auto failure = failure_of([&] { formats::identify(as_bytes(start)); });
  return !failure || failure->kind() != ErrorKind::not_an_image ||
         handler_of(kCameraFormat).has_stream_header(start);
}

// A pattern may match from the start of any part of the path to the end of any part.
bool matches_pattern(std::string_view pattern, const std::string& path) {
  while (pattern.starts_with("./") || pattern.starts_with("**/")) {
    pattern.remove_prefix(pattern.find('/') + 1);
  }
  const std::string glob(pattern.substr(0, pattern.find_last_not_of('/') + 1));
  const int flags =
      FNM_CASEFOLD | FNM_LEADING_DIR | (glob.find("**") == std::string::npos ? FNM_PATHNAME : 0);
  size_t start = 0;
  do {
    if (fnmatch(glob.c_str(), &path[start], flags) == 0) {
      return true;
    }
    start = path.find('/', start) + 1;
  } while (start > 0);
  return false;
}

// The first `folder_size` bytes of the path name the folder that was searched. Only a pattern with
// a slash inside it is matched against them, so that the folder's own name selects nothing by
// accident.
bool is_selected(const InputArguments& arguments, const std::string& path, size_t folder_size) {
  const auto matches = [&](const std::string& pattern) {
    const bool is_path = pattern.find('/') < pattern.find_last_not_of('/');
    return matches_pattern(pattern, is_path ? path : path.substr(folder_size));
  };
  return (arguments.include.empty() || std::ranges::any_of(arguments.include, matches)) &&
         std::ranges::none_of(arguments.exclude, matches);
}

// Editors and spreadsheets put blanks or quotes around a line. These characters are trimmed, unless
// a file with the untrimmed name exists.
std::string trimmed_unless_found(const std::string& path) {
  constexpr std::string_view kTrimmed = " \t\r\n\"";
  const size_t first = std::min(path.find_first_not_of(kTrimmed), path.size());
  const std::string trimmed = path.substr(first, path.find_last_not_of(kTrimmed) + 1 - first);
  return trimmed == path || !status_of(path) ? trimmed : path;
}

// The paths are separated by zero bytes if the list has any, and otherwise by line ends.
std::vector<std::string> read_list(const std::string& name) {
  std::string text;
  if (const auto failure = failure_of([&] {
        text = without_byte_order_mark(as_text(read_input(name, {.file_bytes = ~u64{0}})));
      })) {
    fail(ErrorKind::invalid_argument, "cannot read the list ", name, ": ", failure->cause());
  }
  if (!failure_of([&] { formats::identify(as_bytes(text)); })) {
    fail(ErrorKind::invalid_argument, "the list ", name, " is a picture, and not a list of paths");
  }
  const std::string_view separators =
      text.find('\0') != std::string::npos ? std::string_view("\0", 1) : "\r\n";
  std::vector<std::string> paths;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of(separators, start), text.size());
    const std::string path = trimmed_unless_found(text.substr(start, end - start));
    if (!path.empty() && !is_auxiliary_file(path)) {
      paths.push_back(path == kStandardStream ? "./-" : path);
    }
  }
  return paths;
}

// Links to folders are not followed, since they may form a loop.
void search(const fs::path& root, const fs::path& output_folder, const InputArguments& arguments,
            std::vector<Input>& inputs) {
  const size_t root_size = (root / "").native().size();
  std::vector<fs::path> folders = {root};
  const size_t first = inputs.size();
  while (!folders.empty()) {
    const fs::path folder = std::move(folders.back());
    folders.pop_back();
    std::vector<fs::path> files;
    std::error_code error;
    std::error_code ignored;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      if (entry->is_directory(ignored)) {
        if (!entry->is_symlink(ignored) && !fs::equivalent(entry->path(), output_folder, ignored)) {
          folders.push_back(entry->path());
        }
      } else if (!entry->is_other(ignored)) {
        files.push_back(entry->path());
      }
    }
    // The folder is closed by now, so one free descriptor is enough.
    for (const fs::path& file : files) {
      if (!is_auxiliary_file(file) && is_selected(arguments, file.native(), root_size) &&
          looks_like_image(file)) {
        inputs.push_back({file.string(), {}, {}});
      }
    }
    if (error && is_selected({{}, {}, {}, arguments.exclude}, (folder / "").native(), root_size)) {
      inputs.push_back(
          {folder.string(),
           {},
           std::make_unique<Error>(ErrorKind::io, "cannot read the folder: " + error.message())});
    }
  }
  const std::string prefix = (absolute_normal(root) / "").string();
  for (Input& input : std::span(inputs).subspan(first)) {
    input.absolute = prefix + input.path.substr(std::min(root_size, input.path.size()));
  }
}

std::vector<Input> find_all(const InputArguments& arguments, const fs::path& output_folder,
                            int (*compare)(const char*, const char*)) {
  require_inputs(arguments);
  std::vector<Input> inputs;
  const auto add = [&](std::string name, bool is_from_list) {
    const auto first = std::ssize(inputs);
    if (std::error_code ignored; name != kStandardStream && fs::is_directory(name, ignored)) {
      search(name, output_folder, arguments, inputs);
      std::sort(inputs.begin() + first, inputs.end(), [&](const Input& a, const Input& b) {
        return compare(a.path.c_str(), b.path.c_str()) < 0;
      });
    } else if (name == kStandardStream || is_selected(arguments, name, 0)) {
      std::string absolute = absolute_normal(name).string();
      inputs.push_back({std::move(name), std::move(absolute), {}});
    }
    std::for_each(inputs.begin() + first, inputs.end(),
                  [&](Input& input) { input.is_from_list = is_from_list; });
  };
  for (const std::string& name : arguments.paths) {
    add(name, false);
  }
  if (!arguments.list.empty()) {
    for (std::string& name : read_list(arguments.list)) {
      add(std::move(name), true);
    }
  }
  if (inputs.empty()) {
    const bool has_patterns = !arguments.include.empty() || !arguments.exclude.empty();
    fail(ErrorKind::invalid_argument, "there are no images among the inputs",
         has_patterns ? " that --include and --exclude leave" : "");
  }
  return inputs;
}

// With a link and "..", two different files can have the same normalised path. Both are kept.
void drop_repeats(std::vector<Input>& inputs) {
  std::unordered_map<std::string_view, const Input*> seen(inputs.size());
  for (Input& input : inputs) {
    const auto [first, is_new] = seen.emplace(input.absolute, &input);
    std::error_code ignored;
    if (!is_new && fs::weakly_canonical(first->second->path, ignored) ==
                       fs::weakly_canonical(input.path, ignored)) {
      input.path.clear();
    }
  }
  std::erase_if(inputs, [](const Input& input) { return input.path.empty(); });
}

}  // namespace

fs::path absolute_normal(const fs::path& path) { return fs::absolute(path).lexically_normal(); }

void require_inputs(const InputArguments& arguments) {
  if (arguments.empty()) {
    fail(ErrorKind::invalid_argument, "name at least one input");
  }
  if (std::ranges::count(arguments.paths, "") > 0) {
    fail(ErrorKind::invalid_argument, "an input's name is empty");
  }
  const auto named = std::ranges::count(arguments.paths, kStandardStream);
  if (named > 0 && arguments.list == kStandardStream) {
    fail(ErrorKind::invalid_argument, "standard input cannot be both the list and an input");
  }
  if (named > 1) {
    fail(ErrorKind::invalid_argument, "standard input can be only one of the inputs");
  }
}

std::vector<Input> find_inputs(const InputArguments& arguments, const fs::path& output_folder) {
  std::vector<Input> inputs = find_all(arguments, output_folder, std::strcmp);
  drop_repeats(inputs);
  return inputs;
}

std::vector<Input> find_sequence(const InputArguments& arguments, const fs::path& output_folder) {
  return find_all(arguments, output_folder, strverscmp);
}

size_t sample_inputs(std::span<const Input> inputs, size_t max_count,
                     const std::function<bool(const std::string&)>& take) {
  const size_t count = std::min(inputs.size(), max_count);
  size_t failed = 0;
  bool wants_more = true;
  for (size_t i = 0; i < count && wants_more; ++i) {
    const Input& input = inputs[i * inputs.size() / count];
    if (const auto failure = failure_of([&] { wants_more = take(input.path); })) {
      print_error(input.path + ": " + message_of(input.error ? *input.error : *failure));
      ++failed;
    }
  }
  if (failed == count) {
    fail(ErrorKind::not_an_image, "none of the files decodes");
  }
  return failed;
}

}  // namespace pixrush::cli
