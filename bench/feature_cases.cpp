#include <fmt/format.h>

#include <cmath>
#include <random>

#include "bench/contest.hpp"
#include "bench/sets.hpp"
#include "bench/variants/forced_flow.hpp"
#include "core/fail.hpp"

namespace pixrush::bench {
namespace features {
namespace {

using ops::features::ThreadGroup;

constexpr int kWidth = 1920;
constexpr int kHeight = 1080;
constexpr size_t kPixels = size_t{kWidth} * kHeight;
constexpr int kPoints = 10'000;

// At the default quality only one picture of the set has so many corners.
CornerOptions options_for(int count) {
  return count <= kPoints ? CornerOptions{count, 0.001, 7} : CornerOptions{count, 0, 1};
}

void require(bool condition, const char* what) {
  if (!condition) {
    fail(ErrorKind::device, what);
  }
}

bool have_same_bits(const Tensor& a, const Tensor& b) {
  return std::memcmp(a.copy(Device::cpu()).data(), b.copy(Device::cpu()).data(),
                     a.view().bytes()) == 0;
}

// A camera that pans, turns and zooms. In one step points move by 4 pixels in the middle, and by up
// to 12 in the corners.
struct Motion {
  double steps;

  // Where the pixel at (x, y) was at first.
  [[nodiscard]] std::array<double, 2> origin_of(double x, double y) const {
    const double dx = x - kWidth / 2.0;
    const double dy = y - kHeight / 2.0;
    return {x + steps * (3.3 - 0.005 * dx + 0.005 * dy), y + steps * (-2.1 - 0.005 * (dx + dy))};
  }

  // With a sensor's noise.
  [[nodiscard]] Image film(const Image& picture, Context& context) const {
    const auto* pixels = static_cast<const u8*>(picture.data());
    std::minstd_rand random(1 + static_cast<unsigned>(steps));
    std::vector<u8> frame(kPixels);
    for (int y = 0; y < kHeight; ++y) {
      for (int x = 0; x < kWidth; ++x) {
        auto [u, v] = origin_of(x, y);
        u = std::clamp(u, 0.0, kWidth - 1.001);
        v = std::clamp(v, 0.0, kHeight - 1.001);
        const u8* at = pixels + static_cast<int>(v) * kWidth + static_cast<int>(u);
        const double a = u - static_cast<int>(u);
        const double value =
            std::lerp(std::lerp(at[0], at[1], a), std::lerp(at[kWidth], at[kWidth + 1], a),
                      v - static_cast<int>(v));
        const int noise = static_cast<int>(random() % 5) - 2;
        frame[y * kWidth + x] = clamp_to(static_cast<int>(std::lround(value)) + noise, 255);
      }
    }
    return context.download(ImageView{frame.data(), kWidth, kHeight, 1})[0];
  }
};

// The set's pictures that have 10,000 corners, in grey, and each after one step. On the host.
struct Footage {
  explicit Footage(const std::filesystem::path& folder) {
    Context context({.device = Device::cpu()});
    const FileSet set(read_folder(folder / "hd"), Mode::gray);
    for (size_t i = 0; i < set.files().size(); ++i) {
      const Image& picture = set.reference(i);
      if (picture.width() == kWidth && picture.height() == kHeight &&
          context.corners(picture, options_for(kPoints)).counts.to_vector<int>()[0] == kPoints) {
        pictures.push_back(picture);
        moved.push_back(Motion{1}.film(picture, context));
      }
    }
    require(!pictures.empty(), "no 1080p picture of the set has 10,000 corners");
  }

  std::vector<Image> pictures;
  std::vector<Image> moved;
};

// Entry i is a copy of entry i % size, and together they fill their share of the rotation.
std::vector<Image> rotation_of(const std::vector<Image>& images, size_t share, Context& context) {
  std::vector<Image> copies;
  const size_t count = round_up(divide_up(kRotationBytes / share, kPixels), images.size());
  copies.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    copies.push_back(context.upload(images[i % images.size()])[0]);
  }
  return copies;
}

// A multiprocessor does 64 integer multiply-adds in a cycle, also of two or four small products.
// On each level a window's pixel takes 17 for its gradients, sample and moments, and 4 for each
// step, of which a point that moves needs two. Its residual takes 2 more.
double flow_cycles(int window, int points) {
  return double{TrackOptions{}.levels * (17 + 2 * 4) + 2} * window * window * points / 64;
}

// It does 128 operations on floats. A pixel takes 6 for its gradients, 3 for their products, 12 for
// their sums, 7 for the score and 5 to tell a peak.
constexpr double kCornerCycles = 33.0 * kPixels / 128;

void check_against_motion(const Tensor& points, const Flow& flow) {
  const auto from = points.to_vector<float>();
  const auto to = flow.points.to_vector<float>();
  size_t right = 0;
  for (size_t i = 0; i < from.size(); i += 2) {
    const auto [x, y] = Motion{1}.origin_of(to[i], to[i + 1]);
    right += std::hypot(x - from[i], y - from[i + 1]) < 1 ? 1 : 0;
  }
  require(right > from.size() / 4, "most points were not followed to where they went");
}

void run_track(const Footage& footage, Contest& contest, int window, int count,
               std::optional<ThreadGroup> team) {
  Context context;
  const std::vector<Image>& pictures = footage.pictures;
  std::vector<Tensor> points;
  for (const Image& picture : pictures) {
    const Corners corners =
        context.corners(picture, options_for(count), {.device = Device::cuda()});
    require(corners.counts.to_vector<int>()[0] == count, "a picture has too few corners");
    points.push_back(corners.points);
  }
  const std::vector<Image> before = rotation_of(pictures, 2, context);
  const std::vector<Image> after = rotation_of(footage.moved, 2, context);
  const TrackOptions options{.window = window};

  const Flow flow = context.track(before[0], after[0], points[0], options);
  RunOptions run{.out_tensors = {flow.points, flow.found, flow.residuals}};
  ops::features::ForcedTracking forced;
  const auto enqueue = [&](size_t turn, Stream stream) {
    const size_t i = turn % before.size();
    const Tensor& from = points[i % points.size()];
    if (team) {
      forced.run(before[i].view(), after[i].view(), from, options, *team, run.out_tensors, stream);
    } else {
      run.stream = stream;
      context.track(before[i].view(), after[i].view(), from, options, run);
    }
  };
  const size_t last = pictures.size() - 1;
  enqueue(last, nullptr);
  const Flow expected =
      context.track(before[last], after[last], points[last], options, {.engine = Engine::cpu});
  require(have_same_bits(flow.points, expected.points) &&
              have_same_bits(flow.found, expected.found) &&
              have_same_bits(flow.residuals, expected.residuals),
          "the flow is not the CPU engine's");
  if (window >= TrackOptions{}.window) {  // Small windows lose their way in this much motion.
    check_against_motion(points[last], flow);
  }
  contest.run_ours(
      *make_repeater(fmt::format("{} points, window {}, with both pyramids", count, window),
                     enqueue),
      {2.0 * kPixels + 21.0 * count, flow_cycles(window, count)});
}

void run_corners(const Footage& footage, Contest& contest) {
  Context context;
  const std::vector<Image>& pictures = footage.pictures;
  const std::vector<Image> frames = rotation_of(pictures, 1, context);
  const CornerOptions options = options_for(kPoints);
  for (size_t i = 0; i < pictures.size(); ++i) {
    require(have_same_bits(context.corners(frames[i], options).points,
                           context.corners(pictures[i], options, {.engine = Engine::cpu}).points),
            "the corners are not the CPU engine's");
  }
  contest.run_ours(*make_repeater("10,000 corners, quality 0.001, distance 7",
                                  [&](size_t turn, Stream stream) {
                                    context.corners(frames[turn % frames.size()].view(), options,
                                                    {.stream = stream});
                                  }),
                   {kPixels + 8.0 * kPoints, kCornerCycles});
}

void run_tracker(const Footage& footage, Contest& contest) {
  constexpr int kSwing = 4;  // The camera goes so many steps, and then back.
  Context context;
  const Image& picture = footage.pictures.front();
  std::vector<Image> swing;
  swing.reserve(2 * kSwing);
  for (int step = 0; step < 2 * kSwing; ++step) {
    swing.push_back(step <= kSwing ? Motion{1.0 * step}.film(picture, context)
                                   : swing[2 * kSwing - step]);
  }
  const std::vector<Image> frames = rotation_of(swing, 1, context);
  const TrackerOptions options{.corners = options_for(kPoints)};
  Tracker tracker(context, options);
  Tracker reference(context, options);
  for (const Image& frame : swing) {
    const std::vector<TrackedPoint> points = tracker.update(frame).to_vector();
    require(points.size() == kPoints, "the tracker has too few points");
    require(points == reference.update(frame, {.engine = Engine::cpu}).to_vector(),
            "the tracks are not the CPU engine's");
  }
  contest.run_ours(
      *make_repeater("10,000 points, of which the lost are replaced",
                     [&](size_t turn, Stream stream) {
                       tracker.update(frames[turn % frames.size()].view(), {.stream = stream});
                     }),
      {kPixels + 16.0 * kPoints, flow_cycles(TrackOptions{}.window, kPoints) + kCornerCycles});
}

}  // namespace
}  // namespace features

std::vector<OperatorCase> feature_cases(const std::filesystem::path& folder) {
  using features::ThreadGroup;
  const std::shared_future<features::Footage> footage =
      std::async(std::launch::deferred, [folder] { return features::Footage(folder); });
  const auto track = [&](std::string name, int window, int count, std::optional<ThreadGroup> team) {
    return OperatorCase{std::move(name), "a 1080p pair", [=](Contest& contest) {
                          features::run_track(footage.get(), contest, window, count, team);
                        }};
  };
  std::vector<OperatorCase> cases{
      track("track/hd", TrackOptions{}.window, features::kPoints, {}),
      {"corners/hd", "a 1080p image",
       [=](Contest& contest) { features::run_corners(footage.get(), contest); }},
      {"tracker/hd", "a 1080p frame",
       [=](Contest& contest) { features::run_tracker(footage.get(), contest); }}};
  for (const int window : {3, 5, 7, 11, 21, 31}) {
    for (const int count : {1000, 10'000, 30'000}) {
      cases.push_back(track(fmt::format("track/hd/threads-warp/{}/{}", window, count), window,
                            count, ThreadGroup::warp));
      cases.push_back(track(fmt::format("track/hd/threads-one/{}/{}", window, count), window, count,
                            ThreadGroup::thread));
    }
  }
  return cases;
}

}  // namespace pixrush::bench
