/* Corners and tracking. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_FEATURES_H
#define PIXRUSH_C_FEATURES_H

#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __cplusplus
}
#endif

#endif
