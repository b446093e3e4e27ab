// Groups a batch's convolutions into launches, and picks the fastest method that supports each.
#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "core/fail.hpp"
#include "ops/filters/filter.hpp"
#include "ops/filters/launch.hpp"

namespace pixrush::ops::filters {
namespace {

// Writes one row of weights into its bands, which must be zeroed.
void write_band(u32* words, std::span<const float> weights, float factor,
                const FilterParams& params) {
  const BandLayout bands = BandLayout::of(params);
  auto* band = reinterpret_cast<u8*>(words);
  for (int tap = 0; tap < params.width; ++tap) {
    const int position = BandLayout::kLead + tap * params.channels;
    if (bands.sample_bytes == 1) {
      const auto weight = static_cast<int>(weights[tap]);
      band[position] = static_cast<u8>(weight);
      band[position + bands.band_words() * sizeof(u32)] = static_cast<u8>((weight + 128) >> 8);
    } else {
      const Half weight = to_half(weights[tap] * factor);
      std::memcpy(band + position * sizeof weight, &weight, sizeof weight);
    }
  }
}

// Returns the power of two that brings the largest weight to about 1000, so that small weights keep
// their precision as halves. Returns 0 if sums might then leave the range of floats.
float factor_for_halves(std::span<const float> weights) {
  float max_magnitude = 0;
  for (const float weight : weights) {
    max_magnitude = std::max(max_magnitude, std::abs(weight));
  }
  return max_magnitude > 0x1p-40F && max_magnitude < 0x1p40F
             ? std::ldexp(1024.0F, -std::ilogb(max_magnitude))
             : 0;
}

template <int kSampleBytes>
bool fits_ring(const FilterParams& params, size_t other_shared_bytes) {
  constexpr size_t kBlockSharedBytes = 48 << 10;
  return params.halo() <= Ring<kSampleBytes>::kMaxHalo &&
         kStripWarps * sizeof(Ring<kSampleBytes>) + other_shared_bytes <= kBlockSharedBytes;
}

// The jobs of one launch.
struct LaunchGroup {
  std::vector<FilterJob> jobs;
  std::vector<u32> table;
  size_t shared_bytes = 0;

  // Appends the parameters to the table, and returns their index. The caller appends the weights.
  u32 add(const FilterParams& params, size_t needed_shared_bytes) {
    shared_bytes = std::max(shared_bytes, needed_shared_bytes);
    const size_t first = table.size();
    if (first > u32{1} << 31) {
      fail(ErrorKind::too_large, "the kernels have too many weights; give fewer images");
    }
    table.resize(first + kParamWords);
    std::memcpy(&table[first], &params, sizeof params);
    return first;
  }

  [[nodiscard]] FilterParams params_of(const FilterJob& job) const {
    FilterParams params{};
    std::memcpy(&params, &table[job.first_word], sizeof params);
    return params;
  }

  [[nodiscard]] u32 tiles_per_row(const FilterJob& job) const {
    return divide_up(job.width * params_of(job).channels, kTileSamples);
  }

  // Chooses strip heights so that strips are about equally long, and blocks just fill whole waves.
  void choose_strip_rows(size_t wave_blocks, int max_rows, size_t repeats) {
    constexpr int kMinRows = 6;
    // With fewer blocks, too many warps of an image's last block are idle.
    constexpr double kMinBlocksPerImage = 6;
    double rows = 0;
    for (const FilterJob& job : jobs) {
      rows += static_cast<double>(tiles_per_row(job) * repeats) * job.height;
    }
    const double min_blocks =
        std::max(rows / (kStripWarps * max_rows),
                 kMinBlocksPerImage * static_cast<double>(jobs.size() * repeats));
    const auto wave = static_cast<double>(wave_blocks);
    const double blocks = std::ceil(min_blocks / wave) * wave;
    for (FilterJob& job : jobs) {
      const double columns = tiles_per_row(job);
      const double warps = std::floor(columns * job.height / rows * blocks) * kStripWarps;
      const auto strips = static_cast<int>(std::clamp<double>(warps / columns, 1, job.height));
      const int overlap = params_of(job).height - 1;
      job.tile_rows =
          round_up(std::max(divide_up(job.height, strips), kMinRows) + overlap, kGroupRows) -
          overlap;
    }
  }
};
using LaunchGroups = std::map<Variant, LaunchGroup>;

// The location of a FilterParams and its weights.
struct TableEntry {
  LaunchGroup* group;
  u32 word;
};

struct Dispatch {
  TableEntry first;
  std::optional<TableEntry> second{};  // A large separable kernel takes two passes.
  // This replaces `first` if the rows consist of whole aligned 16-byte vectors.
  std::optional<TableEntry> vectorized{};
};

TableEntry add_plain(LaunchGroups& groups, Variant variant, const FilterParams& params,
                     std::span<const float> weights) {
  LaunchGroup& group = groups[variant];
  const u32 first = group.add(params, tile_shared_bytes(params));
  for (const float weight : weights) {
    group.table.push_back(variant.method == Method::wide_integers ? static_cast<u32>(weight)
                                                                  : bits_as<u32>(weight));
  }
  return {&group, first};
}

class Planner {
 public:
  Planner(gpu::LaunchPlan& launches, const Stack& stack) : launches_(&launches), stack_(&stack) {}

  Dispatch dispatch_for(const FilterSpec& spec) {
    if (const FilterParams& params = spec.params; is_small_square(params)) {
      const auto entry_for = [&](Method method) {
        return add_plain(first_passes_, {method, params.height}, params, spec.weights);
      };
      Dispatch small_square{entry_for(Method::small_square)};
      if (params.channels == 1 && next_height(GraySquareHeights{}, params.height) != 0) {
        small_square.vectorized = entry_for(Method::small_gray_square);
      }
      return small_square;
    }
    const std::optional<TableEntry> entry = add_bands(spec);
    return entry ? Dispatch{*entry} : dispatch_to_tiles(spec);
  }

  void add(const ImageView& in, const ImageView& out, const Dispatch& dispatch) {
    const auto in_address = reinterpret_cast<size_t>(in.data);
    const auto out_address = reinterpret_cast<size_t>(out.data);
    const size_t address_bits = in_address | out_address | in.pitch_bytes | out.pitch_bytes |
                                in.row_bytes() | stack_->in_stride_bytes() |
                                stack_->out_stride_bytes();
    const bool has_vectors = dispatch.vectorized && address_bits % (4 * sizeof(float)) == 0;
    const TableEntry& entry = has_vectors ? *dispatch.vectorized : dispatch.first;
    FilterJob& job = entry.group->jobs.emplace_back();
    job = {.in = in_address,
           .out = out_address,
           .in_pitch_bytes = static_cast<size_t>(in.pitch_bytes),
           .out_pitch_bytes = static_cast<size_t>(out.pitch_bytes),
           .width = in.width,
           .height = in.height,
           .first_word = entry.word,
           .tile_rows = static_cast<u16>(has_vectors ? kGroupRows : kTileRows),
           .reads_workspace = false,
           .writes_workspace = false};
    if (dispatch.second) {
      FilterJob& second = dispatch.second->group->jobs.emplace_back(job);
      const size_t samples = static_cast<size_t>(in.width) * in.channels;
      job.out = second.in = launches_->reserve<u32>(samples * in.height * stack_->count).bytes;
      job.out_pitch_bytes = second.in_pitch_bytes = samples * sizeof(u32);
      job.writes_workspace = second.reads_workspace = true;
      second.first_word = dispatch.second->word;
    }
  }

  // Appends the launches to the launch plan.
  void finish() {
    for (LaunchGroups* groups : {&first_passes_, &second_passes_}) {
      for (auto& [variant, group] : *groups) {
        if (!group.jobs.empty()) {
          add_launch(variant, group);
        }
      }
    }
  }

 private:
  Dispatch dispatch_to_tiles(const FilterSpec& spec) {
    const bool is_wide = spec.arithmetic == Arithmetic::wide_integers;
    const Variant variant{is_wide ? Method::wide_integers : Method::floats, 0};
    if (!spec.params.is_separable || fits_one_tile(spec.params)) {
      return {add_plain(first_passes_, variant, spec.params, spec.weights)};
    }
    FilterParams horizontal = spec.params;
    FilterParams vertical = spec.params;
    horizontal.is_separable = vertical.is_separable = horizontal.truncates = false;
    horizontal.height = vertical.width = 1;
    horizontal.to = vertical.from = is_wide ? DType::int32 : DType::float32;
    vertical.sample_bytes = sizeof(u32);
    horizontal.scale = 1;
    horizontal.offset = 0;
    float border_sum = 0;  // The first pass's result for a row of the border constant.
    for (const float weight : spec.horizontal()) {
      border_sum = multiply_add(weight, horizontal.border_value, border_sum);
    }
    vertical.border_value = is_wide ? horizontal.border_value * 0x1p16F : border_sum;
    return {add_plain(first_passes_, variant, horizontal, spec.horizontal()),
            add_plain(second_passes_, variant, vertical, spec.vertical())};
  }

  std::optional<TableEntry> add_bands(const FilterSpec& spec) {
    const bool is_bytes = spec.arithmetic == Arithmetic::integer_weights;
    if (!is_bytes && spec.arithmetic != Arithmetic::fast_halves) {
      return std::nullopt;
    }
    FilterParams params = spec.params;
    const bool is_separable = params.is_separable;
    const std::span<const float> weights = is_separable ? spec.horizontal() : spec.weights;
    const float factor = is_bytes ? 1 : factor_for_halves(weights);
    const BandLayout bands = BandLayout::of(params);
    const int height = is_separable ? next_height(SeparableHeights{}, params.height)
                                    : next_height(DenseHeights{}, params.height);
    const size_t shared_bytes = bands.fragment_bytes() * (is_separable ? 1 : height);
    if (factor == 0 || !std::isfinite(params.border_value) || height == 0 ||
        bands.steps > kMaxSteps ||
        !(is_bytes ? fits_ring<1> : fits_ring<2>)(params, shared_bytes)) {
      return std::nullopt;
    }
    params.scale /= factor;
    const Method dense = is_bytes ? Method::bytes : Method::halves;
    const Method separable = is_bytes ? Method::separable_bytes : Method::separable_halves;
    LaunchGroup& group = first_passes_[{is_separable ? separable : dense, height}];
    const u32 first = group.add(params, shared_bytes);
    for (size_t at = 0; at < weights.size(); at += params.width) {
      const size_t row = group.table.size();
      group.table.resize(row + bands.row_words());
      write_band(&group.table[row], weights.subspan(at), factor, params);
    }
    for (const float weight : std::span(spec.weights).subspan(weights.size())) {
      group.table.push_back(bits_as<u32>(weight));
    }
    return TableEntry{&group, first};
  }

  void add_launch(Variant variant, LaunchGroup& group) {
    Launch launch{};
    launch.in_stride_bytes = stack_->in_stride_bytes();
    launch.out_stride_bytes = stack_->out_stride_bytes();
    launch.variant = variant;
    launch.shared_bytes = group.shared_bytes;
    launch.multiprocessors = launches_->multiprocessors();
    const bool has_strips = variant.method >= Method::small_gray_square;
    if (variant.method >= Method::small_square) {
      group.choose_strip_rows(size_t{launch.multiprocessors} * resident_blocks(variant),
                              max_strip_rows(variant), stack_->count);
    }
    launch.jobs = launches_->batch_params(
        group.jobs,
        [&](const FilterJob& job) {
          const size_t tiles =
              size_t{group.tiles_per_row(job)} * divide_up(job.height, job.tile_rows);
          return divide_up(tiles, has_strips ? kStripWarps : 1);
        },
        stack_->count);
    launch.table.is_inlined = group.table.size() <= ParamTable::kMaxInlined;
    if (launch.table.is_inlined) {
      std::ranges::copy(group.table, launch.table.inlined);
    } else {
      launch.table.in_workspace = launches_->table(group.table);
    }
    const auto convolve_strips = variant.method >= Method::bytes ? convolve_banded : convolve_small;
    launches_->then(std::bind_front(has_strips ? convolve_strips : convolve_tiles, launch));
  }

  gpu::LaunchPlan* launches_;
  const Stack* stack_;
  LaunchGroups first_passes_;
  LaunchGroups second_passes_;
};

}  // namespace

void Filter::plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const {
  Planner planner(launches, operands.stack);
  std::vector<std::optional<Dispatch>> dispatches(specs_.size());
  for (size_t i = range.first; i < range.end; ++i) {
    if (operands.in[i].data == nullptr) {
      continue;
    }
    std::optional<Dispatch>& dispatch = dispatches[spec_indices_[i]];
    if (!dispatch) {
      dispatch = planner.dispatch_for(spec_of(i));
    }
    planner.add(operands.in[i], operands.out[i], *dispatch);
  }
  planner.finish();
}

}  // namespace pixrush::ops::filters
