// Tests corners, optical flow and the tracker. The kernels are compared with the CPU engine, and
// both with reference implementations.
#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "bench/variants/forced_flow.hpp"
#include "support/c_structs.hpp"
#include "support/platform.hpp"
#include "support/samples.hpp"

namespace pixrush::test::features {
namespace {

using ops::features::ThreadGroup;
using testing::HasSubstr;
using Floats = std::vector<float>;

const RunOptions kOnCpu{.engine = Engine::cpu};

// Returns a window at (left, top) onto a pattern of smooth waves.
Samples scene(int width, int height, double left = 0, double top = 0) {
  Samples grey(width, height, 1, DType::uint8);
  for (int i = 0; i < width * height; ++i) {
    const int row = i / width;
    const double x = left + i % width;
    const double y = top + row;
    grey.set(i % width, row, 0,
             128 + 45 * std::sin(x / 3.1 + std::sin(y / 9)) * std::sin(y / 2.7) +
                 40 * std::sin(x / 11 - y / 7) + 35 * std::cos(x / 13 + y / 8));
  }
  return grey;
}

template <class Value>
Samples drawn(int width, int height, const Value& value) {
  Samples grey(width, height, 1, DType::uint8);
  for (int i = 0; i < width * height; ++i) {
    grey.set(i % width, i / width, 0, value(i % width, i / width));
  }
  return grey;
}

File bits_of(const Tensor& tensor, Stream stream = nullptr) {
  const Tensor copy = tensor.copy(Device::cpu(), stream);
  const auto* bytes = static_cast<const u8*>(copy.data());
  return {bytes, bytes + copy.view().bytes()};
}

std::vector<File> bits_of(const Flow& flow, Stream stream = nullptr) {
  return {bits_of(flow.points, stream), bits_of(flow.found, stream),
          bits_of(flow.residuals, stream)};
}

TensorView view_of(Floats& points) { return {points.data(), {std::ssize(points) / 2, 2}}; }

// Returns the gradient by a 3 x 3 kernel whose smoothing weights are (outer, middle, outer).
std::array<double, 2> gradient(const Samples& grey, int x, int y, int outer, int middle) {
  const auto at = [&](int dx, int dy) {
    return grey.at(mirrored(x + dx, grey.width), mirrored(y + dy, grey.height), 0);
  };
  return {
      outer * (at(1, -1) - at(-1, -1) + at(1, 1) - at(-1, 1)) + middle * (at(1, 0) - at(-1, 0)),
      outer * (at(-1, 1) - at(-1, -1) + at(1, 1) - at(1, -1)) + middle * (at(0, 1) - at(0, -1))};
}

float reference_score(const Samples& grey, int x, int y) {
  float xx = 0;
  float xy = 0;
  float yy = 0;
  for (int i = 0; i < 9; ++i) {
    const auto [dx, dy] = gradient(grey, mirrored(x + i % 3 - 1, grey.width),
                                   mirrored(y + i / 3 - 1, grey.height), 1, 2);
    xx += dx * dx;
    xy += dx * dy;
    yy += dy * dy;
  }
  return xx + yy - std::sqrt((xx - yy) * (xx - yy) + 4 * xy * xy);
}

Floats reference_corners(const Samples& grey, const CornerOptions& options) {
  const int width = grey.width;
  Floats scores;
  for (int i = 0; i < width * grey.height; ++i) {
    scores.push_back(reference_score(grey, i % width, i / width));
  }
  const float threshold =
      std::max(std::ranges::max(scores), 0.0F) * static_cast<float>(options.quality);
  std::set<std::tuple<float, int, int>, std::greater<>> peaks;
  for (int y = 1; y < grey.height - 1; ++y) {
    for (int x = 1; x < width - 1; ++x) {
      const float* center = &scores[y * width + x];
      if (*center > threshold &&
          *center ==
              std::max({center[-width - 1], center[-width], center[-width + 1], center[-1], *center,
                        center[1], center[width - 1], center[width], center[width + 1]})) {
        peaks.emplace(*center, y, x);
      }
    }
  }
  Floats selected;
  for (const auto& [score, y, x] : peaks) {
    bool is_accepted = std::ssize(selected) < 2 * options.max_corners;
    for (size_t i = 0; is_accepted && i < selected.size(); i += 2) {
      is_accepted =
          std::hypot(double{selected[i]} - x, double{selected[i + 1]} - y) >= options.min_distance;
    }
    if (is_accepted) {
      selected.insert(selected.end(), {static_cast<float>(x), static_cast<float>(y)});
    }
  }
  return selected;
}

// Computes one Lucas-Kanade iteration in double precision, starting at an integer position.
std::array<double, 2> reference_step(const Samples& before, const Samples& after, int x, int y,
                                     int window) {
  std::array<double, 5> sums{};
  for (int i = 0; i < window * window; ++i) {
    const int u = x - window / 2 + i % window;
    const int v = y - window / 2 + i / window;
    if (u >= 0 && v >= 0 && u < before.width && v < before.height) {
      const auto [dx, dy] = gradient(before, u, v, 3, 10);
      const double change = 32 * (after.at(u, v, 0) - before.at(u, v, 0));
      sums = {sums[0] + dx * dx, sums[1] + dx * dy, sums[2] + dy * dy, sums[3] + change * dx,
              sums[4] + change * dy};
    }
  }
  const auto [xx, xy, yy, bx, by] = sums;
  const double determinant = xx * yy - xy * xy;
  return {x + (xy * by - yy * bx) / determinant, y + (xy * bx - xx * by) / determinant};
}

class Features : public testing::Test {
 protected:
  Floats corners(const ImageView& image, const CornerOptions& options, const RunOptions& run = {}) {
    const Corners found = context_.corners(image, options, run);
    Floats points = found.points.to_vector<float>();
    const auto end = points.begin() + 2 * found.counts.to_vector<int>()[0];
    EXPECT_TRUE(std::all_of(end, points.end(), [](float value) { return std::isnan(value); }));
    return {points.begin(), end};
  }

  void expect_reference_corners(const Samples& grey, const CornerOptions& options) {
    SCOPED_TRACE(testing::Message()
                 << grey.width << " x " << grey.height << ", distance " << options.min_distance);
    const Floats expected = reference_corners(grey, options);
    const OnGpu copy(grey, random_.between(0, 3), random_.between(0, 5));
    EXPECT_EQ(corners(grey.view(), options), expected);
    EXPECT_EQ(corners(copy.view(), options), expected);
  }

  // Returns random points, of which some are near the border and some outside the image.
  Floats random_points(int count, int width, int height, int margin) {
    Floats points;
    for (int i = 0; i < 2 * count; ++i) {
      const int size = i % 2 == 0 ? width : height;
      points.push_back(static_cast<float>(random_.between(-64 * margin, 64 * (size + margin))) /
                       64);
    }
    return points;
  }

  void expect_engines_agree(const Samples& before, const Samples& after, Floats points,
                            const TrackOptions& options) {
    SCOPED_TRACE(testing::Message()
                 << before.width << " x " << before.height << ", window " << options.window);
    const auto expected =
        bits_of(context_.track(before.view(), after.view(), view_of(points), options));
    const OnGpu first(before, random_.between(0, 3), random_.between(0, 5));
    const OnGpu second(after, random_.between(0, 3), random_.between(0, 5));
    const Buffer from(gpu::MemoryKind::device, File(reinterpret_cast<u8*>(points.data()),
                                                    reinterpret_cast<u8*>(&points.back() + 1)));
    for (const ThreadGroup group : {ThreadGroup::warp, ThreadGroup::thread}) {
      const Buffer moved(gpu::MemoryKind::device, expected[0].size(), 7);
      const Buffer found(gpu::MemoryKind::device, expected[1].size(), 7);
      const Buffer residuals(gpu::MemoryKind::device, expected[2].size(), 7);
      const std::array<TensorView, 3> out{{{moved.data()}, {found.data()}, {residuals.data()}}};
      forced_.run(first.view(), second.view(), {from.data(), view_of(points).shape}, options, group,
                  out, stream_.get());
      stream_.drain();
      EXPECT_EQ((std::vector{moved.content(), found.content(), residuals.content()}), expected)
          << static_cast<int>(group);
    }
  }

  Random random_{1};
  gpu::OwnedStream stream_;
  Context context_;
  ops::features::ForcedTracking forced_;
};

TEST_F(Features, CornersMatchASequentialGreedySelection) {
  for (int round = 0; round < 8 * thoroughness(); ++round) {
    vary_schedule(round);
    const int width = random_.among({3, 4, 40, 63, 64, 65, 127, 150});
    const int height = random_.among({3, 5, 31, 32, 33, 70});
    expect_reference_corners(
        random_.one_in(3) ? scene(width, height) : noise(random_, width, height, 1, DType::uint8),
        {random_.among({1, 20, 1000}), random_.among({0.0, 0.01, 0.4}),
         random_.among({0.0, 1.0, 2.0, 3.5, 5.0, 7.0, 20.0, 45.0, 1e30})});
  }
}

TEST_F(Features, CornersExcludeCandidatesOfLaterChunks) {
  expect_reference_corners(noise(random_, 250, 190, 1, DType::uint8), {1500, 0.01, 5});
  expect_reference_corners(noise(random_, 5, 5000, 1, DType::uint8), {100, 0, 600});
}

// On a GPU, the blocks of these frames decide their candidates together.
TEST_F(Features, CornersOfManyTilesMatchTheCpu) {
  const int side = is_emulated() ? 140 : 1500;
  for (const double min_distance : {2.0, 7.0, 18.5, 31.0}) {
    for (const Samples& image : {scene(side, side), noise(random_, side, side, 1, DType::uint8)}) {
      const CornerOptions options{50'000, 0.001, min_distance};
      EXPECT_EQ(corners(OnGpu(image).view(), options), corners(image.view(), options));
    }
  }
}

TEST_F(Features, TiesGoToTheLaterPixel) {
  const auto checkerboard = [](int x, int y) { return (x / 4 + y / 4) % 2 * 255; };
  expect_reference_corners(drawn(90, 70, checkerboard), {1000, 0.01, 6});
  // Nearly every pixel is a local maximum, so the sort needs two merge passes.
  const auto grid = [](int x, int y) { return (x % 3 == 0 ? 100 : 0) + (y % 3 == 0 ? 100 : 0); };
  expect_reference_corners(drawn(110, 90, grid), {9000, 0, 0});
}

TEST_F(Features, FlatAndTinyImagesHaveNoCornersAndNoFlow) {
  for (const auto [width, height] : {Size{1, 1}, Size{2, 9}, Size{50, 1}, Size{40, 30}}) {
    const Samples grey = drawn(width, height, [](int /*x*/, int /*y*/) { return 90; });
    for (const Engine engine : kEngines) {
      EXPECT_THAT(corners(grey.view(), {}, {.engine = engine}), testing::IsEmpty());
      Floats points{0, 0};
      const Flow flow =
          context_.track(grey.view(), grey.view(), view_of(points), {}, {.engine = engine});
      EXPECT_EQ(flow.points.to_vector<float>(), points);
      EXPECT_EQ(flow.found.to_vector<u8>()[0], 0);
      Tracker tracker(context_, {.corners = {.max_corners = 4}});
      tracker.update(grey.view(), {.engine = engine});
      EXPECT_THAT(tracker.update(grey.view(), {.engine = engine}).to_vector(), testing::IsEmpty());
    }
  }
}

TEST_F(Features, OneIterationMatchesTheReference) {
  const Samples before = scene(60, 50);
  const Samples after = scene(60, 50, -0.4, 0.3);
  for (const int window : {5, 21, 35}) {
    Floats points{0, 0, 30, 25, 59, 20, 7, 49};
    const Floats moved =
        context_
            .track(before.view(), after.view(), view_of(points),
                   {.window = window, .levels = 1, .iterations = 1}, {.engine = Engine::cuda})
            .points.to_vector<float>();
    for (size_t i = 0; i < points.size(); i += 2) {
      const auto [x, y] = reference_step(before, after, static_cast<int>(points[i]),
                                         static_cast<int>(points[i + 1]), window);
      EXPECT_NEAR(moved[i], x, 1e-4);
      EXPECT_NEAR(moved[i + 1], y, 1e-4);
    }
  }
}

TEST_F(Features, WarpAndThreadKernelsMatchTheCpuExactly) {
  for (int round = 0; round < thoroughness(); ++round) {
    for (const int window : {3, 8, 9, 10, 15, 16, 21, 24, 25, 32, 33, 50}) {
      vary_schedule(round + window);
      const int width = random_.among({1, 7, 64, 101, 180});
      const int height = random_.among({2, 45, 90, 131});
      const int count = window < 12 ? 40 : 10;
      expect_engines_agree(scene(width, height), scene(width, height, 2.3, -1.6),
                           random_points(count, width, height, window * 3 / 5),
                           {.window = window, .levels = random_.between(1, 5), .iterations = 8});
    }
  }
}

TEST_F(Features, TheLargestSumsDoNotOverflow) {
  const auto stripes = [](int x, int y) { return (x / 2 + y / 16) % 2 * 255; };
  const Samples before = drawn(140, 140, stripes);
  const Samples after = drawn(140, 140, [&](int x, int y) { return stripes(x + 1, y); });
  for (const int window : {31, 127}) {
    Floats points{70, 70, 3.5, 139};
    const TrackOptions options{.window = window, .levels = 1, .iterations = 1};
    expect_engines_agree(before, after, points, options);
    EXPECT_NEAR(context_.track(before.view(), after.view(), view_of(points), options)
                    .points.to_vector<float>()[0],
                reference_step(before, after, 70, 70, window)[0], 1e-4);
  }
}

TEST_F(Features, NonFiniteAndOutOfBoundsPointsAreNotFound) {
  const Samples grey = scene(50, 50);
  Floats points{NAN, 5, 5, -NAN, INFINITY, 5, 5, -3e38F, 1e10F, 5, -11.01F, 5, 25, 60, 25, 25};
  expect_engines_agree(grey, grey, points, {});
  const Flow flow = context_.track(grey.view(), grey.view(), view_of(points));
  EXPECT_EQ(flow.found.to_vector<u8>(), File({0, 0, 0, 0, 0, 0, 0, 1}));
  EXPECT_TRUE(std::isnan(flow.points.to_vector<float>()[1]));
}

TEST_F(Features, AColourBatchMatchesItsGreyImagesOneByOne) {
  constexpr int kPoints = 6;
  Context small({.workspace_bytes = 128 << 10});  // This workspace forces sub-batches.
  const CornerOptions options{.max_corners = kPoints, .min_distance = 3};
  std::vector<OnGpu> copies;
  ImageList images;
  for (const auto& [mode, channels] : {std::pair{Mode::rgb, 3},
                                       {Mode::bgr, 3},
                                       {Mode::rgba, 4},
                                       {Mode::gray_alpha, 2},
                                       {Mode::cmyk, 4},
                                       {Mode::ycbcr, 3},
                                       {Mode::nv12, 1},
                                       {Mode::gray, 1}}) {
    const Samples image = noise(random_, 2 * random_.between(10, 30), 3 * random_.between(8, 20),
                                channels, DType::uint8);
    images.add(copies.emplace_back(image, 1, 3).view(), mode);
  }
  images.add_missing();
  const Batch greys = context_.convert_color(images, Mode::gray, {.device = Device::cpu()});
  for (const auto& [context, engine] :
       {std::pair{&context_, Engine::cpu}, {&context_, Engine::cuda}, {&small, Engine::cuda}}) {
    const Corners found = context->corners(images, options, {.engine = engine});
    Floats points = found.points.to_vector<float>();
    EXPECT_EQ(found.counts.to_vector<int>().back(), 0);
    std::ranges::transform(points, points.begin(), [](float value) { return value + 0.25F; });
    const Flow flow = context->track(images, greys, {points.data(), found.points.shape()},
                                     {.window = 9}, {.engine = engine});
    for (size_t i = 0; i + 1 < images.size(); ++i) {
      const auto slice = [&](const Tensor& tensor) {
        const Floats all = tensor.to_vector<float>();
        return Floats(&all[2 * kPoints * i], &all[2 * kPoints * (i + 1)]);
      };
      EXPECT_EQ(slice(found.points), corners(greys[i].view(), options)) << i;
      EXPECT_THAT(slice(flow.points),
                  testing::ElementsAreArray(&points[2 * kPoints * i], 2 * kPoints));
    }
    EXPECT_THAT(flow.residuals.to_vector<float>(), testing::Each(0));
    EXPECT_EQ(std::ranges::count(flow.found.to_vector<u8>(), 1), kPoints * (images.size() - 1));
  }
}

TEST_F(Features, AGraphReplaysCornersAndFlow) {
  const OnGpu before(scene(70, 50));
  const OnGpu after(scene(70, 50, 1, 1));
  const CornerOptions options{.max_corners = 12};
  RunOptions detection{.stream = stream_.get(), .workspace = Workspace()};
  RunOptions tracking = detection;
  const Corners found = context_.corners(before.view(), options, detection);
  const Flow flow = context_.track(before.view(), after.view(), found.points, {}, tracking);
  detection.out_tensors = {found.points, found.counts};
  tracking.out_tensors = {flow.points, flow.found, flow.residuals};
  const auto replay = capture(stream_.get(), [&] {
    context_.corners(before.view(), options, detection);
    context_.track(before.view(), after.view(), found.points, {}, tracking);
  });
  const Samples next = scene(70, 50, 3, 2);
  context_.upload(next.view(), {.stream = stream_.get(), .out = {before.view()}});
  replay();
  EXPECT_EQ(bits_of(flow, stream_.get()),
            bits_of(context_.track(next.view(), after.view(),
                                   context_.corners(next.view(), options).points, {}, kOnCpu)));
}

class Trackers : public Features {
 protected:
  static constexpr TrackerOptions kOptions{.corners = {.max_corners = 24, .min_distance = 8},
                                           .flow = {.window = 11}};
  static Samples frame(int number) { return scene(80, 60, 3.5 * number, -1.25 * number); }

  Tracker tracker_{context_, kOptions};
  Tracker reference_{context_, kOptions};
};

TEST_F(Trackers, TrackTheSceneAndReplaceLostPoints) {
  std::map<std::int64_t, TrackedPoint> last;
  std::int64_t next_id = 0;
  for (int number = 0; number < 6; ++number) {
    vary_schedule(number);
    const Samples image = frame(number);
    const auto points = tracker_.update(OnGpu(image).view(), {.device = Device::cpu()}).to_vector();
    ASSERT_EQ(points, reference_.update(image.view()).to_vector());
    ASSERT_EQ(points.size(), kOptions.corners.max_corners);
    for (const TrackedPoint& point : points) {
      EXPECT_TRUE(point.x >= 0 && point.y >= 0 && point.x <= 79 && point.y <= 59);
      if (!last.contains(point.id)) {
        EXPECT_EQ(point.id, next_id++);
        EXPECT_EQ(1, std::ranges::count_if(points, [&](const TrackedPoint& other) {
                    return std::hypot(other.x - point.x, other.y - point.y) < 7.999;
                  }));
      } else if (point.x > 6 && point.x < 68 && point.y > 8 && point.y < 53) {
        EXPECT_NEAR(point.x, last[point.id].x - 3.5, 0.1);
        EXPECT_NEAR(point.y, last[point.id].y + 1.25, 0.1);
      }
    }
    last.clear();
    for (const TrackedPoint& point : points) {
      last[point.id] = point;
    }
  }
  EXPECT_GT(next_id, 24);
  EXPECT_LT(next_id, 48);
}

TEST_F(Trackers, KeepMorePointsThanABlockHasThreads) {
  const TrackerOptions options{.corners = {1100, 0, 2}, .flow = {5, 1, 1}, .max_residual = 10};
  Tracker tracker(context_, options);
  Tracker reference(context_, options);
  Samples image = noise(random_, 170, 150, 1, DType::uint8);
  tracker.update(image.view(), {.engine = Engine::cuda});
  reference.update(image.view());
  std::reverse(image.bytes.begin(), image.bytes.begin() + 170 * 30);
  const auto points = tracker.update(image.view(), {.engine = Engine::cuda}).to_vector();
  EXPECT_EQ(points, reference.update(image.view()).to_vector());
  ASSERT_EQ(points.size(), 1100);
  EXPECT_LT(points[700].id, 1100);
  EXPECT_GE(points[1000].id, 1100);
}

TEST_F(Trackers, RestartWithNewIdsAfterAResetOrASizeChange) {
  for (const Engine engine : kEngines) {
    Tracker tracker(context_, kOptions);
    const auto first_id = [&](const Samples& image) {
      return tracker.update(image.view(), {.engine = engine}).to_vector().at(0).id;
    };
    EXPECT_EQ(first_id(frame(0)), 0);
    EXPECT_THAT(thrown_by([&] { first_id(Samples(9, 9, 1, DType::uint16)); }), HasSubstr("uint16"));
    EXPECT_EQ(first_id(frame(0)), 0);
    tracker.reset();
    EXPECT_EQ(first_id(frame(0)), 24);
    EXPECT_EQ(first_id(scene(81, 60)), 48);
    EXPECT_EQ(first_id(scene(81, 60)), 48);
  }
}

TEST_F(Trackers, MayChangeEngineAndStream) {
  const gpu::OwnedStream other;
  const std::vector<RunOptions> runs{kOnCpu,
                                     {.stream = stream_.get()},
                                     {.stream = other.get()},
                                     {.stream = stream_.get()},
                                     {.stream = other.get()},
                                     kOnCpu};
  std::vector<OnGpu> frames;
  frames.reserve(runs.size());
  std::vector<Tracks> all;
  for (int number = 0; number < std::ssize(runs); ++number) {
    frames.emplace_back(frame(number));
  }
  for (size_t i = 0; i < runs.size(); ++i) {
    if (i == 3) {
      stall(stream_.get());
    }
    all.push_back(tracker_.update(frames[i].view(), runs[i]));
  }
  for (int number = 0; number < std::ssize(runs); ++number) {
    EXPECT_EQ(all[number].to_vector(runs[number].stream),
              reference_.update(frame(number).view()).to_vector());
  }
}

TEST_F(Trackers, NeitherWaitNorAllocate) {
  const OnGpu image(frame(0));
  const auto update = [&] { tracker_.update(image.view(), {.stream = stream_.get()}); };
  update();
  update();
  stream_.drain();
  stall(stream_.get());
  update();
  gpu::Event stalled;
  stalled.record(stream_.get());
  const MemoryUse before = context_.memory_use();
  update();
  update();
  EXPECT_FALSE(stalled.done());
  EXPECT_EQ(context_.memory_use().workspace_bytes, before.workspace_bytes);
  EXPECT_EQ(context_.memory_use().output_bytes, before.output_bytes);
  stream_.drain();
}

TEST_F(Trackers, EachReplayOfAGraphIsAnUpdate) {
  const OnGpu image(frame(0));
  RunOptions run{.stream = stream_.get(), .workspace = Workspace()};
  const Tracks tracks = tracker_.update(image.view(), run);
  reference_.update(frame(0).view());
  run.out_tensors = {tracks.ids, tracks.points, tracks.living};
  const auto replay = capture(stream_.get(), [&] { tracker_.update(image.view(), run); });
  for (int number = 1; number < 4; ++number) {
    context_.upload(frame(number).view(), {.stream = stream_.get(), .out = {image.view()}});
    replay();
    EXPECT_EQ(tracks.to_vector(stream_.get()), reference_.update(frame(number).view()).to_vector());
  }
  tracker_.reset();
  std::string message;
  capture(stream_.get(), [&] { message = thrown_by([&] { tracker_.update(image.view(), run); }); });
  EXPECT_THAT(message, HasSubstr("must follow one on the GPU"));
}

// Returns the bytes of the first tensor, and frees the tensors.
File read_first_tensor(pixrush_tensors* tensors, size_t bytes) {
  File content(bytes);
  EXPECT_EQ(pixrush_tensors_read(tensors, 0, content.data(), bytes, nullptr, nullptr), PIXRUSH_OK);
  pixrush_tensors_free(tensors);
  return content;
}

TEST_F(Trackers, TheCInterfaceGivesTheSameResults) {
  const std::array frames{frame(0), frame(1)};
  std::array images{c_image_of(frames[0]), c_image_of(frames[1])};
  auto detection = sized<pixrush_corner_options>();
  detection.max_corners = 24;
  detection.min_distance = PIXRUSH_THRESHOLD_NONE;
  auto tracking = sized<pixrush_track_options>();
  tracking.window = 11;
  auto run = sized<pixrush_run_options>();
  run.device = "cuda";
  pixrush_context* context = nullptr;
  ASSERT_EQ(pixrush_context_create(nullptr, &context, nullptr), PIXRUSH_OK);

  pixrush_tensors* found = nullptr;
  ASSERT_EQ(pixrush_corners(context, images.data(), 1, &detection, &run, &found, nullptr),
            PIXRUSH_OK);
  std::array entries{sized<pixrush_tensor>(), sized<pixrush_tensor>()};
  ASSERT_EQ(pixrush_tensors_entries(found, entries.data(), 2, nullptr), PIXRUSH_OK);
  pixrush_tensors* results = nullptr;
  ASSERT_EQ(pixrush_track(context, images.data(), &images[1], 1, entries.data(), &tracking, &run,
                          &results, nullptr),
            PIXRUSH_OK);
  const Tensor points = context_.corners(frames[0].view(), {24, 0.01, 0}).points;
  EXPECT_EQ(
      read_first_tensor(results, 24 * 8),
      bits_of(context_.track(frames[0].view(), frames[1].view(), points, kOptions.flow).points));
  EXPECT_EQ(read_first_tensor(found, 24 * 8), bits_of(points));

  detection.min_distance = 8;
  const pixrush_tracker_options options{sizeof options, &detection, &tracking, 0};
  pixrush_tracker* tracker = nullptr;
  ASSERT_EQ(pixrush_tracker_create(context, &options, &tracker, nullptr), PIXRUSH_OK);
  pixrush_context_free(context);  // The tracker outlives its context.
  for (const size_t i : {0, 1, 0}) {
    ASSERT_EQ(pixrush_tracker_update(tracker, &images.at(i), &run, &results, nullptr), PIXRUSH_OK);
    EXPECT_EQ(read_first_tensor(results, 24 * 8),
              bits_of(reference_.update(frames.at(i).view()).ids));
    if (i == 1) {
      EXPECT_EQ(pixrush_tracker_reset(tracker, nullptr), PIXRUSH_OK);
      reference_.reset();
    }
  }
  images[0].status = PIXRUSH_ERROR_TRUNCATED;
  EXPECT_EQ(pixrush_tracker_update(tracker, images.data(), &run, &results, nullptr),
            PIXRUSH_ERROR_TRUNCATED);
  EXPECT_EQ(pixrush_tracker_update(nullptr, images.data(), &run, &results, nullptr),
            PIXRUSH_ERROR_INVALID_ARGUMENT);
  pixrush_tracker_free(tracker);
}

}  // namespace
}  // namespace pixrush::test::features
