#include "cli/common/values.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <regex>

#include "core/enums.hpp"
#include "core/fail.hpp"
#include "formats/registry.hpp"
#include "ops/registry.hpp"

namespace pixrush::cli {
namespace {

// A format's name stands for its first kind.
FileKind parse_kind(const std::string& name) {
  std::vector<FileKind> kinds;
  for (const codec::Codec* codec : formats::codecs()) {
    if (codec->name == name) {
      return codec->kinds.front().id;
    }
    std::ranges::transform(codec->kinds, std::back_inserter(kinds), &codec::Kind::id);
  }
  return choose_among<FileKind>("kind of file", name, kinds);
}

// Parses the text after a step's colon.
void add_detail(const std::string& detail, Job& job) {
  using enum OperationKind;
  const OperationKind operation = job.operation;
  const bool has_kernel = operation >= filter2d && operation <= gaussian_blur;
  if (operation == resize || operation == load) {
    job.result_size = parse_full_size(detail);
  } else if (operation == encode && detail == "optimize") {
    job.optimize = true;
  } else if (operation == decode || operation == encode) {
    job.kind = parse_kind(detail);
  } else if ((has_kernel || operation >= corners) &&
             std::regex_match(detail, std::regex(R"(\d{1,9})"))) {
    (has_kernel ? job.kernel_size : job.points) = std::stoi(detail);
  } else {
    fail(ErrorKind::invalid_argument, to_string(operation), " takes no '", detail, "'");
  }
}

}  // namespace

Color parse_color(const std::string& text) {
  const std::map<std::string, Color> named = {
      {"white", {255, 255, 255}}, {"black", {0, 0, 0}}, {"gray", {128, 128, 128}}};
  if (named.contains(text)) {
    return named.at(text);
  }
  std::smatch parts;
  const bool hexadecimal = std::regex_match(
      text, parts, std::regex("#?([[:xdigit:]]{2})([[:xdigit:]]{2})([[:xdigit:]]{2})"));
  bool valid = hexadecimal ||
               std::regex_match(text, parts, std::regex(R"((\d{1,3}), ?(\d{1,3}), ?(\d{1,3}))"));
  Color color{};
  for (size_t c = 0; valid && c < color.size(); ++c) {
    const int value = std::stoi(parts[c + 1], nullptr, hexadecimal ? 16 : 10);
    valid = value <= 255;
    color.at(c) = static_cast<u8>(value);
  }
  if (!valid) {
    fail(ErrorKind::invalid_argument, "the colour '", text,
         "' is none of white, black, gray, #RRGGBB and R,G,B");
  }
  return color;
}

Size parse_size(const std::string& text) {
  std::smatch parts;
  if (!std::regex_match(text, parts, std::regex(R"(([1-9]\d{0,8})?[xX]([1-9]\d{0,8})?)")) ||
      text.size() == 1) {
    fail(ErrorKind::invalid_argument, "the size '", text, "' is not as in 640x480");
  }
  const auto side = [&](size_t i) { return parts[i].matched ? std::stoi(parts[i]) : 0; };
  return {side(1), side(2)};
}

Size parse_full_size(const std::string& text) {
  const Size size = parse_size(text);
  if (size.width == 0 || size.height == 0) {
    fail(ErrorKind::invalid_argument, "the size '", text, "' lacks a side");
  }
  return size;
}

Position parse_position(const std::string& text) {
  std::smatch parts;
  if (!std::regex_match(text, parts, std::regex(R"((-?\d{1,9}), ?(-?\d{1,9}))"))) {
    fail(ErrorKind::invalid_argument, "the position '", text, "' is not as in 640,0");
  }
  return {std::stoi(parts[1]), std::stoi(parts[2])};
}

Crop parse_crop(const std::string& text) {
  std::smatch parts;
  Crop crop;
  if (std::regex_match(text, parts,
                       std::regex(R"((\d{1,9}), ?(\d{1,9}), ?(\d{1,9}), ?(\d{1,9}))"))) {
    crop = {std::stoi(parts[1]), std::stoi(parts[2]), std::stoi(parts[3]), std::stoi(parts[4])};
  }
  if (crop.right <= crop.left || crop.bottom <= crop.top) {
    fail(ErrorKind::invalid_argument, "the crop '", text,
         "' is not left, top, right and bottom, as in 10,20,650,500");
  }
  return crop;
}

double parse_seconds(const std::string& text) {
  const std::map<std::string, double> units = {{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"µs", 1e-6}};
  double amount = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), amount);
  const auto unit = units.find(end + (*end == ' ' ? 1 : 0));
  if (error != std::errc() || unit == units.end()) {
    fail(ErrorKind::invalid_argument, "the time '", text, "' is not as in 26ms, 1.5s or 300us");
  }
  return amount * unit->second;
}

std::vector<Job> parse_steps(const std::string& text) {
  std::vector<Job> jobs;
  std::istringstream steps(text + ',');
  for (std::string step; std::getline(steps >> std::ws, step, ',');) {
    const size_t colon = step.find(':');
    Job& job = jobs.emplace_back(Job{ops::operation_named(step.substr(0, colon))});
    if (colon != std::string::npos) {
      add_detail(step.substr(colon + 1), job);
    }
  }
  return jobs;
}

}  // namespace pixrush::cli
