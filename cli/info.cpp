#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/file_names.hpp"
#include "cli/input_file.hpp"

namespace pixrush::cli {
namespace {

using Json = nlohmann::ordered_json;

// "4:2:0" where there is such a name, and otherwise each component's factors.
std::string sampling_of(const ImageInfo& info) {
  std::string factors;
  for (const Sampling& component : info.sampling) {
    factors += fmt::format("{}{}x{}", factors.empty() ? "" : ",", component.across, component.down);
  }
  const std::map<std::string, std::string> names = {
      {"1x1,1x1,1x1", "4:4:4"}, {"2x1,1x1,1x1", "4:2:2"}, {"2x2,1x1,1x1", "4:2:0"},
      {"1x2,1x1,1x1", "4:4:0"}, {"4x1,1x1,1x1", "4:1:1"}, {"4x2,1x1,1x1", "4:1:0"}};
  return names.contains(factors) ? names.at(factors) : factors;
}

std::string to_text(const ImageInfo& info) {
  std::string text =
      fmt::format("{} x {} pixels, {}, {}, {} bits", info.width, info.height,
                  info.kind == FileKind::png ? "PNG" : fmt::format("{} JPEG", to_string(info.kind)),
                  to_string(info.mode), info.bits);
  if (info.sampling.size() > 1) {
    text += ", subsampling " + sampling_of(info);
  }
  if (info.orientation != 1) {
    text += fmt::format(", orientation {}", info.orientation);
  }
  for (const auto& [name, bytes] :
       {std::pair{"EXIF", info.exif.size()}, {"ICC", info.icc.size()}, {"XMP", info.xmp.size()}}) {
    text += bytes > 0 ? fmt::format(", {} {} bytes", name, bytes) : "";
  }
  return text;
}

void show(const std::string& name, const ImageInfo& info, bool json) {
  if (!json) {
    print(name + ": " + to_text(info));
    return;
  }
  print_json({{"input", name},
              {"status", "ok"},
              {"message", ""},
              {"format", info.kind == FileKind::png ? "png" : "jpeg"},
              {"kind", to_string(info.kind)},
              {"width", info.width},
              {"height", info.height},
              {"mode", to_string(info.mode)},
              {"channels", info.channels},
              {"bits", info.bits},
              {"subsampling", info.sampling.empty() ? Json() : Json(sampling_of(info))},
              {"orientation", info.orientation},
              {"exif_bytes", info.exif.size()},
              {"icc_bytes", info.icc.size()},
              {"xmp_bytes", info.xmp.size()}});
}

void show(const std::string& name, const Error& error, bool json) {
  if (json) {
    print_json({{"input", name}, {"status", "error"}, {"message", message_of(error)}});
  } else {
    complain(name + ": " + message_of(error));
  }
}

}  // namespace

int info(const InfoArguments& arguments) {
  constexpr size_t kFilesAtOnce = 256;
  const std::vector<Input> inputs = find_inputs(arguments.inputs);
  Context context({.device = Device::cpu()});
  const bool reads_standard_input = std::ranges::count(inputs, kStandardStream, &Input::path) > 0;
  const std::vector<u8> piped =
      reads_standard_input ? read_input(std::string(kStandardStream)) : std::vector<u8>();
  Progress progress;
  int status = kAllWentWell;
  for (size_t first = 0; first < inputs.size(); first += kFilesAtOnce) {
    const auto window =
        std::span(inputs).subspan(first, std::min(kFilesAtOnce, inputs.size() - first));
    std::vector<Source> sources;
    for (const Input& input : window) {
      sources.push_back(input.path == kStandardStream ? Source::memory(piped, input.path)
                                                      : Source::file(input.path));
    }
    progress.show(first, inputs.size());
    const Results<ImageInfo> infos = context.info(sources);
    progress.hide();
    for (size_t i = 0; i < window.size(); ++i) {
      if (infos.ok(i)) {
        show(sources[i].name(), infos[i], arguments.json);
      } else {
        show(sources[i].name(), window[i].error ? *window[i].error : infos.error(i),
             arguments.json);
        status = kSomeFailed;
      }
    }
  }
  return status;
}

}  // namespace pixrush::cli
