/* Conversion between modes. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_COLOR_H
#define PIXRUSH_C_COLOR_H

#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Converts images to another mode as Pillow's `convert` does, and to and from YCbCr as
 * libjpeg-turbo does. The default mode is RGB, and YCBCR gives three channels of full size. */
PIXRUSH_API pixrush_status pixrush_convert_color(pixrush_context* context,
                                                 const pixrush_image* images, size_t count,
                                                 pixrush_mode to, const pixrush_run_options* run,
                                                 pixrush_batch** batch, pixrush_error** error);

#ifdef __cplusplus
}
#endif

#endif
