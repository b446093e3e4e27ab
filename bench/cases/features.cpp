#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <random>

#include "bench/cases/datasets.hpp"
#include "bench/cases/operator_case.hpp"
#include "bench/cases/standard.hpp"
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

// The quality is lowered, since at the default only one picture of the set has enough corners.
CornerOptions corner_options(int count) {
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

// A camera that pans, rotates and zooms. In one step, points move by 4 pixels in the middle of the
// frame and by up to 12 in its corners.
struct CameraMotion {
  double steps;

  // Returns the position that the pixel at (x, y) had before the motion.
  [[nodiscard]] std::array<double, 2> origin_of(double x, double y) const {
    const double dx = x - kWidth / 2.0;
    const double dy = y - kHeight / 2.0;
    return {x + steps * (3.3 - 0.005 * dx + 0.005 * dy), y + steps * (-2.1 - 0.005 * (dx + dy))};
  }

  // Returns the picture as the moved camera sees it, with sensor noise.
  [[nodiscard]] Image render(const Image& picture, Context& context) const {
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

// The set's pictures that have 10,000 corners, each before and after one step of the camera. They
// are grey, and on the host.
struct FramePairs {
  explicit FramePairs(const std::filesystem::path& folder) {
    Context context({.device = Device::cpu()});
    const FileSet set(read_folder(folder / "hd"), Mode::gray);
    for (size_t i = 0; i < set.files().size(); ++i) {
      const Image& picture = set.reference(i);
      if (picture.width() == kWidth && picture.height() == kHeight &&
          context.corners(picture, corner_options(kPoints)).counts.to_vector<int>()[0] == kPoints) {
        pictures.push_back(picture);
        moved.push_back(CameraMotion{1}.render(picture, context));
      }
    }
    require(!pictures.empty(), "no 1080p picture of the set has 10,000 corners");
  }

  std::vector<Image> pictures;
  std::vector<Image> moved;
};

// Uploads copies of the images until they fill kWorkingSetBytes / num_parts. Entry i is a copy of
// image i % images.size().
std::vector<Image> upload_working_set(const std::vector<Image>& images, size_t num_parts,
                                      Context& context) {
  std::vector<Image> copies;
  const size_t count = round_up(divide_up(kWorkingSetBytes / num_parts, kPixels), images.size());
  copies.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    copies.push_back(context.upload(images[i % images.size()])[0]);
  }
  return copies;
}

// A multiprocessor does 64 integer multiply-adds in a cycle, each of which may sum two or four
// small products. On each level, a pixel of a window needs 17 for its gradients, sample and
// moments, and 4 for each iteration. A point that moves needs two iterations. The residual needs 2
// more for each pixel.
double flow_cycles(int window, int points) {
  return double{TrackOptions{}.levels * (17 + 2 * 4) + 2} * window * window * points / 64;
}

// A multiprocessor does 128 operations on floats in a cycle. A pixel needs 6 for its gradients, 3
// for their products, 12 for their sums, 7 for the score and 5 for the test for a local maximum.
constexpr double kCornerCycles = 33.0 * kPixels / 128;

void check_against_motion(const Tensor& points, const Flow& flow) {
  const auto from = points.to_vector<float>();
  const auto to = flow.points.to_vector<float>();
  size_t num_correct = 0;
  for (size_t i = 0; i < from.size(); i += 2) {
    const auto [x, y] = CameraMotion{1}.origin_of(to[i], to[i + 1]);
    num_correct += std::hypot(x - from[i], y - from[i + 1]) < 1 ? 1 : 0;
  }
  require(num_correct > from.size() / 4, "most points were not followed to where they went");
}

void run_track(const FramePairs& pairs, Runner& runner, int window, int count,
               std::optional<ThreadGroup> group) {
  Context context;
  const std::vector<Image>& pictures = pairs.pictures;
  std::vector<Tensor> points;
  for (const Image& picture : pictures) {
    const Corners corners =
        context.corners(picture, corner_options(count), {.device = Device::cuda()});
    require(corners.counts.to_vector<int>()[0] == count, "a picture has too few corners");
    points.push_back(corners.points);
  }
  const std::vector<Image> before = upload_working_set(pictures, 2, context);
  const std::vector<Image> after = upload_working_set(pairs.moved, 2, context);
  const TrackOptions options{.window = window};

  const Flow flow = context.track(before[0], after[0], points[0], options);
  RunOptions run{.out_tensors = {flow.points, flow.found, flow.residuals}};
  ops::features::ForcedTracking forced;
  const auto enqueue = [&](size_t iteration, Stream stream) {
    const size_t i = iteration % before.size();
    const Tensor& from = points[i % points.size()];
    if (group) {
      forced.run(before[i].view(), after[i].view(), from, options, *group, run.out_tensors, stream);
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
  if (window >= TrackOptions{}.window) {  // Small windows cannot follow this much motion.
    check_against_motion(points[last], flow);
  }
  measure_operator(runner, fmt::format("{} points, window {}, with both pyramids", count, window),
                   enqueue, {2.0 * kPixels + 21.0 * count, flow_cycles(window, count)});
}

void run_corners(const FramePairs& pairs, Runner& runner) {
  Context context;
  const std::vector<Image>& pictures = pairs.pictures;
  const std::vector<Image> frames = upload_working_set(pictures, 1, context);
  const CornerOptions options = corner_options(kPoints);
  for (size_t i = 0; i < pictures.size(); ++i) {
    require(have_same_bits(context.corners(frames[i], options).points,
                           context.corners(pictures[i], options, {.engine = Engine::cpu}).points),
            "the corners are not the CPU engine's");
  }
  measure_operator(runner, "10,000 corners, quality 0.001, distance 7",
                   [&](size_t iteration, Stream stream) {
                     context.corners(frames[iteration % frames.size()].view(), options,
                                     {.stream = stream});
                   },
                   {kPixels + 8.0 * kPoints, kCornerCycles});
}

void run_tracker(const FramePairs& pairs, Runner& runner) {
  constexpr int kPanSteps = 4;  // The camera moves this many steps, and then back.
  Context context;
  const Image& picture = pairs.pictures.front();
  std::vector<Image> sequence;
  sequence.reserve(2 * kPanSteps);
  for (int step = 0; step < 2 * kPanSteps; ++step) {
    sequence.push_back(step <= kPanSteps ? CameraMotion{1.0 * step}.render(picture, context)
                                         : sequence[2 * kPanSteps - step]);
  }
  const std::vector<Image> frames = upload_working_set(sequence, 1, context);
  const TrackerOptions options{.corners = corner_options(kPoints)};
  Tracker tracker(context, options);
  Tracker reference(context, options);
  for (const Image& frame : sequence) {
    const std::vector<TrackedPoint> points = tracker.update(frame).to_vector();
    require(points.size() == kPoints, "the tracker has too few points");
    require(points == reference.update(frame, {.engine = Engine::cpu}).to_vector(),
            "the tracks are not the CPU engine's");
  }
  measure_operator(
      runner, "10,000 points, of which the lost are replaced",
      [&](size_t iteration, Stream stream) {
        tracker.update(frames[iteration % frames.size()].view(), {.stream = stream});
      },
      {kPixels + 16.0 * kPoints, flow_cycles(TrackOptions{}.window, kPoints) + kCornerCycles});
}

}  // namespace
}  // namespace features

std::vector<Case> feature_cases(const std::filesystem::path& folder) {
  using features::ThreadGroup;
  const std::shared_future<features::FramePairs> pairs =
      std::async(std::launch::deferred, [folder] { return features::FramePairs(folder); });
  const auto track = [&](std::string name, int window, int count,
                         std::optional<ThreadGroup> group) {
    return operator_case(std::move(name), "a 1080p pair", [=](Runner& runner) {
      features::run_track(pairs.get(), runner, window, count, group);
    });
  };
  std::vector<Case> cases{
      track("track/hd", TrackOptions{}.window, features::kPoints, {}),
      operator_case("corners/hd", "a 1080p image",
                    [=](Runner& runner) { features::run_corners(pairs.get(), runner); }),
      operator_case("tracker/hd", "a 1080p frame",
                    [=](Runner& runner) { features::run_tracker(pairs.get(), runner); })};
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
