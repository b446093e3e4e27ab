#pragma once

#include "ops/descriptor.hpp"

namespace pixrush::ops::features {

extern const OperatorDescriptor kCorners;
extern const OperatorDescriptor kTrack;

Work corners_work(const ImageView& image, int points);
// Returns the work for one pair of images.
Work track_work(const ImageView& image, double points, const TrackOptions& options);

}  // namespace pixrush::ops::features
