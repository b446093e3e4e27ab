/* Convolution and comparison. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_FILTERS_H
#define PIXRUSH_C_FILTERS_H

#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __cplusplus
}
#endif

#endif
