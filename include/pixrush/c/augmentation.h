/* The random changes that a loader makes to each row. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_AUGMENTATION_H
#define PIXRUSH_C_AUGMENTATION_H

#include "pixrush/c/adjusting.h"
#include "pixrush/c/resizing.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The augmentations of torchvision. They follow the crop, the resize and the flip, in the order of
 * these fields. One whose probability or number of operations is 0 is left out. */
typedef struct pixrush_augmentation {
  size_t size;
  int32_t rand_augment_operations; /* From 0 to 16. torchvision's default is 2. */
  int32_t rand_augment_magnitude;  /* From 0 to 30. torchvision's default is 9. */
  int32_t trivial_augment;         /* `TrivialAugmentWide`, if this is not 0. */
  /* The filter of shears and rotations, as for pixrush_warp. They uncover the load's `fill`. */
  pixrush_resampling augment_filter;
  /* `ColorJitter`. A strength s gives a factor from max(0, 1 - s) to 1 + s, or for the hue a shift
   * from -s to s. */
  double jitter_probability;
  double jitter_brightness;
  double jitter_contrast;
  double jitter_saturation;
  double jitter_hue;
  double gray_probability;
  /* Pillow's `GaussianBlur`, with a sigma that is by default from 0.1 to 2, and at most 12. */
  double blur_probability;
  double blur_min_sigma;
  double blur_max_sigma;
  double solarize_probability;
  double solarize_threshold; /* By default 128. */
  /* `RandomErasing`, whose box is zeros in the row. Its share of the area is by default from 0.02
   * to 0.33, and its height divided by its width from 0.3 to 3.3. */
  double erase_probability;
  double erase_min_scale;
  double erase_max_scale;
  double erase_min_ratio;
  double erase_max_ratio;
  pixrush_rounding rounding;
  int32_t reserved;
} pixrush_augmentation;

typedef int32_t pixrush_augment_kind;
enum {
  PIXRUSH_AUGMENT_SHEAR_X = 0, /* The value is the tangent of the angle. */
  PIXRUSH_AUGMENT_SHEAR_Y = 1,
  PIXRUSH_AUGMENT_TRANSLATE_X = 2, /* The value is in pixels. */
  PIXRUSH_AUGMENT_TRANSLATE_Y = 3,
  PIXRUSH_AUGMENT_ROTATE = 4,     /* The value is in degrees, anticlockwise. */
  PIXRUSH_AUGMENT_BRIGHTNESS = 5, /* For the adjustments, the value is as in pixrush_adjust. */
  PIXRUSH_AUGMENT_SATURATION = 6,
  PIXRUSH_AUGMENT_CONTRAST = 7,
  PIXRUSH_AUGMENT_SHARPNESS = 8,
  PIXRUSH_AUGMENT_POSTERIZE = 9,
  PIXRUSH_AUGMENT_SOLARIZE = 10,
  PIXRUSH_AUGMENT_AUTOCONTRAST = 11,
  PIXRUSH_AUGMENT_EQUALIZE = 12,
  PIXRUSH_AUGMENT_HUE = 13,
  PIXRUSH_AUGMENT_GRAY = 14,
  PIXRUSH_AUGMENT_BLUR = 15 /* The value is sigma. */
};

/* One change that was made to a row. This struct does not grow. */
typedef struct pixrush_augment_step {
  double value;
  pixrush_augment_kind kind;
  int32_t reserved;
} pixrush_augment_step;

#ifdef __cplusplus
}
#endif

#endif
