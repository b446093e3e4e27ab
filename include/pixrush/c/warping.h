/* Affine and perspective transforms. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_WARPING_H
#define PIXRUSH_C_WARPING_H

#include "pixrush/c/resizing.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The coefficients a to h of Pillow's `transform`. The result's point (x, y) shows the image's
 * point (a x + b y + c, d x + e y + f) / (g x + h y + 1). The top left pixel covers the square from
 * (0, 0) to (1, 1). */
typedef struct pixrush_warp_matrix {
  size_t size;
  double coefficients[8];
  /* If this is 0, g and h must be 0. With NEAREST, Pillow rounds the two kinds differently. */
  int32_t perspective;
  int32_t reserved;
} pixrush_warp_matrix;

typedef struct pixrush_warp_options {
  size_t size;
  const double* fill; /* The colour outside the image, as in pixrush_resize_options. */
  size_t fill_count;
  int32_t width; /* By default each result has its image's width and height. */
  int32_t height;
  pixrush_resampling filter; /* The filter is NEAREST, which is the default, BILINEAR or BICUBIC. */
  int32_t reserved;
} pixrush_warp_options;

/* Warps the images, with one matrix for all or one for each. On 8-bit samples the pixels equal
 * those of Pillow's `transform`. */
PIXRUSH_API pixrush_status pixrush_warp(pixrush_context* context, const pixrush_image* images,
                                        size_t count, const pixrush_warp_matrix* matrices,
                                        size_t matrix_count, const pixrush_warp_options* options,
                                        const pixrush_run_options* run, pixrush_batch** batch,
                                        pixrush_error** error);

#ifdef __cplusplus
}
#endif

#endif
