/* From files to a model's input. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_LOADING_H
#define PIXRUSH_C_LOADING_H

#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __cplusplus
}
#endif

#endif
