#include "cli/inputs.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <fstream>
#include <iostream>
#include <unordered_map>

#include "cli/console.hpp"
#include "core/fail.hpp"
#include "core/format.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

// Those that pixrush cannot decode are here too, so that they are reported and not passed over.
constexpr std::array kImageExtensions = {".jpg",  ".jpeg", ".jpe",  ".jfif", ".png", ".webp",
                                         ".heic", ".heif", ".avif", ".jp2",  ".j2k", ".jls",
                                         ".jxl",  ".tif",  ".tiff", ".dcm",  ".gif", ".bmp"};

bool looks_like_image(const fs::path& path) {
  if (is_stream(path) || std::ranges::count(kImageExtensions, lower_case_extension(path)) > 0) {
    return true;
  }
  std::array<char, kSignatureBytes> start{};
  std::ifstream file(path, std::ios::binary);
  file.read(start.data(), start.size());
  const auto failure =
      failure_of([&] { format_of(as_bytes({start.data(), static_cast<size_t>(file.gcount())})); });
  return !failure || failure->kind() != ErrorKind::not_an_image;
}

std::vector<std::string> read_list(const std::string& name) {
  std::ifstream file;
  if (name != "-") {
    file.open(name);
  }
  std::istream& lines = name == "-" ? std::cin : file;
  std::vector<std::string> paths;
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\r')) {
      line.pop_back();
    }
    if (line.find('\0') != std::string::npos) {
      fail(ErrorKind::invalid_argument, "the list ", name,
           " is not text with one path on each line");
    }
    if (!line.empty()) {
      paths.push_back(line);
    }
  }
  if (!lines.eof()) {
    fail(ErrorKind::invalid_argument, "cannot read the list ", name);
  }
  return paths;
}

std::vector<std::string> all_named(const InputArguments& arguments) {
  require_inputs(arguments);
  std::vector<std::string> named = arguments.paths;
  if (!arguments.list.empty()) {
    std::ranges::move(read_list(arguments.list), std::back_inserter(named));
  }
  if (std::ranges::count(named, "") > 0) {
    fail(ErrorKind::invalid_argument, "an input's name is empty");
  }
  return named;
}

void require_images(const std::vector<Input>& inputs) {
  if (inputs.empty()) {
    fail(ErrorKind::invalid_argument, "there are no images among the inputs");
  }
}

// Links to folders are not followed, since they may form a loop.
void search(const fs::path& root, const fs::path& output_folder, std::vector<Input>& inputs) {
  std::vector<fs::path> folders = {root};
  const auto first = static_cast<std::ptrdiff_t>(inputs.size());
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
      if (looks_like_image(file)) {
        inputs.push_back({file.string(), {}, {}});
      }
    }
    if (error) {
      inputs.push_back(
          {folder.string(),
           {},
           std::make_unique<Error>(ErrorKind::io, "cannot read the folder: " + error.message())});
    }
  }
  std::ranges::sort(inputs.begin() + first, inputs.end(), {}, &Input::path);
}

fs::path normal(const fs::path& path) { return fs::absolute(path).lexically_normal(); }

fs::path common_start(const fs::path& a, const fs::path& b) {
  fs::path common;
  const auto end = std::ranges::mismatch(a, b).in1;
  std::for_each(a.begin(), end, [&](const fs::path& part) { common /= part; });
  return common;
}

// Through a link and "..", another file may seem to be in the same place. That one stays.
void drop_repeats(std::vector<Input>& inputs) {
  std::unordered_map<std::string_view, const Input*> seen(inputs.size());
  for (Input& input : inputs) {
    const auto [first, is_new] = seen.emplace(input.in_tree, &input);
    std::error_code absent;
    if (!is_new && fs::weakly_canonical(first->second->path, absent) ==
                       fs::weakly_canonical(input.path, absent)) {
      input.path.clear();
    }
  }
  std::erase_if(inputs, [](const Input& input) { return input.path.empty(); });
}

}  // namespace

std::string lower_case_extension(const fs::path& path) {
  std::string extension = path.extension().string();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return extension;
}

bool is_stream(const fs::path& path) {
  const std::string extension = lower_case_extension(path);
  return extension == ".mjpeg" || extension == ".mjpg";
}

void require_inputs(const InputArguments& arguments) {
  if (arguments.empty()) {
    fail(ErrorKind::invalid_argument, "name at least one input");
  }
}

std::vector<Input> find_inputs(const InputArguments& arguments, const fs::path& output_folder) {
  std::vector<std::string> named = all_named(arguments);
  std::vector<bool> is_folder;
  fs::path tree;
  for (const std::string& name : named) {
    std::error_code ignored;
    is_folder.push_back(fs::is_directory(name, ignored));
    const fs::path folder = is_folder.back() ? normal(name) : normal(name).parent_path();
    tree = tree.empty() ? folder : common_start(tree, folder);
  }

  std::vector<Input> inputs;
  for (size_t i = 0; i < named.size(); ++i) {
    const fs::path in_tree = normal(named[i]).lexically_relative(tree);
    if (!is_folder[i]) {
      inputs.push_back({std::move(named[i]), in_tree.string(), {}});
      continue;
    }
    const size_t first = inputs.size();
    search(named[i], output_folder, inputs);
    const std::string prefix = in_tree == "." ? "" : (in_tree / "").string();
    const size_t root_size = (fs::path(named[i]) / "").native().size();
    for (Input& input : std::span(inputs).subspan(first)) {
      input.in_tree = prefix + input.path.substr(std::min(root_size, input.path.size()));
    }
  }
  drop_repeats(inputs);
  require_images(inputs);
  return inputs;
}

std::vector<Input> find_sequence(const InputArguments& arguments, const fs::path& output_folder) {
  std::vector<Input> inputs;
  for (std::string& name : all_named(arguments)) {
    if (std::error_code ignored; name == "-" || !fs::is_directory(name, ignored)) {
      inputs.push_back({std::move(name), {}, {}});
      continue;
    }
    const auto first = std::ssize(inputs);
    search(name, output_folder, inputs);
    std::sort(inputs.begin() + first, inputs.end(), [](const Input& a, const Input& b) {
      return strverscmp(a.path.c_str(), b.path.c_str()) < 0;
    });
  }
  require_images(inputs);
  return inputs;
}

size_t sample_inputs(std::span<const Input> inputs, size_t most,
                     const std::function<bool(const std::string&)>& take) {
  const size_t count = std::min(inputs.size(), most);
  size_t failed = 0;
  bool wants_more = true;
  for (size_t i = 0; i < count && wants_more; ++i) {
    const Input& input = inputs[i * inputs.size() / count];
    if (const auto failure = failure_of([&] { wants_more = take(input.path); })) {
      complain(input.path + ": " + message_of(input.error ? *input.error : *failure));
      ++failed;
    }
  }
  if (failed == count) {
    fail(ErrorKind::not_an_image, "none of the files decodes");
  }
  return failed;
}

}  // namespace pixrush::cli
