#include "ops/filters/planner.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "ops/filters/strips.hpp"

namespace pixrush::ops::filters {
namespace {

// Into the zeroed bands of one row of weights.
void spread_row(u32* words, std::span<const float> weights, float factor, const Setting& setting) {
  const Bands bands = Bands::of(setting);
  auto* band = reinterpret_cast<u8*>(words);
  for (int tap = 0; tap < setting.width; ++tap) {
    const int place = Bands::kLead + tap * setting.channels;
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

// The power of two that brings the largest weight to about 1000, where small ones keep their digits
// as halves. It is 0 if sums might then leave the range of floats.
float factor_for_halves(std::span<const float> weights) {
  float largest = 0;
  for (const float weight : weights) {
    largest = std::max(largest, std::abs(weight));
  }
  return largest > 0x1p-40F && largest < 0x1p40F ? std::ldexp(1024.0F, -std::ilogb(largest)) : 0;
}

template <int kSampleBytes>
bool fits_ring(const Setting& setting, size_t other_shared_bytes) {
  constexpr size_t kBlockSharedBytes = 48 << 10;
  return setting.reach() <= Ring<kSampleBytes>::kMaxReach &&
         kStripWarps * sizeof(Ring<kSampleBytes>) + other_shared_bytes <= kBlockSharedBytes;
}

auto launcher_of(Method method) {
  switch (method) {
    case Method::floats:
    case Method::wide_integers:
      return sum_tiles;
    case Method::gray_squares:
      return sum_gray_squares;
    case Method::squares:
      return sum_squares;
    default:
      return multiply_bands;
  }
}

}  // namespace

u32 Planner::Group::add(const Setting& setting, size_t needed_shared_bytes) {
  shared_bytes = std::max(shared_bytes, needed_shared_bytes);
  const size_t first = table.size();
  if (first > u32{1} << 31) {
    fail(ErrorKind::too_large, "the kernels have too many weights; give fewer images");
  }
  table.resize(first + kSettingWords);
  std::memcpy(&table[first], &setting, sizeof setting);
  return first;
}

Setting Planner::Group::setting_of(const Job& job) const {
  Setting setting{};
  std::memcpy(&setting, &table[job.first_word], sizeof setting);
  return setting;
}

Planner::Place Planner::add_plain(Groups& groups, Variant variant, const Setting& setting,
                                  std::span<const float> weights) {
  Group& group = groups[variant];
  const u32 first = group.add(setting, tile_shared_bytes(setting));
  for (const float weight : weights) {
    group.table.push_back(variant.method == Method::wide_integers ? static_cast<u32>(weight)
                                                                  : bits_as<u32>(weight));
  }
  return {&group, first};
}

Planner::Route Planner::route_to_tiles(const Recipe& recipe) {
  const bool is_wide = recipe.arithmetic == Arithmetic::wide_integers;
  const Variant variant{is_wide ? Method::wide_integers : Method::floats, 0};
  if (!recipe.setting.is_separable || fits_one_tile(recipe.setting)) {
    return {add_plain(first_passes_, variant, recipe.setting, recipe.weights)};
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
  return {add_plain(first_passes_, variant, across, recipe.across()),
          add_plain(second_passes_, variant, down, recipe.down())};
}

std::optional<Planner::Place> Planner::add_bands(const Recipe& recipe) {
  const bool is_bytes = recipe.arithmetic == Arithmetic::whole_weights;
  if (!is_bytes && recipe.arithmetic != Arithmetic::any_order) {
    return std::nullopt;
  }
  Setting setting = recipe.setting;
  const bool is_separable = setting.is_separable;
  const std::span<const float> weights = is_separable ? recipe.across() : recipe.weights;
  const float factor = is_bytes ? 1 : factor_for_halves(weights);
  const Bands bands = Bands::of(setting);
  const int height = is_separable ? next_height(SeparableHeights{}, setting.height)
                                  : next_height(WholeHeights{}, setting.height);
  const size_t shared_bytes = bands.factor_bytes() * (is_separable ? 1 : height);
  if (factor == 0 || !std::isfinite(setting.border_value) || height == 0 ||
      bands.steps > kMaxSteps || !(is_bytes ? fits_ring<1> : fits_ring<2>)(setting, shared_bytes)) {
    return std::nullopt;
  }
  setting.scale /= factor;
  const Method whole = is_bytes ? Method::bytes : Method::halves;
  const Method separable = is_bytes ? Method::separable_bytes : Method::separable_halves;
  Group& group = first_passes_[{is_separable ? separable : whole, height}];
  const u32 first = group.add(setting, shared_bytes);
  for (size_t at = 0; at < weights.size(); at += setting.width) {
    const size_t row = group.table.size();
    group.table.resize(row + bands.row_words());
    spread_row(&group.table[row], weights.subspan(at), factor, setting);
  }
  for (const float weight : std::span(recipe.weights).subspan(weights.size())) {
    group.table.push_back(bits_as<u32>(weight));
  }
  return Place{&group, first};
}

Planner::Route Planner::route(const Recipe& recipe) {
  if (const Setting& setting = recipe.setting; is_small_square(setting)) {
    const auto place_for = [&](Method method) {
      return add_plain(first_passes_, {method, setting.height}, setting, recipe.weights);
    };
    Route squares{place_for(Method::squares)};
    if (setting.channels == 1 && next_height(GraySquareHeights{}, setting.height) != 0) {
      squares.for_vectors = place_for(Method::gray_squares);
    }
    return squares;
  }
  const std::optional<Place> place = add_bands(recipe);
  return place ? Route{*place} : route_to_tiles(recipe);
}

void Planner::add(const ImageView& in, const ImageView& out, const Route& route) {
  const auto in_address = reinterpret_cast<size_t>(in.data);
  const auto out_address = reinterpret_cast<size_t>(out.data);
  const size_t sizes = in_address | out_address | in.pitch_bytes | out.pitch_bytes | in.row_bytes();
  const bool has_vectors = route.for_vectors && sizes % (4 * sizeof(float)) == 0;
  const Place& place = has_vectors ? *route.for_vectors : route.first;
  Job& job = place.group->jobs.emplace_back();
  job = {.in = in_address,
         .out = out_address,
         .in_pitch_bytes = static_cast<size_t>(in.pitch_bytes),
         .out_pitch_bytes = static_cast<size_t>(out.pitch_bytes),
         .width = in.width,
         .height = in.height,
         .first_word = place.word,
         .tile_rows = static_cast<u16>(has_vectors ? kGroupRows : kTileRows),
         .reads_workspace = false,
         .writes_workspace = false};
  if (route.second) {
    Job& second = route.second->group->jobs.emplace_back(job);
    const size_t samples = static_cast<size_t>(in.width) * in.channels;
    job.out = second.in = launches_->reserve<u32>(samples * in.height).bytes;
    job.out_pitch_bytes = second.in_pitch_bytes = samples * sizeof(u32);
    job.writes_workspace = second.reads_workspace = true;
    second.first_word = route.second->word;
  }
}

u32 Planner::Group::tiles_across(const Job& job) const {
  return divide_up(job.width * setting_of(job).channels, kTileSamples);
}

// So that the strips are about equally long, and their blocks just fill whole waves.
void Planner::Group::cut_strips(size_t wave_blocks, int longest_rows) {
  constexpr int kShortestRows = 6;
  constexpr double kBlocksAnImage = 4;  // With fewer, too many warps of its last one idle.
  double rows = 0;
  for (const Job& job : jobs) {
    rows += static_cast<double>(tiles_across(job)) * job.height;
  }
  const double min_blocks = std::max(rows / (kStripWarps * longest_rows),
                                     kBlocksAnImage * static_cast<double>(jobs.size()));
  const auto wave = static_cast<double>(wave_blocks);
  const double blocks = std::ceil(min_blocks / wave) * wave;
  for (Job& job : jobs) {
    const double across = tiles_across(job);
    const double warps = std::floor(across * job.height / rows * blocks) * kStripWarps;
    const auto strips = static_cast<int>(std::clamp<double>(warps / across, 1, job.height));
    const int shared = setting_of(job).height - 1;
    job.tile_rows =
        round_up(std::max(divide_up(job.height, strips), kShortestRows) + shared, kGroupRows) -
        shared;
  }
}

void Planner::add_launch(Variant variant, Group& group) {
  Launch launch{};
  launch.variant = variant;
  launch.shared_bytes = group.shared_bytes;
  launch.multiprocessors = launches_->multiprocessors();
  const bool has_strips = variant.method >= Method::gray_squares;
  if (variant.method >= Method::squares) {
    group.cut_strips(size_t{launch.multiprocessors} * resident_blocks(variant),
                     longest_strip_rows(variant));
  }
  launch.jobs = launches_->batch_params(group.jobs, [&](const Job& job) {
    const size_t tiles = size_t{group.tiles_across(job)} * divide_up(job.height, job.tile_rows);
    return divide_up(tiles, has_strips ? kStripWarps : 1);
  });
  launch.table.is_inlined = group.table.size() <= Table::kMaxInlined;
  if (launch.table.is_inlined) {
    std::ranges::copy(group.table, launch.table.near);
  } else {
    launch.table.far = launches_->table(group.table);
  }
  launches_->then(std::bind_front(launcher_of(variant.method), launch));
}

void Planner::finish() {
  for (Groups* groups : {&first_passes_, &second_passes_}) {
    for (auto& [variant, group] : *groups) {
      if (!group.jobs.empty()) {
        add_launch(variant, group);
      }
    }
  }
}

}  // namespace pixrush::ops::filters
