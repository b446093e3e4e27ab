// Resizing and colour, on pictures that are already on the GPU.
#include "bench/contest.hpp"
#include "core/fail.hpp"

namespace pixrush::bench {

std::vector<OperatorCase> resize_cases(const std::filesystem::path& /*folder*/) {
  constexpr Size kLarge{3840, 2160};
  constexpr Size kSmall{1920, 1080};
  std::vector<OperatorCase> cases;
  const auto add = [&](std::string name, const char* item, Size size, const ImageCall& call) {
    cases.push_back({std::move(name), item, [=](Contest& contest) {
                       time_call(contest, "one image a call",
                                 {landscape(size.width, size.height, 1)}, call);
                     }});
  };
  const auto to = [](Size size, Resampling filter) {
    return [=](Context& context, const Batch& pictures, const RunOptions& run) {
      return context.resize(pictures, {size.width, size.height, Fit::stretch, filter}, run)[0];
    };
  };
  for (const Resampling filter : {Resampling::bilinear, Resampling::lanczos}) {
    add(concat("resize/uhd-hd/", to_string(filter)), "a 4K image", kLarge, to(kSmall, filter));
  }
  add("resize/hd-uhd/bicubic", "a 4K result", kSmall, to(kLarge, Resampling::bicubic));
  add("color/gray", "a 4K image", kLarge,
      [](Context& context, const Batch& pictures, const RunOptions& run) {
        return context.convert_color(pictures, Mode::gray, run)[0];
      });
  return cases;
}

}  // namespace pixrush::bench
