#include "support/jpeg_kinds.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "support/turbo3.hpp"

namespace pixrush::test {
namespace {

using LaunchPlan = std::vector<jpeg_scan_info>;

// With the low bits filled by noise, where the picture is not flat.
Pixels painted(const JpegRecipe& recipe, int bits, Random& random) {
  const bench::Canvas canvas = paint(recipe, random);
  Pixels pixels{canvas.width, canvas.height, canvas.channels, {}};
  const bool noisy = recipe.content == Content::noise || recipe.content == Content::landscape;
  for (const u32 sample : canvas.samples) {
    pixels.samples.push_back((sample << 8 | (noisy ? random.bits() % 256 : 0)) >> (16 - bits));
  }
  return pixels;
}

// Any legal order of any bands and bits (T.81 G.1.1.1). The highest frequencies may stay
// unfinished.
class ScriptWriter {
 public:
  ScriptWriter(Random& random, int components)
      : random_(&random),
        largest_shift_(random.among({0, 1, 1, 2, 2, 3, 10})),
        longest_band_(random.among({8, 64, 64})),
        last_wanted_(random.one_in(5) ? random.between(9, 63) : 63),
        lowest_(components) {
    for (auto& bits : lowest_) {
      bits.fill(kUnsent);
    }
  }

  LaunchPlan write() {
    const size_t split_scans = random_->among({4, 8, 8, 50});
    for (int c = 0; c < std::ssize(lowest_); c = is_done(c) ? c + 1 : c) {
      const int component = random_->between(c, static_cast<int>(lowest_.size()) - 1);
      const int index = random_->between(0, 63);
      if (lowest_[component][0] == kUnsent || index < 4) {
        add_dc(component);
      }
      add_ac(component, std::max(index, 1), launches_.size() < split_scans);
    }
    return launches_;
  }

 private:
  static constexpr int kUnsent = -1;

  [[nodiscard]] bool is_done(int c) const {
    return std::count(lowest_[c].begin(), lowest_[c].begin() + last_wanted_ + 1, 0) > last_wanted_;
  }

  jpeg_scan_info& add(int component, int first, int last) {
    const int before = lowest_[component][first];
    const int shift = before == kUnsent ? random_->between(0, largest_shift_) : before - 1;
    std::fill(&lowest_[component][first], &lowest_[component][last] + 1, shift);
    return launches_.emplace_back(
        jpeg_scan_info{1, {component}, first, last, std::max(before, 0), shift});
  }

  void add_dc(int component) {
    const int before = lowest_[component][0];
    if (before == 0) {
      return;
    }
    jpeg_scan_info& scan = add(component, 0, 0);
    for (int c = component + 1; c < std::ssize(lowest_); ++c) {
      if (lowest_[c][0] == before && !random_->one_in(4)) {
        scan.component_index[scan.comps_in_scan++] = c;
        lowest_[c][0] = scan.Al;
      }
    }
  }

  void add_ac(int component, int index, bool may_split) {
    const auto& lowest = lowest_[component];
    if (lowest[index] == 0) {
      return;
    }
    const int reach = may_split ? random_->between(0, longest_band_) : 64;
    int first = index;
    int last = index;
    while (first > std::max(1, index - reach) && lowest[first - 1] == lowest[index]) {
      --first;
    }
    while (last < std::min(63, index + reach) && lowest[last + 1] == lowest[index]) {
      ++last;
    }
    add(component, first, last);
  }

  Random* random_;
  int largest_shift_;
  int longest_band_;
  int last_wanted_;
  std::vector<std::array<int, 64>> lowest_;
  LaunchPlan launches_;
};

Specimen lossless_specimen(const JpegRecipe& recipe, Random& random) {
  const int bits = random.among({8, 16, random.between(2, 16)});
  const bool two_components = recipe.space == jpeg::ColorSpace::ycck && recipe.scans.empty();
  Pixels pixels = painted(recipe, bits, random);
  if (two_components) {
    pixels.channels = 2;
    pixels.samples.resize(pixels.samples.size() / 2);
  }
  const auto prediction = [&] {
    return turbo3::Lossless{random.between(1, 7),
                            random.one_in(3) ? random.between(0, bits - 1) : 0};
  };
  const turbo3::Lossless first = prediction();
  LaunchPlan launches = scan_script(recipe);
  for (jpeg_scan_info& scan : launches) {
    const auto [predictor, point_transform] = prediction();
    scan.Ss = predictor;
    scan.Se = 0;
    scan.Al = point_transform;
  }
  const bool own_tables = random.one_in(2);
  const int restart_rows = std::min(recipe.restart_interval, 65535 / recipe.width);
  const auto adjust = [&](jpeg_compress_struct& library) {
    library.restart_in_rows = restart_rows;
    library.scan_info = launches.empty() ? nullptr : launches.data();
    library.num_scans = static_cast<int>(launches.size());
    for (int c = 0; own_tables && c < library.num_components; ++c) {
      library.comp_info[c].dc_tbl_no = c;
    }
  };
  return {turbo3::write(pixels, {.bits = bits, .lossless = first, .before_start = adjust}), bits,
          concat(describe(recipe), ", ", bits, " bits, predictor ", first.predictor)};
}

}  // namespace

std::string name_of(const testing::TestParamInfo<Kind>& info) {
  constexpr std::array kNames = {"Sequential", "Progressive", "DeepSequential", "DeepProgressive",
                                 "Lossless"};
  return kNames.at(static_cast<size_t>(info.param));
}

Specimen make_specimen(Kind kind, const JpegRecipe& recipe) {
  Random random(recipe.seed);
  if (kind == Kind::sequential) {
    return {make_jpeg(recipe), 8, describe(recipe)};
  }
  if (kind == Kind::lossless) {
    return lossless_specimen(recipe, random);
  }
  const int bits = kind == Kind::progressive ? 8 : 12;
  const Pixels pixels = painted(recipe, bits, random);
  const bool usual_script =
      kind != Kind::deep_sequential && (recipe.progressive || random.one_in(4));
  const LaunchPlan launches = kind == Kind::deep_sequential
                                  ? scan_script(recipe)
                                  : ScriptWriter(random, pixels.channels).write();
  // Counted in rows, the interval differs from scan to scan.
  const bool restart_in_rows = random.one_in(4);
  const auto adjust = [&](jpeg_compress_struct& library) {
    turbo3::set_colorspace(library, jpeg::libjpeg_color_space(recipe.space));
    turbo3::set_quality(library, recipe.quality, !recipe.wide_quantizers);
    set_sampling(recipe, library);
    library.restart_interval = recipe.restart_interval;
    library.restart_in_rows = restart_in_rows ? recipe.restart_interval : 0;
    if (usual_script) {
      turbo3::simple_progression(library);
    } else if (!launches.empty()) {
      library.scan_info = launches.data();
      library.num_scans = static_cast<int>(launches.size());
    }
  };
  return {turbo3::write(pixels, {.bits = bits, .before_start = adjust}), bits,
          concat(describe(recipe), ", ", bits, " bits, a script of ",
                 usual_script ? 0 : launches.size())};
}

Pixels reference_pixels(const File& file) {
  turbo3::Reading reading = turbo3::read(file);
  EXPECT_EQ(reading.error + reading.warning, "");
  return std::move(reading.pixels);
}

}  // namespace pixrush::test
