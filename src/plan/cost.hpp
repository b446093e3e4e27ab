// What some images cost on one engine, and the pieces that all engines' models are made of.
#pragma once

#include <array>
#include <span>

#include "pixrush/expecting.hpp"
#include "plan/profile.hpp"

namespace pixrush::plan {

// What a call's images have in common.
struct CallConditions {
  int threads = 1;
  bool to_gpu = false;      // Whether the results are to be there.
  bool overlapped = false;  // As in a Job.
};

using BucketList = std::span<const Bucket* const>;

struct Cost {
  static constexpr size_t kBounds = static_cast<size_t>(Bound::units) + 1;

  double seconds = 0;
  std::array<double, kBounds> shares{};  // Of those, by what they go to.
  double limit_seconds = 0;
  Bound limit = Bound::link;
  double cpu_seconds = 0;
  double kernel_seconds = 0;  // For which the GPU draws its full power.

  struct Stage {
    Bound bound;
    double seconds;
  };
  void add(Bound bound, double time) {
    seconds += time;
    shares.at(static_cast<size_t>(bound)) += time;
  }
  // Stages that run at the same time, and get in each other's way a little. Returns their time.
  double add_together(std::initializer_list<Stage> stages);
  void limit_by(Bound bound, double time);
  void scale(double factor);
  // Stages overlap only once the first has done its first part. Long work pays all of that time.
  void ramp_up(double max_seconds);
  // Another cost that follows this one.
  Cost& operator+=(const Cost& next);

  [[nodiscard]] Bound bound() const;
};

// The bytes that some lots read, by where they are, and those that they make.
struct Traffic {
  explicit Traffic(BucketList buckets);

  double pageable = 0;
  double on_host = 0;
  double on_gpu = 0;
  double out = 0;
};

// For a copy on the host between pageable and pinned memory.
double copy_seconds(double bytes, const CallConditions& conditions, const Profile& profile);
// A blocking transfer of `bytes`, of which `pageable` are copied on the host too.
Cost transfer_cost(double bytes, double pageable, bool up, const CallConditions& conditions,
                   const Profile& profile);
// Reading any files that are paths, and parsing all headers.
Cost open_cost(BucketList buckets, const CallConditions& conditions, const Profile& profile);

}  // namespace pixrush::plan
