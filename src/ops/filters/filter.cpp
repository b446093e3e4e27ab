#include "ops/filters/filter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "core/fail.hpp"
#include "ops/filters/cpu.hpp"
#include "ops/filters/launch.hpp"

namespace pixrush::ops::filters {
namespace {

// So that twice a side, with a kernel's, is an int.
constexpr size_t kLongestImageSide = 1'000'000'000;

// The jobs of one launch.
struct Group {
  std::vector<Job> jobs;
  std::vector<u32> table;
  size_t shared_bytes = 0;

  // Returns its place in the table. The weights follow.
  u32 add(const Setting& setting, size_t needed_shared_bytes) {
    shared_bytes = std::max(shared_bytes, needed_shared_bytes);
    const size_t first = table.size();
    if (first > u32{1} << 31) {
      fail(ErrorKind::too_large, "the kernels have too many weights; give fewer images");
    }
    table.resize(first + kSettingWords);
    std::memcpy(&table[first], &setting, sizeof setting);
    return first;
  }
};

// A launch for each method, and then one for the second passes of the first two.
constexpr size_t kMethods = static_cast<size_t>(Method::separable_halves) + 1;
using Groups = std::array<Group, kMethods + 2>;

// Where a recipe is in the groups' tables.
struct Route {
  size_t group;
  u32 first_word;
  std::optional<u32> second_pass{};
};

u32 add_plain(Group& group, const Setting& setting, std::span<const float> weights, bool is_wide) {
  const u32 first = group.add(setting, tile_shared_bytes(setting));
  for (const float weight : weights) {
    group.table.push_back(is_wide ? static_cast<u32>(weight) : bits_as<u32>(weight));
  }
  return first;
}

Route route_to_tiles(const Recipe& recipe, Groups& groups) {
  const bool is_wide = recipe.arithmetic == Arithmetic::wide_integers;
  const auto group = static_cast<size_t>(is_wide ? Method::wide_integers : Method::floats);
  if (!recipe.setting.is_separable || fits_one_tile(recipe.setting)) {
    return {group, add_plain(groups.at(group), recipe.setting, recipe.weights, is_wide)};
  }
  Setting across = recipe.setting;
  Setting down = recipe.setting;
  across.is_separable = down.is_separable = across.truncates = false;
  across.height = down.width = 1;
  across.to = down.from = is_wide ? DType::int32 : DType::float32;
  down.sample_bytes = sizeof(u32);
  across.scale = 1;
  across.offset = 0;
  float outside = 0;  // What the first pass would make of a row of the constant.
  for (const float weight : recipe.across()) {
    outside = multiply_add(weight, across.border_value, outside);
  }
  down.border_value = is_wide ? across.border_value * 0x1p16F : outside;
  return {group, add_plain(groups.at(group), across, recipe.across(), is_wide),
          add_plain(groups.at(kMethods + group), down, recipe.down(), is_wide)};
}

// Into the zeroed bands of one row of weights, which are `step_words` apart from step to step.
void spread_row(u32* words, size_t step_words, std::span<const float> weights, float factor,
                const Setting& setting) {
  const Bands bands{setting.sample_bytes};
  const int step_samples = kStepBytes / bands.sample_bytes;
  for (int step = 0; step < bands.steps(setting); ++step) {
    auto* band = reinterpret_cast<u8*>(words + step * step_words);
    for (int tap = 0; tap < setting.width; ++tap) {
      const int place = kBandResults + tap * setting.channels - step * step_samples;
      if (place < 0 || place >= kBandResults + step_samples) {
        continue;
      }
      if (bands.sample_bytes == 1) {
        const auto weight = static_cast<int>(weights[tap]);
        band[place] = static_cast<u8>(weight);
        band[place + bands.words_each() * sizeof(u32)] = static_cast<u8>((weight + 128) >> 8);
      } else {
        const Half weight = to_half(weights[tap] * factor);
        std::memcpy(band + place * sizeof weight, &weight, sizeof weight);
      }
    }
  }
}

// The power of two that brings the largest weight to about 1000, where small ones keep their digits
// as halves. It is 0 if sums might then leave the range of floats.
float factor_for_halves(std::span<const float> weights) {
  float largest = 0;
  for (const float weight : weights) {
    largest = std::max(largest, std::abs(weight));
  }
  return largest > 0x1p-40F && largest < 0x1p40F ? std::ldexp(1024.0F, -std::ilogb(largest)) : 0;
}

std::optional<Route> route_to_bands(const Recipe& recipe, Groups& groups) {
  const bool is_bytes = recipe.arithmetic == Arithmetic::whole_weights;
  if (!is_bytes && recipe.arithmetic != Arithmetic::any_order) {
    return std::nullopt;
  }
  Setting setting = recipe.setting;
  const std::span<const float> weights = setting.is_separable ? recipe.across() : recipe.weights;
  const float factor = is_bytes ? 1 : factor_for_halves(weights);
  const Bands bands{is_bytes ? 1 : 2};
  if (factor == 0 || !std::isfinite(setting.border_value) || bands.steps(setting) > kMostSteps ||
      bands.shared_bytes(setting) > kMostSharedBytes) {
    return std::nullopt;
  }
  setting.scale /= factor;
  const size_t number = static_cast<size_t>(is_bytes ? Method::bytes : Method::halves) +
                        (setting.is_separable ? 1 : 0);
  Group& group = groups.at(number);
  const u32 first = group.add(setting, bands.shared_bytes(setting));
  group.table.resize(group.table.size() + bands.words(setting));
  u32* const words = &group.table[first + kSettingWords];
  const size_t rows = weights.size() / setting.width;
  const size_t row_words = bands.planes() * bands.words_each();
  for (size_t y = 0; y < rows; ++y) {
    spread_row(words + y * row_words, rows * row_words, weights.subspan(y * setting.width), factor,
               setting);
  }
  if (setting.is_separable) {
    std::memcpy(words + bands.band_words(setting), recipe.down().data(),
                recipe.down().size_bytes());
  }
  return Route{number, first};
}

void add_jobs(const ImageView& in, const ImageView& out, const Route& route, Groups& groups,
              gpu::Script& script) {
  Job job{.in = reinterpret_cast<size_t>(in.data),
          .out = reinterpret_cast<size_t>(out.data),
          .in_pitch_bytes = static_cast<size_t>(in.pitch_bytes),
          .out_pitch_bytes = static_cast<size_t>(out.pitch_bytes),
          .width = in.width,
          .height = in.height,
          .first_word = route.first_word,
          .reads_workspace = false,
          .writes_workspace = false};
  if (route.second_pass) {
    Job second = job;
    const size_t samples = static_cast<size_t>(in.width) * in.channels;
    job.out = second.in = script.reserve<u32>(samples * in.height).bytes;
    job.out_pitch_bytes = second.in_pitch_bytes = samples * sizeof(u32);
    job.writes_workspace = second.reads_workspace = true;
    second.first_word = *route.second_pass;
    groups.at(kMethods + route.group).jobs.push_back(second);
  }
  groups.at(route.group).jobs.push_back(job);
}

void add_launch(const Group& group, Method method, gpu::Script& script) {
  const bool uses_bands = method >= Method::bytes;
  const u32 band_samples = method >= Method::halves ? kTileBytes / sizeof(Half) : kTileBytes;
  const u32 tile_samples = uses_bands ? band_samples : kTileSamples;
  Launch launch{};
  launch.jobs = script.items(group.jobs, [&](const Job& job) {
    const u32 channels = group.table[job.first_word + offsetof(Setting, channels) / sizeof(u32)];
    return size_t{divide_up(job.width * channels, tile_samples)} * divide_up(job.height, kTileRows);
  });
  launch.shared_bytes = group.shared_bytes;
  launch.multiprocessors = script.multiprocessors();
  const u32 tune = getenv("TUNE") ? atoi(getenv("TUNE")) : 0;
  launch.tune = tune;
  launch.table.is_near = group.table.size() <= Table::kMostNear;
  if (launch.table.is_near) {
    std::ranges::copy(group.table, launch.table.near);
  } else {
    launch.table.far = script.table(group.table);
  }
  script.then([launch, method, uses_bands](gpu::Workspace workspace, Stream stream) {
    (uses_bands ? multiply_bands : sum_tiles)(launch, method, workspace, stream);
  });
}

}  // namespace

Filter::Filter(const ImageList& images, bool has_one_kernel, const RecipeFor& recipe_for)
    : numbers_(images.size()) {
  for (size_t i = 0; i < images.size(); ++i) {
    if (!images.ok(i)) {
      continue;
    }
    const ImageView& image = images.at(i).view();
    if (image.width > 0 && image.height > 0 &&
        std::max<size_t>(image.row_bytes(), image.height) > kLongestImageSide) {
      fail(ErrorKind::too_large, "image ", i, " has ", image.height, " rows of ", image.row_bytes(),
           " bytes, and a filter takes at most ", kLongestImageSide, " of either");
    }
    const auto suits = [&](const Recipe& recipe) {
      return recipe.setting.from == image.dtype && recipe.setting.channels == image.channels;
    };
    numbers_[i] =
        has_one_kernel ? std::ranges::find_if(recipes_, suits) - recipes_.begin() : recipes_.size();
    if (numbers_[i] == recipes_.size()) {
      recipes_.push_back(recipe_for(i, image));
    }
  }
}

void Filter::run_on_cpu(const Operands& operands, const Host& host) const {
  int least_rows = 1;
  for (const Recipe& recipe : recipes_) {
    // Only a separable kernel repeats much work in the rows that two bands share.
    least_rows = std::max(least_rows, recipe.setting.is_separable ? 2 * recipe.setting.height : 8);
  }
  host.for_each_band(operands.in, least_rows, [&](const Band& band) {
    filter_band(recipe_of(band.image), rows_of(operands.in[band.image]),
                rows_of(operands.out[band.image]), band, host);
  });
}

void Filter::plan(const Operands& operands, Part part, gpu::Script& script) const {
  Groups groups;
  std::vector<std::optional<Route>> routes(recipes_.size());
  for (size_t i = part.first; i < part.end; ++i) {
    if (operands.in[i].data == nullptr) {
      continue;
    }
    std::optional<Route>& route = routes[numbers_[i]];
    if (!route) {
      route = route_to_bands(recipe_of(i), groups);
    }
    if (!route) {
      route = route_to_tiles(recipe_of(i), groups);
    }
    add_jobs(operands.in[i], operands.out[i], *route, groups, script);
  }
  for (size_t number = 0; number < groups.size(); ++number) {
    if (!groups.at(number).jobs.empty()) {
      add_launch(groups.at(number), static_cast<Method>(number % kMethods), script);
    }
  }
}

}  // namespace pixrush::ops::filters
