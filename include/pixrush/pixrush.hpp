// pixrush: exact image codecs and operators on the GPU. This header brings in the whole C++
// interface.
#pragma once

#include "pixrush/context.hpp"
#include "pixrush/device.hpp"
#include "pixrush/encoding.hpp"
#include "pixrush/error.hpp"
#include "pixrush/features.hpp"
#include "pixrush/filters.hpp"
#include "pixrush/image.hpp"
#include "pixrush/image_list.hpp"
#include "pixrush/info.hpp"
#include "pixrush/loader.hpp"
#include "pixrush/loading.hpp"
#include "pixrush/mjpeg.hpp"
#include "pixrush/operators.hpp"
#include "pixrush/options.hpp"
#include "pixrush/pyramids.hpp"
#include "pixrush/resizing.hpp"
#include "pixrush/source.hpp"
#include "pixrush/tensor.hpp"
#include "pixrush/tracker.hpp"
