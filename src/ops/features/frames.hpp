// The frames of a call, and their pyramids on either engine.
#pragma once

#include <string_view>

#include "ops/features/pyramid.hpp"
#include "ops/operator.hpp"
#include "pixrush/image_list.hpp"

namespace pixrush::ops::features {

// Throws unless every image can be read as grey. Messages name an image as "`role` `index`".
void check_frames(const ImageList& images, std::string_view role);

// `view` is the image in the memory of the engine that runs.
Frame frame_of(const ImageList& images, size_t index, const ImageView& view);

void read_gray_row(const Frame& frame, int y, u8* gray);

// Builds the pyramids on the CPU. Each job's memory must be given as a pointer.
void make_pyramids(std::span<const PyramidJob> jobs, const Host& host);
void plan_pyramids(const std::vector<PyramidJob>& jobs, gpu::LaunchPlan& launches);

}  // namespace pixrush::ops::features
