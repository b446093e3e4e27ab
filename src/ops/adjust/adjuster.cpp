#include "ops/adjust/adjuster.hpp"

#include "core/checks.hpp"

namespace pixrush::ops::adjust {
namespace {

// Calls visit(name, values, minimum, maximum, kind) in the order of the steps. Sharpness has no
// kind.
template <class Visit>
void for_each_option(const AdjustOptions& options, const Visit& visit) {
  using Kind = std::optional<StepKind>;
  constexpr double kAny = std::numeric_limits<double>::infinity();
  visit("brightness", options.brightness, 0, kAny, Kind(StepKind::brightness));
  visit("contrast", options.contrast, 0, kAny, Kind(StepKind::contrast));
  visit("saturation", options.saturation, 0, kAny, Kind(StepKind::saturation));
  visit("hue", options.hue, -0.5, 0.5, Kind(StepKind::hue));
  visit("sharpness", options.sharpness, 0, kAny, Kind());
  visit("posterize", options.posterize, 0, 8, Kind(StepKind::posterize));
  visit("solarize", options.solarize, 0, kLevels, Kind(StepKind::solarize));
  visit("autocontrast", options.autocontrast, 0, 1, Kind(StepKind::autocontrast));
  visit("equalize", options.equalize, 0, 1, Kind(StepKind::equalize));
  visit("invert", options.invert, 0, 1, Kind(StepKind::invert));
}

void check_image(const Image& image, size_t index) {
  if (image.dtype() != DType::uint8 || image.bits() != 8) {
    fail(ErrorKind::invalid_argument, "image ", index, " has ", image.bits(), " bits in ",
         to_string(image.dtype()), ", and adjustments need 8 bits in uint8");
  }
  if (image.mode() == Mode::cmyk || image.mode() == Mode::ycbcr || image.mode() == Mode::nv12) {
    fail(ErrorKind::invalid_argument, "image ", index, " is of mode ", to_string(image.mode()),
         "; convert it to rgb or gray before it is adjusted");
  }
}

Program program_for(const AdjustOptions& options, Mode mode, size_t index) {
  Program program(mode, options.rounding);
  for_each_option(
      options, [&]<class T>(const char* /*name*/, const std::vector<T>& values, double /*minimum*/,
                            double /*maximum*/, std::optional<StepKind> kind) {
        if (values.empty()) {
          return;
        }
        const auto value = static_cast<double>(values[values.size() == 1 ? 0 : index]);
        if (!kind) {
          program.add_sharpness(value);
        } else if (!std::is_same_v<T, bool> || value != 0) {
          program.add(*kind, value);
        }
      });
  return program;
}

}  // namespace

bool is_uniform(const AdjustOptions& options) {
  size_t most = 0;
  for_each_option(options, [&](const char* /*name*/, const auto& values, auto... /*others*/) {
    most = std::max(most, values.size());
  });
  return most <= 1;
}

Adjuster::Adjuster(const ImageList& images, const AdjustOptions& options)
    : images_(&images), programs_(images.size()) {
  check_range("the rounding", static_cast<int>(options.rounding), 0,
              static_cast<int>(Rounding::pillow13_1));
  for_each_option(options, [&](const char* name, const auto& values, double minimum, double maximum,
                               std::optional<StepKind> /*kind*/) {
    if (values.size() > 1) {
      check_one_or_each(concat("values of ", name), values.size(), images.size());
    }
    for (const auto value : values) {
      check_number(name, static_cast<double>(value), minimum, maximum);
    }
  });
  for (const size_t i : present_indices(images)) {
    check_image(images.at(i), i);
    programs_[i] = program_for(options, images.at(i).mode(), i);
  }
}

void Adjuster::add_to(Schedule& schedule, const Operands& operands, size_t index) const {
  if (images_->ok(index)) {
    schedule.add(programs_[index], operands.in[index],
                 ref_of(operands.in[index], operands.stack.in_stride_bytes()),
                 ref_of(operands.out[index], operands.stack.out_stride_bytes()));
  }
}

void Adjuster::run_on_cpu(const Operands& operands, const Host& host) const {
  for (size_t i = 0; i < programs_.size();) {
    Schedule schedule;
    while (i < programs_.size() && !schedule.is_full()) {
      add_to(schedule, operands, i++);
    }
    schedule.run_on_cpu({schedule.allocate(host).get()}, host);
  }
}

void Adjuster::plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const {
  Schedule schedule(launches, operands.stack.count);
  for (size_t i = range.first; i < range.end; ++i) {
    add_to(schedule, operands, i);
  }
  schedule.add_launches();
}

}  // namespace pixrush::ops::adjust
