// What an operator's case works with: it lets pixrush and its rivals run, one after another.
#pragma once

#include <filesystem>

#include "bench/contender.hpp"
#include "bench/images/synthetic.hpp"

namespace pixrush::bench {

// Operators rotate through at least this much, so that the cache is not what is measured.
constexpr size_t kRotationBytes = 256 * kMiB;

// The least that one item asks of the GPU. The longer of the two is its limit.
struct Demand {
  double bytes = 0;   // Read or written, each once.
  double cycles = 0;  // Of one multiprocessor, at the peak of the units that do the arithmetic.
};

class Contest {
 public:
  Contest() = default;
  Contest(const Contest&) = delete;
  Contest& operator=(const Contest&) = delete;
  virtual ~Contest() = default;

  virtual void run_ours(Contender& contender, const Demand& demand) = 0;
  // A rival that is absent, or refuses, is reported and left out.
  virtual void run_rival(const std::string& impl,
                         const std::function<std::unique_ptr<Contender>()>& make) = 0;
};

struct OperatorCase {
  std::string name;
  std::string item;  // What one figure is for, as in "a 4K image".
  std::function<void(Contest&)> run;
};

// `folder` has the standard sets.
std::vector<OperatorCase> filter_cases(const std::filesystem::path& folder);
std::vector<OperatorCase> pyramid_cases(const std::filesystem::path& folder);
std::vector<OperatorCase> feature_cases(const std::filesystem::path& folder);
std::vector<OperatorCase> resize_cases(const std::filesystem::path& folder);

// Puts one call after another on a stream of its own, and keeps that stream fed. A call is an item,
// and `turn` counts them.
using Enqueue = std::function<void(size_t turn, Stream stream)>;
std::unique_ptr<Contender> make_repeater(std::string setup, Enqueue enqueue);

// Holds the kernels to the CPU engine, and then times them on copies of the pictures. Another way
// to the call's result, if there is one, is held to it too, and timed in its place.
using OtherWay = std::function<void(const Batch& pictures, const ImageView& out, Stream stream)>;
using ImageCall = std::function<Image(Context&, const Batch& pictures, const RunOptions&)>;
void time_call(Contest& contest, const std::string& setup, std::vector<Canvas> pictures,
               const ImageCall& call, const OtherWay& other_way = {});

// An item is a byte.
std::unique_ptr<Contender> make_copier(MemoryKind to, MemoryKind from, size_t bytes);

}  // namespace pixrush::bench
