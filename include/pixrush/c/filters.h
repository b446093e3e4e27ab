/* Convolution and comparison. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_FILTERS_H
#define PIXRUSH_C_FILTERS_H

#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How an image is extended past its edges. The examples show what lies left of a row a b c d. */
typedef int32_t pixrush_border;
enum {
  PIXRUSH_BORDER_DEFAULT = 0,    /* The default is REFLECT101. */
  PIXRUSH_BORDER_REFLECT101 = 1, /* d c b | a b c d */
  PIXRUSH_BORDER_REPLICATE = 2,  /* a a a | a b c d */
  PIXRUSH_BORDER_REFLECT = 3,    /* c b a | a b c d */
  PIXRUSH_BORDER_WRAP = 4,       /* b c d | a b c d */
  PIXRUSH_BORDER_CONSTANT = 5    /* The options' `border_value`. */
};

/* How images of FLOAT16 are summed. FAST lets the GPU round the weights to FLOAT16. */
typedef int32_t pixrush_precision;
enum {
  PIXRUSH_PRECISION_DEFAULT = 0, /* The default is ACCURATE. */
  PIXRUSH_PRECISION_ACCURATE = 1,
  PIXRUSH_PRECISION_FAST = 2
};

/* The distance between two images: the sum of the samples' absolute differences, the sum of their
 * squared differences, or the largest absolute difference. */
typedef int32_t pixrush_metric;
enum {
  PIXRUSH_METRIC_DEFAULT = 0, /* The default is ABSOLUTE. */
  PIXRUSH_METRIC_ABSOLUTE = 1,
  PIXRUSH_METRIC_SQUARED = 2,
  PIXRUSH_METRIC_LARGEST = 3
};

/* A kernel is not flipped, and its anchor is at half its size, rounded down. */
typedef struct pixrush_kernel {
  size_t size;
  const float* weights; /* The weights, row by row, in host memory. */
  int32_t width;
  int32_t height;
} pixrush_kernel;

typedef struct pixrush_separable_kernel {
  size_t size;
  const float* across;
  /* The vertical weights. If this is null and `down_count` is 0, `across` is used. */
  const float* down;
  int32_t across_count;
  int32_t down_count;
} pixrush_separable_kernel;

/* A kernel size of 0 is derived from the sigma, and a sigma of 0 from that size, as in OpenCV. */
typedef struct pixrush_gaussian {
  size_t size;
  double sigma;
  double sigma_down;        /* The vertical sigma, by default `sigma`. */
  int32_t kernel_size;      /* The number of weights, which is odd. */
  int32_t kernel_size_down; /* The vertical size, by default `kernel_size`. */
} pixrush_gaussian;

typedef struct pixrush_filter_options {
  size_t size;
  pixrush_border border;
  float border_value;
  /* The result's sample type, by default the image's. Integers round ties to even, and saturate. */
  pixrush_dtype dtype;
  float scale; /* The result is `scale` times the sum, plus `offset`. The default scale is 1. */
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
/* Filters along the rows and then down the columns, as OpenCV's `sepFilter2D` does. */
PIXRUSH_API pixrush_status pixrush_separable(pixrush_context* context, const pixrush_image* images,
                                             size_t count, const pixrush_separable_kernel* kernels,
                                             size_t kernel_count,
                                             const pixrush_filter_options* options,
                                             const pixrush_run_options* run, pixrush_batch** batch,
                                             pixrush_error** error);
/* Blurs with a Gaussian. On UINT8 and UINT16 the results equal those of OpenCV's `GaussianBlur`. */
PIXRUSH_API pixrush_status pixrush_gaussian_blur(
    pixrush_context* context, const pixrush_image* images, size_t count,
    const pixrush_gaussian* kernels, size_t kernel_count, const pixrush_filter_options* options,
    const pixrush_run_options* run, pixrush_batch** batch, pixrush_error** error);
/* Measures each image's distance from its target. Give one target for all images, or one for each.
 * The result is one tensor, `count` of FLOAT64, which is NaN where the image or its target is
 * missing. */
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
