// Fits by least squares on the logarithms of times and parameters, with Gauss-Newton steps along
// one direction at a time.
#include "plan/fit.hpp"

#include <algorithm>
#include <cmath>

namespace pixrush::plan {
namespace {

constexpr int kRounds = 30;
constexpr double kFiniteDifference = 0.01;
constexpr double kMaxStep = 1;
// A parameter that strays from its engine by a factor of e counts as a time that is 15% off.
constexpr double kRegularization = 0.0225;
// An error beyond this is more likely a busy machine's than the model's, and counts less.
constexpr double kOutlierError = 0.25;

// Parameters that move together.
struct Direction {
  std::vector<double*> values;
  double regularization = 0;
  double moved = 0;
  std::vector<const Timing*> touched{};

  void move(double step) {
    for (double* value : values) {
      *value *= std::exp(step);
    }
    moved += step;
  }
};

std::vector<double> errors_of(std::span<const Timing* const> timings, const Profile& profile) {
  std::vector<double> errors;
  errors.reserve(timings.size());
  for (const Timing* timing : timings) {
    const double predicted = choose_named(timing->request, timing->engine, profile).cost.seconds;
    errors.push_back(std::log(predicted / timing->seconds));
  }
  return errors;
}

void improve(Direction& direction, const Profile& profile) {
  const std::vector<double> errors = errors_of(direction.touched, profile);
  double slope = direction.regularization * direction.moved;
  double curvature = direction.regularization + kFiniteDifference;
  direction.move(kFiniteDifference);
  const std::vector<double> probed = errors_of(direction.touched, profile);
  for (size_t i = 0; i < errors.size(); ++i) {
    const double effect = (probed[i] - errors[i]) / kFiniteDifference;
    const double weight = 1 / std::hypot(1, errors[i] / kOutlierError);
    slope += weight * effect * errors[i];
    curvature += weight * effect * effect;
  }
  direction.move(std::clamp(-slope / curvature, -kMaxStep, kMaxStep) - kFiniteDifference);
}

// The first directions scale all rates of one engine, and the others one parameter each.
std::vector<Direction> directions_in(Profile& profile, std::span<const Timing* const> timings) {
  std::vector<Direction> directions(engine_models().size());
  for (const Parameter& parameter : parameters_of(profile)) {
    if (parameter.engine) {
      directions[static_cast<size_t>(*parameter.engine) - 1].values.push_back(parameter.value);
    }
    if (parameter.is_fitted) {
      directions.push_back({{parameter.value}, kRegularization});
    }
  }
  const std::vector<double> errors = errors_of(timings, profile);
  for (Direction& direction : directions) {
    direction.move(kMaxStep);
    const std::vector<double> moved = errors_of(timings, profile);
    direction.move(-kMaxStep);
    for (size_t i = 0; i < timings.size(); ++i) {
      if (std::abs(moved[i] - errors[i]) > 1e-9) {
        direction.touched.push_back(timings[i]);
      }
    }
  }
  return directions;
}

}  // namespace

double fit(Profile& profile, std::span<const Timing> timings) {
  std::vector<const Timing*> all;
  for (const Timing& timing : timings) {
    all.push_back(&timing);
  }
  std::vector<Direction> directions = directions_in(profile, all);
  for (int round = 0; round < kRounds; ++round) {
    // The engines settle first, or single parameters would take up what all have in common.
    const size_t count = round < kRounds / 5 ? engine_models().size() : directions.size();
    for (Direction& direction : std::span(directions).first(count)) {
      improve(direction, profile);
    }
  }
  std::vector<double> errors = errors_of(all, profile);
  for (double& error : errors) {
    error = std::abs(std::expm1(error));
  }
  std::ranges::sort(errors);
  return errors.empty() ? 0 : errors[errors.size() / 2];
}

}  // namespace pixrush::plan
