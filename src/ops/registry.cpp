// The registry of operators. A new operator is one more row.
#include "ops/registry.hpp"

#include <array>

#include "core/enums.hpp"
#include "ops/adjust/adjuster.hpp"
#include "ops/blend/blender.hpp"
#include "ops/color/converter.hpp"
#include "ops/features/corner_detector.hpp"
#include "ops/features/optical_flow.hpp"
#include "ops/filters/comparer.hpp"
#include "ops/filters/filter.hpp"
#include "ops/pyramid/operators.hpp"
#include "ops/resize/operators.hpp"
#include "ops/warp/warper.hpp"

namespace pixrush {

std::span<const ops::OperatorDescriptor* const> ops::operators() {
  static constexpr std::array kOperators = {
      &resize::kResize,
      &color::kConvertColor,
      &filters::kFilter2d,
      &filters::kSeparable,
      &filters::kGaussianBlur,
      &filters::kCompare,
      &pyramid::kPyrDown,
      &pyramid::kPyrUp,
      &pyramid::kGaussianPyramid,
      &pyramid::kLaplacianPyramid,
      &pyramid::kCollapse,
      &blend::kBlend,
      &features::kCorners,
      &features::kTrack,
      &warp::kWarp,
      &adjust::kAdjust,
  };
  return kOperators;
}

const ops::OperatorDescriptor* ops::descriptor_of(OperationKind kind) {
  const auto found = std::ranges::find(operators(), kind, &OperatorDescriptor::kind);
  return found == operators().end() ? nullptr : *found;
}

OperationKind ops::last_operation() {
  return std::ranges::max(operators(), {}, &OperatorDescriptor::kind)->kind;
}

OperationKind ops::operation_named(std::string_view name) {
  return choose_up_to("operation", name, last_operation());
}

std::string_view to_string(OperationKind operation) {
  const ops::OperatorDescriptor* descriptor = ops::descriptor_of(operation);
  return descriptor != nullptr ? descriptor->name
                               : std::array{"decode", "load", "encode", "upload", "download"}.at(
                                     static_cast<size_t>(operation));
}

}  // namespace pixrush
