/* Pyramids and blending. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_PYRAMIDS_H
#define PIXRUSH_C_PYRAMIDS_H

#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The very integers of OpenCV's `pyrDown`. */
PIXRUSH_API pixrush_status pixrush_pyr_down(pixrush_context* context, const pixrush_image* images,
                                            size_t count, const pixrush_run_options* run,
                                            pixrush_batch** batch, pixrush_error** error);

typedef struct pixrush_pyr_up_options {
  size_t size;
  /* Pairs of width and height: none for twice the size, one for all images, or one for each. A side
   * may be one pixel less than twice. */
  const int32_t* sizes;
  size_t size_count;
} pixrush_pyr_up_options;

/* The very integers of OpenCV's `pyrUp`. */
PIXRUSH_API pixrush_status pixrush_pyr_up(pixrush_context* context, const pixrush_image* images,
                                          size_t count, const pixrush_pyr_up_options* options,
                                          const pixrush_run_options* run, pixrush_batch** batch,
                                          pixrush_error** error);

typedef struct pixrush_pyramid_options {
  size_t size;
  /* With the one of full size, and at most 32. By default as many as take the largest image down to
   * one pixel. */
  int32_t levels;
  int32_t reserved;
} pixrush_pyramid_options;

/* The batch, like `out`, has the `count` images of the first level, then those of the second, and
 * so on. */
PIXRUSH_API pixrush_status pixrush_gaussian_pyramid(pixrush_context* context,
                                                    const pixrush_image* images, size_t count,
                                                    const pixrush_pyramid_options* options,
                                                    const pixrush_run_options* run,
                                                    pixrush_batch** batch, pixrush_error** error);
/* Likewise. Each level is the Gaussian one less the next, enlarged, and the last is the Gaussian
 * one. They are INT16 for UINT8, and otherwise FLOAT32. */
PIXRUSH_API pixrush_status pixrush_laplacian_pyramid(pixrush_context* context,
                                                     const pixrush_image* images, size_t count,
                                                     const pixrush_pyramid_options* options,
                                                     const pixrush_run_options* run,
                                                     pixrush_batch** batch, pixrush_error** error);

typedef struct pixrush_collapse_options {
  size_t size;
  pixrush_dtype dtype; /* By default UINT8 for levels of INT16, and otherwise FLOAT32. */
  int32_t reserved;
} pixrush_collapse_options;

/* Undoes that. `images` has `count` times `levels` entries, in the same order. */
PIXRUSH_API pixrush_status pixrush_collapse(pixrush_context* context, const pixrush_image* images,
                                            size_t count, size_t levels,
                                            const pixrush_collapse_options* options,
                                            const pixrush_run_options* run, pixrush_batch** batch,
                                            pixrush_error** error);

/* Which of an image's pixels under a mask of 0 are picture. Those have no weight, but they show how
 * the image goes on past a seam. Over the others, its colours are extended. */
typedef int32_t pixrush_coverage;
enum {
  /* All but the black around a warped tile, and the fringe that interpolation or JPEG leaves beside
   * it. Where such a fringe has weight, it yields to the other images. */
  PIXRUSH_COVERAGE_AUTO = 0,
  PIXRUSH_COVERAGE_MASK = 1, /* None, so what lies there has no effect. */
  PIXRUSH_COVERAGE_FULL = 2  /* All. */
};

enum { PIXRUSH_BANDS_NONE = -1 }; /* A plain weighted mean. */

typedef struct pixrush_blend_options {
  size_t size;
  /* Null, or for each image one channel of its size: its weight, relative to the others'. An entry
   * without `data` is full: 255 for UINT8, and 1 for floats. */
  const pixrush_image* masks;
  /* Null, or for each image the x and y of its top left pixel. What falls outside the canvas is
   * left out. */
  const int32_t* offsets;
  /* The canvas starts at (0, 0). By default it reaches to the images' furthest edges, and if any
   * offset is negative it is the box around all images. Where no image has weight, it is 0. */
  int32_t canvas_width;
  int32_t canvas_height;
  int32_t bands; /* How often the canvas is halved, at most 16. By default 5. */
  pixrush_coverage coverage;
} pixrush_blend_options;

/* Blends the images on one canvas, band by band. That is the batch's one image. Entries that had
 * failed are left out. */
PIXRUSH_API pixrush_status pixrush_blend(pixrush_context* context, const pixrush_image* images,
                                         size_t count, const pixrush_blend_options* options,
                                         const pixrush_run_options* run, pixrush_batch** batch,
                                         pixrush_error** error);

#ifdef __cplusplus
}
#endif

#endif
