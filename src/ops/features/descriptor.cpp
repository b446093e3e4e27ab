#include "ops/features/corner_detector.hpp"
#include "ops/features/optical_flow.hpp"

namespace pixrush::ops::features {
namespace {

constexpr TaskSpec kCornersTask{"corners",
                                TaskKind::operate,
                                {11e-6, 4.2e-6, 4.3e-9, 0, 3.2e-10},
                                {39e-6, 0.25e-6, 2.5e-11, 0, 5.9e-12}};
constexpr TaskSpec kTrackTask{"track",
                              TaskKind::operate,
                              {39e-6, 0.54e-6, 1.0e-9, 2.8e-9},
                              {7.6e-6, 0.3e-6, 6.1e-12, 5.5e-12}};

}  // namespace

Work corners_work(const ImageView& image, int points) {
  constexpr double kPixelsPerPoint = 1000;  // Selecting a point takes as long as this many pixels.
  Work work = single_pass(kCornersTask, image, 0);
  work.samples = pixels_in(image);
  work.serial = work.samples + std::min(kPixelsPerPoint * points, 10 * work.samples);
  work.out_bytes = 2.0 * sizeof(float) * points;
  return work;
}

Work track_work(const ImageView& image, double points, const TrackOptions& options) {
  Work work =
      single_pass(kTrackTask, image, 0, points * options.window * options.window * options.levels);
  work.samples = 2 * pixels_in(image);
  work.in_bytes *= 2;
  work.out_bytes = (3 * sizeof(float) + 1) * points;
  work.steps = options.levels + 1;
  return work;
}

constinit const OperatorDescriptor kCorners = {
    .kind = OperationKind::corners,
    .name = "corners",
    .task = &kCornersTask,
    .work = [](const Job& job, const ImageView& image) { return corners_work(image, job.points); },
    .call =
        [](const SampleCall& sample, const RunOptions& run) {
          sample.context->corners(sample.images, {.max_corners = sample.job->points}, run);
        },
    .calibration_jobs = default_job};

constinit const OperatorDescriptor kTrack = {
    .kind = OperationKind::track,
    .name = "track",
    .task = &kTrackTask,
    .work = [](const Job& job,
               const ImageView& image) { return track_work(image, job.points, {}); },
    .call =
        [](const SampleCall& sample, const RunOptions& run) {
          sample.context->track(sample.images, sample.other_images.front(), sample.tensors.front(),
                                {}, run);
        },
    .prepare =
        [](SampleCall& sample) {
          Context& context = *sample.context;
          sample.other_images.emplace_back(context.gaussian_blur(sample.images, {{.size = 3}}));
          sample.tensors = {context.corners(sample.images, {sample.job->points, 0, 1}).points};
        },
    .calibration_jobs = [] { return std::vector<Job>{{.points = 200}, {.points = 4000}}; }};

}  // namespace pixrush::ops::features
