#include "cli/blend/blend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/common/channels.hpp"
#include "cli/common/console.hpp"
#include "cli/common/input_file.hpp"
#include "cli/common/signals.hpp"
#include "cli/io/device_choice.hpp"
#include "cli/metadata/colors.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

// Reads the pictures and their masks, collects their errors, and blends them.
class Blender {
 public:
  Blender(const BlendArguments& arguments, const OutputSettings& settings, Context& context)
      : arguments_(&arguments), settings_(&settings), context_(&context) {}

  // Returns whether all files could be read.
  bool read(const std::vector<std::string>& paths);
  [[nodiscard]] Image blend() const;

  std::string warning;
  std::vector<std::string> errors;
  FileMetadata metadata;  // Only the description of colour, which all the pictures share.

 private:
  std::vector<Source> read_files(const std::vector<std::string>& paths);
  [[nodiscard]] DecodeOptions options_for(const Results<ImageInfo>& infos);
  void inspect_files(std::span<const Source> sources, const Results<ImageInfo>& infos);
  Batch decode(std::span<const Source> sources, DecodeOptions options);
  Batch decode_masks();
  void split_alpha(const Batch& batch);
  void take_masks(const Batch& masks);

  const BlendArguments* arguments_;
  const OutputSettings* settings_;
  Context* context_;
  std::vector<std::vector<u8>> files_;
  std::vector<Batch> memory_;
  ImageList images_;
  ImageList masks_;
  int color_channels_ = 1;
  bool converts_cmyk_ = true;  // Whether all pictures are CMYK, whose profiles are then applied.
};

// Reads each file only once, since it may be a pipe.
std::vector<Source> Blender::read_files(const std::vector<std::string>& paths) {
  std::vector<Source> sources;
  for (const std::string& path : paths) {
    if (const auto failure = failure_of([&] {
          sources.push_back(Source::memory(files_.emplace_back(read_input(path)), path));
        })) {
      errors.push_back(path + ": " + message_of(*failure));
    }
  }
  return sources;
}

// Chooses one mode and depth that suit all the pictures.
DecodeOptions Blender::options_for(const Results<ImageInfo>& infos) {
  bool any_alpha = false;
  std::set<int> depths;
  for (size_t i = 0; i < infos.size(); ++i) {
    if (infos.ok(i)) {
      any_alpha = any_alpha || has_alpha(infos[i].mode);
      color_channels_ = color_channels_of(infos[i].mode) > 1 ? 3 : color_channels_;
      depths.insert(std::clamp(infos[i].bits, 8, 16));
      converts_cmyk_ = converts_cmyk_ && infos[i].mode == Mode::cmyk;
    }
  }
  const bool is_deep = !depths.empty() && *depths.rbegin() > 8;
  const bool stays_deep = is_deep && depths.size() == 1 && settings_->keeps_depth();
  if (is_deep && !stays_deep && settings_->dtype == DType::uint16) {
    fail(ErrorKind::invalid_argument,
         "the pictures differ in depth, so only their top 8 bits can be blended; give --dtype "
         "uint8");
  }
  if (is_deep && !stays_deep && settings_->dtype != DType::uint8) {
    warning = !settings_->holds_depth()
                  ? concat(settings_->title(), " keeps the top 8 bits", settings_->depth_advice())
                  : "the depths differ, so the top 8 bits of each are blended";
  }
  const Mode plain = color_channels_ == 1 ? Mode::gray : Mode::rgb;
  return {.mode = any_alpha && arguments_->masks.empty() ? Mode::rgba : plain,
          .dtype = settings_->decode_dtype(stays_deep ? DType::uint16 : DType::uint8),
          .to_srgb = converts_cmyk_};
}

// The pictures are the first entries of files_. A bad picture is reported when it is decoded.
void Blender::inspect_files(std::span<const Source> sources, const Results<ImageInfo>& infos) {
  const Source* first = nullptr;
  for (size_t i = 0; i < infos.size(); ++i) {
    if (!infos.ok(i)) {
      continue;
    }
    ImageInfo info = infos[i];
    Warnings warnings;
    FileMetadata current =
        read_metadata(*open_container(files_[i]), info, settings_->limits, false, warnings);
    const bool is_converted = converts_cmyk_ && is_converted_to_srgb(infos[i].icc, 4);
    revise_metadata(current, Keep::icc, {.converts_to_srgb = is_converted}, warnings);
    if (info.frames > 1) {
      warnings.add(concat("only the first of ", info.frames, " frames is blended"));
    }
    if (info.dtype > DType::uint16 || info.mode == Mode::bands) {
      warnings.add("the picture that the samples show is blended, and not the samples");
    }
    if (!warnings.text.empty()) {
      warning = join_messages(warning, sources[i].name() + ": " + warnings.text);
    }
    if (first != nullptr && !have_same_colors(metadata.colors, current.colors)) {
      errors.push_back(concat(sources[i].name(),
                              ": invalid_argument: its colour profile differs from that of ",
                              first->name(), ", and blending applies no profile"));
    } else if (first == nullptr ||
               (metadata.colors.icc.empty() && profile_fits(current.colors.icc, color_channels_))) {
      metadata = std::move(current);
    }
    first = first == nullptr ? &sources[i] : first;
  }
}

Batch Blender::decode(std::span<const Source> sources, DecodeOptions options) {
  options.engine = settings_->engine;
  const Batch& batch = memory_.emplace_back(context_->decode(sources, options));
  for (size_t i = 0; i < batch.size(); ++i) {
    if (!batch.ok(i)) {
      errors.push_back(sources[i].name() + ": " + message_of(batch.error(i)));
    } else if (!batch[i].warning().empty()) {
      warning = join_messages(warning, sources[i].name() + ": " + batch[i].warning());
    }
  }
  return batch;
}

// Masks keep their full depth, even if the pictures do not.
Batch Blender::decode_masks() {
  const std::vector<Source> sources = read_files(arguments_->masks);
  const Results<ImageInfo> infos = context_->info(sources);
  bool any_deep = false;
  for (size_t i = 0; i < infos.size(); ++i) {
    any_deep = any_deep || (infos.ok(i) && infos[i].bits > 8);
  }
  return decode(sources, {.mode = Mode::gray, .dtype = any_deep ? DType::uint16 : DType::uint8});
}

bool Blender::read(const std::vector<std::string>& paths) {
  const std::vector<Source> sources = read_files(paths);
  const Results<ImageInfo> infos = context_->info(sources);
  const DecodeOptions options = options_for(infos);
  inspect_files(sources, infos);
  const Batch batch = decode(sources, options);
  const Batch masks = decode_masks();
  if (!errors.empty()) {
    return false;
  }
  if (options.mode == Mode::rgba) {
    split_alpha(batch);
  } else {
    images_ = batch;
    take_masks(masks);
  }
  return errors.empty();
}

void Blender::split_alpha(const Batch& batch) {
  for (size_t i = 0; i < batch.size(); ++i) {
    ImageView view = batch[i].view();
    view.channels = color_channels_;
    images_.add(view, std::nullopt, batch[i].bits());
    view.channels = 1;
    view.data = static_cast<u8*>(view.data) + 3 * view.channel_stride_bytes;
    masks_.add(view, std::nullopt, batch[i].bits());
  }
}

void Blender::take_masks(const Batch& masks) {
  masks_ = masks;
  if (masks.size() == 1 && images_.size() == 2) {
    const auto full = static_cast<float>((1 << masks[0].bits()) - 1);
    masks_.add(context_->filter2d(masks, {{1, 1, {-1}}}, {.offset = full},
                                  {.engine = engine_after_decode(settings_->engine)})[0]);
  }
  for (size_t i = 0; i < masks_.size(); ++i) {
    const Image& mask = masks_.at(i);
    const Image& image = images_.at(i);
    if (mask.width() != image.width() || mask.height() != image.height()) {
      errors.push_back(concat(arguments_->masks.at(i % masks.size()), ": the mask has ",
                              mask.width(), " x ", mask.height(), " pixels, and picture ", i + 1,
                              " has ", image.width(), " x ", image.height()));
    }
  }
}

Image Blender::blend() const {
  BlendOptions options = arguments_->options;
  options.masks = masks_;
  return context_->blend(images_, options, {.engine = engine_after_decode(settings_->engine)});
}

void check_counts(const BlendArguments& arguments, size_t pictures) {
  const size_t masks = arguments.masks.size();
  if (masks > 0 && masks != pictures && (masks != 1 || pictures != 2)) {
    fail(ErrorKind::invalid_argument, "there are ", masks, " masks for ", pictures,
         " pictures; give --mask for each, or once for two");
  }
  if (const size_t positions = arguments.options.offsets.size();
      positions > 0 && positions != pictures) {
    fail(ErrorKind::invalid_argument, "there are ", positions, " positions for ", pictures,
         " pictures; give --at for each");
  }
}

int report_blend(const BlendArguments& arguments, const std::vector<std::string>& inputs,
                 const Blender& blender, const std::optional<Image>& result) {
  if (arguments.json) {
    nlohmann::ordered_json line = {{"input", inputs},
                                   {"output", nullptr},
                                   {"engine", nullptr},
                                   {"status", "error"},
                                   {"message", fmt::to_string(fmt::join(blender.errors, "; "))}};
    if (result) {
      line.update({{"output", arguments.output.path},
                   {"engine", to_string(result->engine())},
                   {"status", blender.warning.empty() ? "ok" : "warning"},
                   {"message", blender.warning}});
    }
    print_json(line);
  } else if (result) {
    if (!blender.warning.empty()) {
      print_error("warning: " + blender.warning);
    }
    if (arguments.output.path != kStandardStream) {
      print(fmt::format("{} {} blended on {} x {} pixels by the {} engine", inputs.size(),
                        inputs.size() == 1 ? "picture" : "pictures", result->width(),
                        result->height(), to_string(result->engine())));
    }
  } else {
    std::ranges::for_each(blender.errors, print_error);
  }
  return result ? kExitSuccess : kExitFailure;
}

}  // namespace

int blend(const BlendArguments& arguments) {
  const OutputArguments& output = arguments.output;
  check_json_output(arguments.json, output.path);
  OutputSettings settings = resolve_settings(output, true);
  Destination destination{output.path};
  std::vector<std::string> inputs;
  for (const Input& input : find_sequence(arguments.inputs)) {
    protect_input(inputs.emplace_back(input.path), output.path);
    destination.read_access.restrict_to(input.path);
  }
  check_counts(arguments, inputs.size());
  for (const std::string& mask : arguments.masks) {
    protect_input(mask, output.path);
    destination.read_access.restrict_to(mask);
  }
  avoid_cuda_start_up(settings, sample_sources(inputs.size(), [&](size_t i) { return inputs[i]; }),
                      inputs.size(), OperationKind::blend);
  Context context({.device = settings.device(), .limits = settings.limits});
  print_gpu_problem(context.gpu_problem());
  OutputWriter writer(output.force);
  Blender blender(arguments, settings, context);
  std::optional<Image> result;
  const std::optional<Error> failure = failure_of([&] {
    writer.check(output.path);
    if (blender.read(inputs)) {
      const Image image = blender.blend();
      defer_signals([&] {
        blender.warning = join_messages(
            blender.warning,
            write_picture(image, destination, settings, context, writer, blender.metadata));
      });
      result = image;
    }
  });
  if (failure) {
    blender.errors.push_back(message_of(*failure));
  }
  return report_blend(arguments, inputs, blender, result);
}

}  // namespace pixrush::cli
