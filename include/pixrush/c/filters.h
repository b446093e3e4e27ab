/* Convolution and comparison. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_FILTERS_H
#define PIXRUSH_C_FILTERS_H

#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What lies left of a row a b c d, and likewise on the other sides. */
typedef int32_t pixrush_border;
enum {
  PIXRUSH_BORDER_DEFAULT = 0,    /* REFLECT101. */
  PIXRUSH_BORDER_REFLECT101 = 1, /* d c b | a b c d */
  PIXRUSH_BORDER_REPLICATE = 2,  /* a a a | a b c d */
  PIXRUSH_BORDER_REFLECT = 3,    /* c b a | a b c d */
  PIXRUSH_BORDER_WRAP = 4,       /* b c d | a b c d */
  PIXRUSH_BORDER_CONSTANT = 5    /* The options' `border_value`. */
};

/* How images of FLOAT16 are summed. FAST lets the GPU round the weights to halves. */
typedef int32_t pixrush_precision;
enum {
  PIXRUSH_PRECISION_DEFAULT = 0, /* ACCURATE. */
  PIXRUSH_PRECISION_ACCURATE = 1,
  PIXRUSH_PRECISION_FAST = 2
};

/* Of all samples' differences: the sum of their sizes, the sum of their squares, or the largest. */
typedef int32_t pixrush_metric;
enum {
  PIXRUSH_METRIC_DEFAULT = 0, /* ABSOLUTE. */
  PIXRUSH_METRIC_ABSOLUTE = 1,
  PIXRUSH_METRIC_SQUARED = 2,
  PIXRUSH_METRIC_LARGEST = 3
};

/* It is not flipped, and its anchor is at half its size, rounded down. */
typedef struct pixrush_kernel {
  size_t size;
  const float* weights; /* Row by row, on the host. */
  int32_t width;
  int32_t height;
} pixrush_kernel;

typedef struct pixrush_separable_kernel {
  size_t size;
  const float* across;
  const float* down; /* By default the same weights, and then `down_count` is 0. */
  int32_t across_count;
  int32_t down_count;
} pixrush_separable_kernel;

/* A kernel size of 0 follows from the sigma, and a sigma of 0 from that size, as in OpenCV. */
typedef struct pixrush_gaussian {
  size_t size;
  double sigma;
  double sigma_down;        /* By default `sigma`. */
  int32_t kernel_size;      /* Odd. */
  int32_t kernel_size_down; /* By default `kernel_size`. */
} pixrush_gaussian;

typedef struct pixrush_filter_options {
  size_t size;
  pixrush_border border;
  float border_value;
  /* Of the result, and by default the image's. Integers round to even, and saturate. */
  pixrush_dtype dtype;
  float scale; /* The result is this times the sum, plus `offset`. By default 1. */
  float offset;
  pixrush_precision precision;
} pixrush_filter_options;

typedef struct pixrush_compare_options {
  size_t size;
  pixrush_metric metric;
  int32_t reserved;
} pixrush_compare_options;

/* Correlates as OpenCV's `filter2D` does, with one kernel for all images or one for each. */
PIXRUSH_API pixrush_status pixrush_filter2d(pixrush_context* context, const pixrush_image* images,
                                            size_t count, const pixrush_kernel* kernels,
                                            size_t kernel_count,
                                            const pixrush_filter_options* options,
                                            const pixrush_run_options* run, pixrush_batch** batch,
                                            pixrush_error** error);
/* The same along the rows and then down the columns, as `sepFilter2D` does. */
PIXRUSH_API pixrush_status pixrush_separable(pixrush_context* context, const pixrush_image* images,
                                             size_t count, const pixrush_separable_kernel* kernels,
                                             size_t kernel_count,
                                             const pixrush_filter_options* options,
                                             const pixrush_run_options* run, pixrush_batch** batch,
                                             pixrush_error** error);
/* On UINT8 and UINT16 it gives the very integers of OpenCV's `GaussianBlur`. */
PIXRUSH_API pixrush_status pixrush_gaussian_blur(
    pixrush_context* context, const pixrush_image* images, size_t count,
    const pixrush_gaussian* kernels, size_t kernel_count, const pixrush_filter_options* options,
    const pixrush_run_options* run, pixrush_batch** batch, pixrush_error** error);
/* Each image's distance from the one target, or from its own: one tensor, `count` of FLOAT64. It is
 * NaN where either is missing. */
PIXRUSH_API pixrush_status pixrush_compare(pixrush_context* context, const pixrush_image* images,
                                           size_t count, const pixrush_image* targets,
                                           size_t target_count,
                                           const pixrush_compare_options* options,
                                           const pixrush_run_options* run, pixrush_tensors** scores,
                                           pixrush_error** error);

#ifdef __cplusplus
}
#endif

#endif
