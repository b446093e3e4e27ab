/* Resizing. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_RESIZING_H
#define PIXRUSH_C_RESIZING_H

#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How a picture meets a box of another shape. */
typedef int32_t pixrush_fit;
enum {
  PIXRUSH_FIT_DEFAULT = 0, /* STRETCH for a resize, and COVER for a load. */
  PIXRUSH_FIT_STRETCH = 1, /* It fills the box, and loses its proportions. */
  PIXRUSH_FIT_CONTAIN = 2, /* The largest that fits within the box. */
  PIXRUSH_FIT_COVER = 3,   /* It fills the box, and is cut about its centre. */
  PIXRUSH_FIT_PAD = 4      /* As CONTAIN, in the middle of the box. */
};

/* Pillow's filters. */
typedef int32_t pixrush_resampling;
enum {
  PIXRUSH_RESAMPLING_DEFAULT = 0, /* BICUBIC for a resize, and BILINEAR for a load. */
  PIXRUSH_RESAMPLING_NEAREST = 1,
  PIXRUSH_RESAMPLING_BOX = 2,
  PIXRUSH_RESAMPLING_BILINEAR = 3,
  PIXRUSH_RESAMPLING_BICUBIC = 4,
  PIXRUSH_RESAMPLING_LANCZOS = 5
};

/* Which axis is resized first: as in Pillow 12, or as in Pillow 13, the default. Bytes are rounded
 * between the two, so this can move a result by a level or so. */
typedef int32_t pixrush_pass_order;
enum {
  PIXRUSH_PASS_ORDER_DEFAULT = 0,
  PIXRUSH_PASS_ORDER_PILLOW12 = 1,
  PIXRUSH_PASS_ORDER_PILLOW13 = 2
};

typedef struct pixrush_resize_options {
  size_t size;
  /* What PAD puts around the picture, in the samples' own range: one value for all colours, or one
   * for each, and then any for alpha, which is otherwise opaque. By default transparent black. */
  const double* fill;
  size_t fill_count;
  int32_t width;
  int32_t height;
  pixrush_fit fit;
  pixrush_resampling filter;
  int32_t no_enlarge; /* A picture that CONTAIN or PAD would enlarge keeps its size. */
  pixrush_pass_order order;
} pixrush_resize_options;

/* On 8 bits it gives the very pixels of Pillow's `resize`. */
PIXRUSH_API pixrush_status pixrush_resize(pixrush_context* context, const pixrush_image* images,
                                          size_t count, const pixrush_resize_options* options,
                                          const pixrush_run_options* run, pixrush_batch** batch,
                                          pixrush_error** error);

#ifdef __cplusplus
}
#endif

#endif
