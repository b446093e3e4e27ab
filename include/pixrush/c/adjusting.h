/* Colour adjustments. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_ADJUSTING_H
#define PIXRUSH_C_ADJUSTING_H

#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whose arithmetic the adjustments follow. Pillow rounds down up to 13.0, and to the nearest level
 * from 13.1 on, which is the default. */
typedef int32_t pixrush_rounding;
enum {
  PIXRUSH_ROUNDING_DEFAULT = 0,
  PIXRUSH_ROUNDING_PILLOW12 = 1,
  PIXRUSH_ROUNDING_PILLOW13_1 = 2
};

/* The steps run in the order of these fields. Each is null, which leaves the step out, or has
 * `count` values. Alpha is not changed. */
typedef struct pixrush_adjust_options {
  size_t size;
  size_t count; /* This is 1, which is the default, or the number of images. */
  /* The factors of Pillow's `ImageEnhance`, of which 1 changes nothing. */
  const double* brightness;
  const double* contrast;
  const double* saturation;
  const double* hue;        /* The fraction of a turn from -0.5 to 0.5, as in torchvision. */
  const double* sharpness;  /* A factor of `ImageEnhance`. */
  const int32_t* posterize; /* The number of top bits to keep, from 0 to 8. */
  const double* solarize;   /* The level from which samples are inverted, from 0 to 256. */
  /* A value that is not 0 applies the function of Pillow's `ImageOps`. */
  const uint8_t* autocontrast;
  const uint8_t* equalize;
  const uint8_t* invert;
  pixrush_rounding rounding;
  int32_t reserved;
} pixrush_adjust_options;

/* Adjusts the colours of 8-bit images, with the results of Pillow. */
PIXRUSH_API pixrush_status pixrush_adjust(pixrush_context* context, const pixrush_image* images,
                                          size_t count, const pixrush_adjust_options* options,
                                          const pixrush_run_options* run, pixrush_batch** batch,
                                          pixrush_error** error);

#ifdef __cplusplus
}
#endif

#endif
