// The cases for resizing and colour conversion.
#include "bench/cases/operator_case.hpp"
#include "bench/cases/standard.hpp"
#include "core/fail.hpp"

namespace pixrush::bench {

std::vector<Case> resize_cases() {
  constexpr Size kLarge{3840, 2160};
  constexpr Size kSmall{1920, 1080};
  std::vector<Case> cases;
  const auto add = [&](std::string name, const char* item, Size size, const ImageCall& call) {
    cases.push_back(operator_case(std::move(name), item, [=](Runner& runner) {
      measure_image_call(runner, "one image a call", {landscape(size.width, size.height, 1)}, call);
    }));
  };
  const auto resize_to = [](Size size, Resampling filter) {
    return [=](Context& context, const Batch& inputs, const RunOptions& run) {
      return context.resize(inputs, {size.width, size.height, Fit::stretch, filter}, run)[0];
    };
  };
  for (const Resampling filter : {Resampling::bilinear, Resampling::lanczos}) {
    add(concat("resize/uhd-hd/", to_string(filter)), "a 4K image", kLarge,
        resize_to(kSmall, filter));
  }
  add("resize/hd-uhd/bicubic", "a 4K result", kSmall, resize_to(kLarge, Resampling::bicubic));
  add("color/gray", "a 4K image", kLarge,
      [](Context& context, const Batch& inputs, const RunOptions& run) {
        return context.convert_color(inputs, Mode::gray, run)[0];
      });
  return cases;
}

}  // namespace pixrush::bench
