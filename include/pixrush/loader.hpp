// Batches for training, read ahead.
#pragma once

#include "pixrush/context.hpp"
