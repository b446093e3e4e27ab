/* Pyramids and blending. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_PYRAMIDS_H
#define PIXRUSH_C_PYRAMIDS_H

#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Halves the images. Integer results equal those of OpenCV's `pyrDown`. */
PIXRUSH_API pixrush_status pixrush_pyr_down(pixrush_context* context, const pixrush_image* images,
                                            size_t count, const pixrush_run_options* run,
                                            pixrush_batch** batch, pixrush_error** error);

typedef struct pixrush_pyr_up_options {
  size_t size;
  /* The results' sizes, as pairs of width and height: none for twice the input's size, one for all
   * images, or one for each. A side may be twice the input's, or one pixel less. */
  const int32_t* sizes;
  size_t size_count;
} pixrush_pyr_up_options;

/* Doubles the images. Integer results equal those of OpenCV's `pyrUp`. */
PIXRUSH_API pixrush_status pixrush_pyr_up(pixrush_context* context, const pixrush_image* images,
                                          size_t count, const pixrush_pyr_up_options* options,
                                          const pixrush_run_options* run, pixrush_batch** batch,
                                          pixrush_error** error);

typedef struct pixrush_pyramid_options {
  size_t size;
  /* The number of levels including the full size, at most 32. By default there are enough to reduce
   * the largest image to one pixel. */
  int32_t levels;
  int32_t reserved;
} pixrush_pyramid_options;

/* Builds each image's Gaussian pyramid. The batch, like `out`, has the `count` images of the first
 * level, then those of the second, and so on. */
PIXRUSH_API pixrush_status pixrush_gaussian_pyramid(pixrush_context* context,
                                                    const pixrush_image* images, size_t count,
                                                    const pixrush_pyramid_options* options,
                                                    const pixrush_run_options* run,
                                                    pixrush_batch** batch, pixrush_error** error);
/* Builds each image's Laplacian pyramid, in the same order. A level is the Gaussian level minus the
 * next Gaussian level, enlarged. The last level is the Gaussian level itself. The levels are INT16
 * for images of UINT8, and otherwise FLOAT32. */
PIXRUSH_API pixrush_status pixrush_laplacian_pyramid(pixrush_context* context,
                                                     const pixrush_image* images, size_t count,
                                                     const pixrush_pyramid_options* options,
                                                     const pixrush_run_options* run,
                                                     pixrush_batch** batch, pixrush_error** error);

typedef struct pixrush_collapse_options {
  size_t size;
  pixrush_dtype dtype; /* The default is UINT8 for levels of INT16, and otherwise FLOAT32. */
  int32_t reserved;
} pixrush_collapse_options;

/* Reconstructs the images from their Laplacian pyramids. `images` has `count` times `levels`
 * entries, in the order that pixrush_laplacian_pyramid gives. */
PIXRUSH_API pixrush_status pixrush_collapse(pixrush_context* context, const pixrush_image* images,
                                            size_t count, size_t levels,
                                            const pixrush_collapse_options* options,
                                            const pixrush_run_options* run, pixrush_batch** batch,
                                            pixrush_error** error);

/* Which of an image's pixels under a mask of 0 count as picture. Such pixels have no weight, but
 * they show how the image continues past a seam. The image's colours are extended over the other
 * masked pixels. */
typedef int32_t pixrush_coverage;
enum {
  /* All masked pixels, except the black around a warped tile and the fringe that interpolation or
   * JPEG leaves beside it. Where such a fringe has weight, the other images take precedence. */
  PIXRUSH_COVERAGE_AUTO = 0,
  PIXRUSH_COVERAGE_MASK = 1, /* No masked pixels, so their values have no effect. */
  PIXRUSH_COVERAGE_FULL = 2  /* All masked pixels. */
};

enum { PIXRUSH_BANDS_NONE = -1 }; /* As `bands`, this constant gives a plain weighted mean. */

typedef struct pixrush_blend_options {
  size_t size;
  /* Null, or one mask for each image. A mask is one channel of the image's size, and gives its
   * weight relative to the other images. An entry without `data` has full weight, which is 255 for
   * UINT8 and 1 for floats. */
  const pixrush_image* masks;
  /* Null, or for each image the x and y of its top left pixel. What falls outside the canvas is
   * left out. */
  const int32_t* offsets;
  /* The canvas starts at (0, 0). By default it reaches the images' furthest edges, and if any
   * offset is negative it is the bounding box of all images. Pixels without any weight are 0. */
  int32_t canvas_width;
  int32_t canvas_height;
  int32_t bands; /* How many times the canvas is halved, at most 16. The default is 5. */
  pixrush_coverage coverage;
} pixrush_blend_options;

/* Blends the images on one canvas, with multi-band blending. The canvas is the batch's one image.
 * Entries that had failed are left out. */
PIXRUSH_API pixrush_status pixrush_blend(pixrush_context* context, const pixrush_image* images,
                                         size_t count, const pixrush_blend_options* options,
                                         const pixrush_run_options* run, pixrush_batch** batch,
                                         pixrush_error** error);

#ifdef __cplusplus
}
#endif

#endif
