/* Pyramids and blending. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_PYRAMIDS_H
#define PIXRUSH_C_PYRAMIDS_H

#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __cplusplus
}
#endif

#endif
