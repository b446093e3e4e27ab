#include "cli/info/info.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/common/console.hpp"
#include "cli/io/file_names.hpp"
#include "cli/io/frame_reader.hpp"
#include "core/fail.hpp"
#include "formats/registry.hpp"
#include "pixrush/context.hpp"

namespace pixrush::cli {
namespace {

using Json = nlohmann::ordered_json;

// Returns a name such as "4:2:0" if there is one, and otherwise each component's sampling factors.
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

// Returns the format's title, after the name of the kind if that says more.
std::string title_of(FileKind kind) {
  const codec::Codec& codec = formats::codec_of(kind);
  return codec.kinds.size() > 1 && to_string(kind) != codec.name
             ? concat(to_string(kind), " ", codec.title)
             : std::string(codec.title);
}

std::string to_text(const ImageInfo& info) {
  std::string text = fmt::format("{} x {} pixels, {}, {}, {} bits", info.width, info.height,
                                 title_of(info.kind), to_string(info.mode), info.bits);
  if (info.dtype > DType::uint16) {
    text += concat(" in ", to_string(info.dtype));
  }
  if (info.mode == Mode::bands) {
    text += fmt::format(", {} channels", info.channels);
  }
  if (info.frames > 1) {
    text += fmt::format(", {} frames", info.frames);
  }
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

// The levels get lines of their own, unless there is just one without tiles.
void print_levels(const std::vector<PyramidLevel>& levels) {
  for (size_t i = 0; i < levels.size(); ++i) {
    const auto [width, height, tile_width, tile_height] = levels[i];
    if (levels.size() > 1 || tile_width > 0) {
      print(fmt::format("  level {}: {} x {} pixels", i, width, height) +
            (tile_width > 0 ? fmt::format(", in tiles of {} x {}", tile_width, tile_height) : ""));
    }
  }
}

Json json_of_levels(const std::vector<PyramidLevel>& levels) {
  Json list = Json::array();
  for (const PyramidLevel& level : levels) {
    list.push_back({{"width", level.width},
                    {"height", level.height},
                    {"tile_width", level.tile_width},
                    {"tile_height", level.tile_height}});
  }
  return list;
}

// A stream is described by its first frame. `frames` is 0 for a picture.
void show(const std::string& name, const ImageInfo& info, size_t frames, bool json) {
  if (!json) {
    print(name + ": " + to_text(info) +
          (frames > 0 ? fmt::format(", Motion JPEG of {} frames", frames) : ""));
    print_levels(info.levels);
    return;
  }
  const Json line({{"input", name},
                   {"status", "ok"},
                   {"message", ""},
                   {"format", formats::codec_of(info.kind).name},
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
                   {"xmp_bytes", info.xmp.size()},
                   {"dtype", to_string(info.dtype)},
                   {"frames", std::max<size_t>(frames, info.frames)},
                   {"levels", json_of_levels(info.levels)}});
  print_json(line);
}

void show(const std::string& name, const Error& error, bool json) {
  if (json) {
    print_json({{"input", name}, {"status", "error"}, {"message", message_of(error)}});
  } else {
    print_error(name + ": " + message_of(error));
  }
}

// What is known of an input before its header is parsed.
struct Probe {
  std::vector<u8> first_picture;  // Empty if the library reads the file itself.
  size_t frames = 0;
  std::optional<Error> error;
};

// Searching for frames takes longer than parsing a header, so files with a picture's extension are
// not searched.
Probe probe(const Input& input) {
  Probe probed{{}, 0, input.error ? std::optional(*input.error) : std::nullopt};
  const bool may_have_frames = has_stream_extension(input.path) || !has_image_extension(input.path);
  if (!probed.error && may_have_frames && !is_read_in_parts(input.path)) {
    size_t pictures = 0;
    probed.error = failure_of([&] {
      for_each_picture(input.path, [&](std::vector<u8> picture) {
        if (pictures++ == 0) {
          probed.first_picture = std::move(picture);
        }
        return true;
      });
    });
    probed.frames = pictures > 1 ? pictures : 0;
    if (pictures == 1 && !has_stream_extension(input.path) && !is_read_once(input.path)) {
      probed.first_picture = std::vector<u8>();  // Many large files would fill the memory.
    }
  }
  return probed;
}

}  // namespace

int info(const InfoArguments& arguments) {
  constexpr size_t kBatchFiles = 256;
  const std::vector<Input> inputs = find_inputs(arguments.inputs);
  Context context({.device = Device::cpu()});
  Progress progress;
  int status = kExitSuccess;
  for (size_t first = 0; first < inputs.size(); first += kBatchFiles) {
    const auto window =
        std::span(inputs).subspan(first, std::min(kBatchFiles, inputs.size() - first));
    std::vector<Probe> probed;
    std::vector<Source> sources;
    for (const Input& input : window) {
      const std::vector<u8>& picture = probed.emplace_back(probe(input)).first_picture;
      sources.push_back(picture.empty() && input.path != kStandardStream
                            ? Source::file(input.path)
                            : Source::memory(picture, input.path));
    }
    progress.show(first, inputs.size());
    const Results<ImageInfo> infos = context.info(sources);
    progress.hide();
    for (size_t i = 0; i < window.size(); ++i) {
      if (const std::optional<Error>& error = probed[i].error; infos.ok(i) && !error) {
        show(sources[i].name(), infos[i], probed[i].frames, arguments.json);
      } else {
        show(sources[i].name(), error ? *error : infos.error(i), arguments.json);
        status = kExitFailure;
      }
    }
  }
  return status;
}

}  // namespace pixrush::cli
