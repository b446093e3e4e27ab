/* Resizing. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_RESIZING_H
#define PIXRUSH_C_RESIZING_H

#include "pixrush/c/codecs.h"
#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How an image is fitted to a box of another aspect ratio. */
typedef int32_t pixrush_fit;
enum {
  PIXRUSH_FIT_DEFAULT = 0, /* The default is STRETCH for a resize, and COVER for a load. */
  PIXRUSH_FIT_STRETCH = 1, /* The image fills the box, and loses its aspect ratio. */
  PIXRUSH_FIT_CONTAIN = 2, /* The image gets the largest size that fits within the box. */
  PIXRUSH_FIT_COVER = 3,   /* The image fills the box, and is cropped about its centre. */
  PIXRUSH_FIT_PAD = 4      /* The image is resized as for CONTAIN, and centred in the box. */
};

/* Pillow's resampling filters. */
typedef int32_t pixrush_resampling;
enum {
  PIXRUSH_RESAMPLING_DEFAULT = 0, /* The default is BICUBIC to resize, and BILINEAR to load. */
  PIXRUSH_RESAMPLING_NEAREST = 1,
  PIXRUSH_RESAMPLING_BOX = 2,
  PIXRUSH_RESAMPLING_BILINEAR = 3,
  PIXRUSH_RESAMPLING_BICUBIC = 4,
  PIXRUSH_RESAMPLING_LANCZOS = 5
};

/* Which axis is resized first: as in Pillow 12, or by default as in Pillow 13. 8-bit samples are
 * rounded between the two passes, so the order can change a result by about one level. */
typedef int32_t pixrush_pass_order;
enum {
  PIXRUSH_PASS_ORDER_DEFAULT = 0,
  PIXRUSH_PASS_ORDER_PILLOW12 = 1,
  PIXRUSH_PASS_ORDER_PILLOW13 = 2
};

typedef struct pixrush_resize_options {
  size_t size;
  /* The colour that PAD puts around the picture, in the samples' own range. Give one value for all
   * colour channels or one for each, and optionally one more for alpha, which is otherwise opaque.
   * The default is transparent black. */
  const double* fill;
  size_t fill_count;
  int32_t width;
  int32_t height;
  pixrush_fit fit;
  pixrush_resampling filter;
  int32_t no_enlarge; /* A picture that CONTAIN or PAD would enlarge keeps its size. */
  pixrush_pass_order order;
  /* A pair of width and height for each image, in place of `width` and `height`, which are then 0.
   */
  const int32_t* sizes;
  size_t size_count;
  /* `crops` and `flips` each have no entries, one for all images, or one for each. An image is
   * cropped before it is resized, and a flip that is not 0 mirrors the result's left and right. */
  const pixrush_crop* crops;
  size_t crop_count;
  const uint8_t* flips;
  size_t flip_count;
} pixrush_resize_options;

/* Resizes the images. On 8-bit samples the pixels equal those of Pillow's `resize`. */
PIXRUSH_API pixrush_status pixrush_resize(pixrush_context* context, const pixrush_image* images,
                                          size_t count, const pixrush_resize_options* options,
                                          const pixrush_run_options* run, pixrush_batch** batch,
                                          pixrush_error** error);

#ifdef __cplusplus
}
#endif

#endif
