#include "support/jpeg_kinds.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "support/turbo3.hpp"

namespace pixrush::test {
namespace {

using ScanScript = std::vector<jpeg_scan_info>;

// Paints an image of this depth. Noise fills the low bits of noisy and landscape content.
Pixels painted(const JpegSpec& spec, int bits, Random& random) {
  const bench::Canvas canvas = paint(spec, random);
  Pixels pixels{canvas.width, canvas.height, canvas.channels, {}};
  const bool noisy = spec.content == Content::noise || spec.content == Content::landscape;
  for (const u32 sample : canvas.samples) {
    pixels.samples.push_back((sample << 8 | (noisy ? random.bits() % 256 : 0)) >> (16 - bits));
  }
  return pixels;
}

// Writes a random scan script, with any valid order of bands and bits (T.81 G.1.1.1). The highest
// frequencies may stay incomplete.
class ScriptWriter {
 public:
  ScriptWriter(Random& random, int components)
      : random_(&random),
        max_shift_(random.among({0, 1, 1, 2, 2, 3, 10})),
        max_band_(random.among({8, 64, 64})),
        last_index_(random.one_in(5) ? random.between(9, 63) : 63),
        lowest_(components) {
    for (auto& bits : lowest_) {
      bits.fill(kUnsent);
    }
  }

  ScanScript write() {
    const size_t split_scans = random_->among({4, 8, 8, 50});
    for (int c = 0; c < std::ssize(lowest_); c = is_done(c) ? c + 1 : c) {
      const int component = random_->between(c, static_cast<int>(lowest_.size()) - 1);
      const int index = random_->between(0, 63);
      if (lowest_[component][0] == kUnsent || index < 4) {
        add_dc(component);
      }
      add_ac(component, std::max(index, 1), script_.size() < split_scans);
    }
    return script_;
  }

 private:
  static constexpr int kUnsent = -1;

  [[nodiscard]] bool is_done(int c) const {
    return std::count(lowest_[c].begin(), lowest_[c].begin() + last_index_ + 1, 0) > last_index_;
  }

  jpeg_scan_info& add(int component, int first, int last) {
    const int before = lowest_[component][first];
    const int shift = before == kUnsent ? random_->between(0, max_shift_) : before - 1;
    std::fill(&lowest_[component][first], &lowest_[component][last] + 1, shift);
    return script_.emplace_back(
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
    const int reach = may_split ? random_->between(0, max_band_) : 64;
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
  int max_shift_;
  int max_band_;
  int last_index_;
  std::vector<std::array<int, 64>> lowest_;
  ScanScript script_;
};

GeneratedJpeg generate_lossless(const JpegSpec& spec, Random& random) {
  const int bits = random.among({8, 16, random.between(2, 16)});
  const bool two_components = spec.space == jpeg::ColorSpace::ycck && spec.scans.empty();
  Pixels pixels = painted(spec, bits, random);
  if (two_components) {
    pixels.channels = 2;
    pixels.samples.resize(pixels.samples.size() / 2);
  }
  const auto prediction = [&] {
    return turbo3::Lossless{random.between(1, 7),
                            random.one_in(3) ? random.between(0, bits - 1) : 0};
  };
  const turbo3::Lossless first = prediction();
  ScanScript script = scan_script(spec);
  for (jpeg_scan_info& scan : script) {
    const auto [predictor, point_transform] = prediction();
    scan.Ss = predictor;
    scan.Se = 0;
    scan.Al = point_transform;
  }
  const bool separate_tables = random.one_in(2);
  const int restart_rows = std::min(spec.restart_interval, 65535 / spec.width);
  const auto adjust = [&](jpeg_compress_struct& library) {
    library.restart_in_rows = restart_rows;
    library.scan_info = script.empty() ? nullptr : script.data();
    library.num_scans = static_cast<int>(script.size());
    for (int c = 0; separate_tables && c < library.num_components; ++c) {
      library.comp_info[c].dc_tbl_no = c;
    }
  };
  return {turbo3::write(pixels, {.bits = bits, .lossless = first, .before_start = adjust}), bits,
          concat(describe(spec), ", ", bits, " bits, predictor ", first.predictor)};
}

}  // namespace

std::string name_of(const testing::TestParamInfo<Kind>& info) {
  constexpr std::array kNames = {"Sequential", "Progressive", "DeepSequential", "DeepProgressive",
                                 "Lossless"};
  return kNames.at(static_cast<size_t>(info.param));
}

GeneratedJpeg generate_jpeg(Kind kind, const JpegSpec& spec) {
  Random random(spec.seed);
  if (kind == Kind::sequential) {
    return {make_jpeg(spec), 8, describe(spec)};
  }
  if (kind == Kind::lossless) {
    return generate_lossless(spec, random);
  }
  const int bits = kind == Kind::progressive ? 8 : 12;
  const Pixels pixels = painted(spec, bits, random);
  const bool default_script =
      kind != Kind::deep_sequential && (spec.progressive || random.one_in(4));
  const ScanScript script = kind == Kind::deep_sequential
                                ? scan_script(spec)
                                : ScriptWriter(random, pixels.channels).write();
  // An interval that is given in rows has a different number of MCUs in each scan.
  const bool restart_in_rows = random.one_in(4);
  const auto adjust = [&](jpeg_compress_struct& library) {
    turbo3::set_colorspace(library, jpeg::libjpeg_color_space(spec.space));
    turbo3::set_quality(library, spec.quality, !spec.wide_quantizers);
    set_sampling(spec, library);
    library.restart_interval = spec.restart_interval;
    library.restart_in_rows = restart_in_rows ? spec.restart_interval : 0;
    if (default_script) {
      turbo3::simple_progression(library);
    } else if (!script.empty()) {
      library.scan_info = script.data();
      library.num_scans = static_cast<int>(script.size());
    }
  };
  return {turbo3::write(pixels, {.bits = bits, .before_start = adjust}), bits,
          concat(describe(spec), ", ", bits, " bits, a script of ",
                 default_script ? 0 : script.size())};
}

Pixels reference_pixels(const File& file) {
  turbo3::ReadResult result = turbo3::read(file);
  EXPECT_EQ(result.error + result.warning, "");
  return std::move(result.pixels);
}

}  // namespace pixrush::test
