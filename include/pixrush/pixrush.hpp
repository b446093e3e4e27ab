// pixrush: exact image codecs on the GPU. This header brings in the whole C++ interface.
#pragma once

#include "pixrush/context.hpp"
#include "pixrush/device.hpp"
#include "pixrush/encoding.hpp"
#include "pixrush/error.hpp"
#include "pixrush/image.hpp"
#include "pixrush/image_list.hpp"
#include "pixrush/info.hpp"
#include "pixrush/mjpeg.hpp"
#include "pixrush/options.hpp"
#include "pixrush/source.hpp"
