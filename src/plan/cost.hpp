// The cost of a call's images on one engine, and the terms that all engines' models share.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/work.hpp"
#include "pixrush/expecting.hpp"
#include "plan/profile.hpp"

namespace pixrush::plan {

// Images of one task and of about one size. They all go to the same engine.
struct Bucket {
  double count = 0;
  Work total;    // The sums over all images, but for `serial` and `steps`, which are the maxima.
  Work largest;  // Its task, memory and supported engines are those of every image.
  Work smallest;
  int size_class = 0;
};

// The images of one call, grouped by cost so that the planner's time does not grow with their
// number.
class Buckets {
 public:
  // Adds `count` equal images, and returns the index of their bucket.
  size_t add(const Work& work, double count = 1);
  // Returns the same images with their inputs in that memory.
  [[nodiscard]] Buckets in(MemoryKind memory) const;

  [[nodiscard]] const std::vector<Bucket>& all() const { return buckets_; }

 private:
  std::vector<Bucket> buckets_;
};

// The conditions that all images of a call share.
struct CallConditions {
  int threads = 1;
  bool to_gpu = false;      // Whether the results must end on the GPU.
  bool overlapped = false;  // Whether calls overlap, as in Job::overlapped.
};

using BucketList = std::span<const Bucket* const>;

struct Cost {
  static constexpr size_t kBounds = static_cast<size_t>(Bound::units) + 1;

  double seconds = 0;
  std::array<double, kBounds> shares{};  // The same seconds, split by Bound.
  double limit_seconds = 0;
  Bound limit = Bound::link;
  double cpu_seconds = 0;
  double kernel_seconds = 0;  // The time for which the GPU draws its full power.

  struct Stage {
    Bound bound;
    double seconds;
  };
  void add(Bound bound, double time) {
    seconds += time;
    shares.at(static_cast<size_t>(bound)) += time;
  }
  // Adds stages that run concurrently and slow each other a little. Returns their time.
  double add_together(std::initializer_list<Stage> stages);
  void limit_by(Bound bound, double time);
  void scale(double factor);
  // Adds the time until the stages overlap. Only long work pays all of `max_seconds`.
  void ramp_up(double max_seconds);
  // Adds the cost of work that follows this work.
  Cost& operator+=(const Cost& next);

  [[nodiscard]] Bound bound() const;
};

// The bytes that some buckets read, by kind of memory, and the bytes that they write.
struct Traffic {
  explicit Traffic(BucketList buckets);

  double pageable = 0;
  double on_host = 0;
  double on_gpu = 0;
  double out = 0;
};

// Returns the time of a copy on the host between pageable and pinned memory.
double copy_seconds(double bytes, const CallConditions& conditions, const Profile& profile);
// Returns the cost of a blocking transfer of `bytes`, of which `pageable` are staged on the host.
Cost transfer_cost(double bytes, double pageable, bool up, const CallConditions& conditions,
                   const Profile& profile);
// Returns the cost of reading the sources that are paths, and of parsing all headers.
Cost open_cost(BucketList buckets, const CallConditions& conditions, const Profile& profile);

// The cost model of one engine. A new engine is an entry of engine_models().
struct EngineModel {
  Engine engine;
  bool is_exact;
  bool needs_gpu;
  // The engine supports the buckets, which are all decodes, all encodes, or all of one operator.
  Cost (*cost)(BucketList buckets, const CallConditions& conditions, const Profile& profile);
  Rates TaskSpec::* rates;
};

// The models are in the order of the enumerators of Engine.
std::span<const EngineModel> engine_models();
inline const EngineModel& model_of(Engine engine) {
  return engine_models()[static_cast<size_t>(engine) - 1];
}

}  // namespace pixrush::plan
