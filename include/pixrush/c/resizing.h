/* Resizing and colour. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_RESIZING_H
#define PIXRUSH_C_RESIZING_H

#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __cplusplus
}
#endif

#endif
