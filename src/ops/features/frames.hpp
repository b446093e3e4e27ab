// The frames of a call, and their pyramids on either engine.
#pragma once

#include <string_view>

#include "ops/features/pyramid.hpp"
#include "ops/operator.hpp"
#include "pixrush/image_list.hpp"

namespace pixrush::ops::features {

// Throws unless each image can be taken as grey. Messages call an entry "`role` `index`".
void check_frames(const ImageList& images, std::string_view role);

// `view` is the entry as the engine has it.
Frame frame_of(const ImageList& images, size_t index, const ImageView& view);

void read_gray_row(const Frame& frame, int y, u8* gray);

// On the host each job has its own memory.
void make_pyramids(std::span<const PyramidJob> jobs, const Host& host);
void plan_pyramids(const std::vector<PyramidJob>& jobs, gpu::LaunchPlan& launches);

}  // namespace pixrush::ops::features
