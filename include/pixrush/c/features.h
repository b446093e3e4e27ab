/* Corners and tracking. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_FEATURES_H
#define PIXRUSH_C_FEATURES_H

#include "pixrush/c/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

/* These calls take images of UINT8, and convert colour to grey. A point is its x and then its y. */

typedef struct pixrush_tracker pixrush_tracker;

/* A field of type double that is 0 takes its default. Use this constant to ask for a true 0. */
enum { PIXRUSH_THRESHOLD_NONE = -1 };

typedef struct pixrush_corner_options {
  size_t size;
  double quality;      /* The minimum score, relative to the image's best. The default is 0.01. */
  double min_distance; /* The minimum distance between corners, by default 7 pixels. */
  int32_t max_corners; /* The maximum number of corners in each image, by default 1000. */
  int32_t reserved;
} pixrush_corner_options;

/* Finds Shi-Tomasi corners, as OpenCV's `goodFeaturesToTrack` does. The result is two tensors. The
 * first is `count` x `max_corners` x 2 of FLOAT32, and has the corners, best first, padded with
 * NaN. The second is `count` of INT32, and has each image's number of corners. */
PIXRUSH_API pixrush_status pixrush_corners(pixrush_context* context, const pixrush_image* images,
                                           size_t count, const pixrush_corner_options* options,
                                           const pixrush_run_options* run,
                                           pixrush_tensors** corners, pixrush_error** error);

typedef struct pixrush_track_options {
  size_t size;
  double epsilon; /* A level ends after a step of at most this many pixels, by default 0.01. */
  /* A window with a smaller eigenvalue has too little texture to track. The default is 0.0001. */
  double min_eigenvalue;
  int32_t window;     /* The side of the window, from 3 to 127. The default is 21. */
  int32_t levels;     /* The number of pyramid levels including the full size, by default 4. */
  int32_t iterations; /* The maximum number of iterations on one level, by default 30. */
  int32_t reserved;
} pixrush_track_options;

/* Tracks points from each image of `before` to the matching image of `after`, as OpenCV's
 * `calcOpticalFlowPyrLK` does. `points` is `count` x K x 2 of FLOAT32, or K x 2 for one pair. The
 * result is three tensors with the same leading axes: the new positions; whether each point was
 * found, of UINT8; and the mean absolute difference over its window, of FLOAT32. */
PIXRUSH_API pixrush_status pixrush_track(pixrush_context* context, const pixrush_image* before,
                                         const pixrush_image* after, size_t count,
                                         const pixrush_tensor* points,
                                         const pixrush_track_options* options,
                                         const pixrush_run_options* run, pixrush_tensors** flow,
                                         pixrush_error** error);

typedef struct pixrush_tracker_options {
  size_t size;
  /* `max_corners` is the maximum number of points that are tracked at one time. */
  const pixrush_corner_options* corners;
  const pixrush_track_options* flow;
  /* A point is lost if its window differs from the previous frame's by more than this many levels
   * on average. The default is 30. */
  double max_residual;
} pixrush_tracker_options;

/* Makes a tracker, which tracks corners from frame to frame, for one thread at a time. */
PIXRUSH_API pixrush_status pixrush_tracker_create(pixrush_context* context,
                                                  const pixrush_tracker_options* options,
                                                  pixrush_tracker** tracker, pixrush_error** error);
/* Tracks the points into `frame`. Points that are lost or leave the frame are dropped, and new
 * corners replace them. An id is never reused, and a frame of another size ends all tracks. The
 * result is three tensors: `max_corners` rising ids of INT64, padded with -1; `max_corners` x 2
 * points of FLOAT32, padded with NaN; and one INT32, which is the number of points. */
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
