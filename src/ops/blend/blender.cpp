#include "ops/blend/blender.hpp"

#include <algorithm>
#include <limits>
#include <memory>

#include "core/fail.hpp"
#include "core/views.hpp"
#include "ops/blend/fringe.hpp"
#include "ops/samples.hpp"

namespace pixrush::ops::blend {
namespace {

constexpr int kPieceRows = 64;
// With this limit, an int can count the samples in a row of an image or the floats in a row of a
// level.
constexpr std::int64_t kMaxSide = 1 << 28;

Position offset_of(const BlendOptions& options, size_t index) {
  return options.offsets.empty() ? Position{} : options.offsets[index];
}

void check_counts(const ImageList& images, const BlendOptions& options) {
  for (const auto& [name, count] :
       {std::pair("masks", options.masks.size()), std::pair("offsets", options.offsets.size())}) {
    if (count != 0 && count != images.size()) {
      fail(ErrorKind::invalid_argument, "there are ", count, " ", name, " for ", images.size(),
           " images; give none, or one for each");
    }
  }
  if (options.bands < 0 || options.bands > kMaxBands) {
    fail(ErrorKind::invalid_argument, "a blend has 0 to ", kMaxBands, " bands, and not ",
         options.bands);
  }
}

void check_masks(const ImageList& images, const ImageList& masks) {
  // A mask that could not be decoded must not be mistaken for an absent one, which means full
  // weight.
  for (const Error& error : masks.errors()) {
    const size_t index = error.index().value_or(0);
    if (error.kind() != ErrorKind::invalid_argument && images.ok(index)) {
      throw Error(error, index, concat("mask ", index));
    }
  }
  for (size_t i = 0; i < masks.size(); ++i) {
    if (!masks.ok(i) || !images.ok(i)) {
      continue;
    }
    const ImageView& mask = masks.at(i).view();
    const ImageView& image = images.at(i).view();
    if (mask.channels != 1 || mask.width != image.width || mask.height != image.height) {
      fail(ErrorKind::invalid_argument, "mask ", i, " is ", shape_of(mask), ", and must be ",
           image.width, " x ", image.height, " x 1 as its image is");
    }
  }
}

// Returns the pixel format that all images share, with a size of 0 x 0.
Image::Facts common_facts(const ImageList& images) {
  std::optional<Image::Facts> facts;
  const auto describe = [](DType dtype, Mode mode) {
    return concat(to_string(mode), " of ", to_string(dtype));
  };
  for (const size_t i : present_indices(images)) {
    const Image& image = images.at(i);
    if (!facts) {
      facts = {.view = {nullptr, 0, 0, image.channels(), image.dtype()},
               .mode = image.mode(),
               .bits = 0,
               .warning = {}};
    }
    if (image.dtype() != facts->view.dtype || image.channels() != facts->view.channels ||
        (image.mode() != facts->mode && image.channels() > 1)) {
      fail(ErrorKind::invalid_argument, "image ", i, " is ", describe(image.dtype(), image.mode()),
           ", and those before it are ", describe(facts->view.dtype, facts->mode));
    }
    facts->bits = std::max(facts->bits, image.bits());
  }
  if (!facts) {
    fail(ErrorKind::invalid_argument, "there is no image to blend");
  }
  return *facts;
}

// Returns the offset that maps to the top left pixel of the canvas.
Position origin_of(const ImageList& images, const BlendOptions& options) {
  Position min_offset{std::numeric_limits<int>::max(), std::numeric_limits<int>::max()};
  for (const size_t i : present_indices(images)) {
    const Position position = offset_of(options, i);
    min_offset = {std::min(min_offset.x, position.x), std::min(min_offset.y, position.y)};
  }
  return !options.canvas && (min_offset.x < 0 || min_offset.y < 0) ? min_offset : Position{};
}

Size canvas_of(const ImageList& images, const BlendOptions& options, Position origin) {
  std::int64_t width = options.canvas ? options.canvas->width : 0;
  std::int64_t height = options.canvas ? options.canvas->height : 0;
  for (size_t i = 0; i < images.size() && !options.canvas; ++i) {
    if (images.ok(i)) {
      const Position position = offset_of(options, i);
      width = std::max(width, std::int64_t{position.x} - origin.x + images.at(i).width());
      height = std::max(height, std::int64_t{position.y} - origin.y + images.at(i).height());
    }
  }
  if (width < 1 || height < 1) {
    fail(ErrorKind::invalid_argument, "a canvas of ", width, " x ", height, " has no pixels");
  }
  if (std::max(width, height) > kMaxSide) {
    fail(ErrorKind::too_large, "the canvas is ", width, " x ", height,
         ", and a side can have at most ", kMaxSide, " pixels");
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

// Returns the part within `box` of an image that lies at `position` on the canvas.
Rows crop(const ImageView& view, Position position, const Box& box) {
  const Rows rows = rows_of(view);
  return {rows.row(box.top - position.y) + (box.left - position.x) * view.pixel_bytes(),
          rows.pitch_bytes, box.width(), box.height()};
}

MaskedPolicy masked_policy_for(Coverage coverage) {
  if (coverage == Coverage::automatic) {
    return MaskedPolicy::unless_fringe;
  }
  return coverage == Coverage::mask ? MaskedPolicy::none : MaskedPolicy::all;
}

// `boxes` are those of the pass's coarse level.
Strips strips_of(const std::vector<Box>& boxes, gpu::LaunchPlan& launches) {
  // Long strips read fewer rows twice, but small levels need short ones to fill the GPU.
  constexpr size_t kMaxRows = 20;
  constexpr size_t kWarpsPerMultiprocessor = 16;
  std::vector<u32> layers;
  size_t pixels = 0;
  for (const Box& coarse : boxes) {
    const Box box = coarser_box(coarse);
    layers.push_back(layers.size());
    pixels += (box.width() + size_t{kHaloLanes}) * box.height();
  }
  Strips strips{};
  strips.max_rows = static_cast<int>(std::clamp<size_t>(
      divide_up(pixels, kWarpStrips * kWarpsPerMultiprocessor * launches.multiprocessors()), 1,
      kMaxRows));
  strips.layers = launches.batch_params(layers, [&](u32 layer) {
    const Box box = coarser_box(boxes[layer]);
    return divide_up((box.width() + size_t{kHaloLanes}) * strips.bands_in(box),
                     kThreads / 32 * kWarpStrips);
  });
  return strips;
}

}  // namespace

Blender::Blender(const ImageList& images, const BlendOptions& options)
    : images_(&images), options_(&options), result_(common_facts(images)) {
  check_counts(images, options);
  check_masks(images, options.masks);
  origin_ = origin_of(images, options);
  const Size canvas = canvas_of(images, options, origin_);
  result_.view = {nullptr, canvas.width, canvas.height, result_.view.channels, result_.view.dtype};
}

size_t Blender::item_count(const Operands& /*operands*/) const {
  return divide_up(result_.view.height, kPieceRows);
}

std::vector<Layer> Blender::layers_of(const Operands& operands) const {
  const auto clip = [](std::int64_t coordinate, int size) {
    return static_cast<int>(std::clamp<std::int64_t>(coordinate, 0, size));
  };
  const int width = result_.view.width;
  const int height = result_.view.height;
  const ImageList& masks = options_->masks;
  std::vector<Layer> layers;
  for (const size_t i : present_indices(*images_)) {
    const ImageView& image = operands.in[i];
    const Position offset = offset_of(*options_, i);
    const Position position{offset.x - origin_.x, offset.y - origin_.y};
    const Box box{clip(position.x, width), clip(position.y, height),
                  clip(std::int64_t{position.x} + image.width, width),
                  clip(std::int64_t{position.y} + image.height, height)};
    if (box.is_empty()) {
      continue;
    }
    Layer& layer = layers.emplace_back(Layer{box, crop(image, position, box), {}, DType::uint8, 1});
    if (masks.size() > 0 && masks.ok(i)) {
      layer.mask = crop(operands.in[images_->size() + i], position, box);
      layer.mask_dtype = masks.at(i).dtype();
      layer.mask_scale = 1 / static_cast<float>(full_sample(layer.mask_dtype, masks.at(i).bits()));
    }
  }
  return layers;
}

Plan Blender::plan_of(const Operands& operands, ItemRange range) const {
  const ImageView& out = operands.out[0];
  Pass settings{};
  settings.out = rows_of(out);
  settings.dtype = out.dtype;
  settings.channels = out.channels;
  settings.max_value = static_cast<float>(full_sample(out.dtype, result_.bits));
  settings.masked_policy = masked_policy_for(options_->coverage);
  return {settings, layers_of(operands), options_->bands,
          static_cast<int>(range.first) * kPieceRows,
          std::min(static_cast<int>(range.end) * kPieceRows, out.height)};
}

void Blender::run_on_cpu(const Operands& operands, const Host& host) const {
  blend_on_cpu(plan_of(operands, {0, item_count(operands)}), host);
}

void Blender::plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const {
  add_launches(plan_of(operands, range), launches);
}

void Blender::add_launches(Plan blend_plan, gpu::LaunchPlan& launches, float* external_memory) {
  const auto plan = std::make_shared<const Plan>(std::move(blend_plan));
  const auto memory = launches.reserve<float>(external_memory != nullptr ? 0 : plan->floats());
  const auto pass_of = [plan, tables = launches.table(plan->tables()), memory, external_memory](
                           int level, gpu::Workspace workspace) {
    return plan->pass(level, workspace[tables],
                      external_memory != nullptr ? external_memory : workspace[memory]);
  };
  const auto blocks_of = [&](u32 layer) { return square_blocks(plan->boxes(0)[layer]); };
  const gpu::BatchParams<u32> marked = launches.batch_params(plan->marked_layers(), blocks_of);
  for (int level = 0; level < plan->bands(); level += 2) {
    launches.then([pass_of, level, marked, strips = strips_of(plan->boxes(level + 1), launches)](
                      gpu::Workspace workspace, Stream stream) {
      const Pass pass = pass_of(level, workspace);
      if (level == 0) {
        find_fringes(pass, marked, workspace, stream);
      }
      reduce_layers(pass, strips, workspace, stream);
    });
  }
  for (int level = plan->bands() / 2 * 2; level >= 0; level -= 2) {
    launches.then([pass_of, level, multiprocessors = launches.multiprocessors()](
                      gpu::Workspace workspace, Stream stream) {
      merge_layers(pass_of(level, workspace), multiprocessors, stream);
    });
  }
}

}  // namespace pixrush::ops::blend
