// Following points through a video.
#pragma once

#include "pixrush/context.hpp"
