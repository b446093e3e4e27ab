/* Corners and tracking. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_FEATURES_H
#define PIXRUSH_C_FEATURES_H

#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

/* These calls take images of UINT8, and colour as its grey. Points are x and y. */

typedef struct pixrush_tracker pixrush_tracker;

/* A field of type double that is 0 has its default. This stands for 0 itself. */
enum { PIXRUSH_THRESHOLD_NONE = -1 };

typedef struct pixrush_corner_options {
  size_t size;
  double quality;      /* The least score, as a share of the image's best. By default 0.01. */
  double min_distance; /* In pixels. By default 7. */
  int32_t max_corners; /* Of each image. By default 1000. */
  int32_t reserved;
} pixrush_corner_options;

/* Shi and Tomasi's corners, as OpenCV's `goodFeaturesToTrack` picks them. It makes two tensors:
 * `count` x `max_corners` x 2 of FLOAT32, the best first and then NaN, and `count` of INT32, which
 * say how many each image has. */
PIXRUSH_API pixrush_status pixrush_corners(pixrush_context* context, const pixrush_image* images,
                                           size_t count, const pixrush_corner_options* options,
                                           const pixrush_run_options* run,
                                           pixrush_tensors** corners, pixrush_error** error);

typedef struct pixrush_track_options {
  size_t size;
  double epsilon;        /* A level ends with a step no longer than this. By default 0.01 pixel. */
  double min_eigenvalue; /* A window with less has too little texture. By default 0.0001. */
  int32_t window;        /* Its side: 3 to 127, and by default 21. */
  int32_t levels;        /* With the one of full size. By default 4. */
  int32_t iterations;    /* The most on one level. By default 30. */
  int32_t reserved;
} pixrush_track_options;

/* Follows points from each image `before` to its partner `after`, as OpenCV's
 * `calcOpticalFlowPyrLK` does. `points` is `count` x K x 2 of FLOAT32, or K x 2 for one pair. It
 * makes three tensors with the same leading axes: the points; whether each was found, of UINT8; and
 * the mean absolute difference over its window, of FLOAT32. */
PIXRUSH_API pixrush_status pixrush_track(pixrush_context* context, const pixrush_image* before,
                                         const pixrush_image* after, size_t count,
                                         const pixrush_tensor* points,
                                         const pixrush_track_options* options,
                                         const pixrush_run_options* run, pixrush_tensors** flow,
                                         pixrush_error** error);

typedef struct pixrush_tracker_options {
  size_t size;
  const pixrush_corner_options* corners; /* `max_corners` is the most that live at one time. */
  const pixrush_track_options* flow;
  /* A point is lost if its window differs from that in the frame before by more than so many levels
   * on average. By default 30. */
  double max_residual;
} pixrush_tracker_options;

/* Follows corners from frame to frame, for one thread at a time. */
PIXRUSH_API pixrush_status pixrush_tracker_create(pixrush_context* context,
                                                  const pixrush_tracker_options* options,
                                                  pixrush_tracker** tracker, pixrush_error** error);
/* Follows the points into `frame`, drops those that are lost or leave it, and fills up with new
 * corners. No id is ever used again, and a frame of another size ends all tracks. It makes three
 * tensors: `max_corners` rising ids of INT64, and then -1; `max_corners` x 2 points of FLOAT32, and
 * then NaN; and one INT32, which says how many live. */
PIXRUSH_API pixrush_status pixrush_tracker_update(pixrush_tracker* tracker,
                                                  const pixrush_image* frame,
                                                  const pixrush_run_options* run,
                                                  pixrush_tensors** tracks, pixrush_error** error);
/* Ends all tracks. The next update finds new points, with new ids. */
PIXRUSH_API pixrush_status pixrush_tracker_reset(pixrush_tracker* tracker, pixrush_error** error);
PIXRUSH_API void pixrush_tracker_free(pixrush_tracker* tracker);

#ifdef __cplusplus
}
#endif

#endif
