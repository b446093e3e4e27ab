/* Estimating what a job costs, and measuring energy. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_EXPECTING_H
#define PIXRUSH_C_EXPECTING_H

#include "pixrush/c/codecs.h"
#include "pixrush/c/resizing.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t pixrush_operation;
enum {
  PIXRUSH_OPERATION_DECODE = 0,
  PIXRUSH_OPERATION_LOAD = 1,
  PIXRUSH_OPERATION_ENCODE = 2,
  PIXRUSH_OPERATION_UPLOAD = 3,
  PIXRUSH_OPERATION_DOWNLOAD = 4,
  PIXRUSH_OPERATION_RESIZE = 5,
  PIXRUSH_OPERATION_CONVERT_COLOR = 6,
  PIXRUSH_OPERATION_FILTER2D = 7,
  PIXRUSH_OPERATION_SEPARABLE = 8,
  PIXRUSH_OPERATION_GAUSSIAN_BLUR = 9,
  PIXRUSH_OPERATION_COMPARE = 10,
  PIXRUSH_OPERATION_PYR_DOWN = 11,
  PIXRUSH_OPERATION_PYR_UP = 12,
  PIXRUSH_OPERATION_GAUSSIAN_PYRAMID = 13,
  PIXRUSH_OPERATION_LAPLACIAN_PYRAMID = 14,
  PIXRUSH_OPERATION_COLLAPSE = 15,
  PIXRUSH_OPERATION_BLEND = 16,
  PIXRUSH_OPERATION_CORNERS = 17,
  PIXRUSH_OPERATION_TRACK = 18,
  PIXRUSH_OPERATION_WARP = 19,
  PIXRUSH_OPERATION_ADJUST = 20
};

typedef int32_t pixrush_memory_kind;
enum {
  /* The default is PAGEABLE for files and uploads, and the context's device for other pixels. */
  PIXRUSH_MEMORY_DEFAULT = 0,
  PIXRUSH_MEMORY_PAGEABLE = 1,
  PIXRUSH_MEMORY_PINNED = 2,
  PIXRUSH_MEMORY_DEVICE = 3
};

typedef int32_t pixrush_cuda_state;
enum { PIXRUSH_CUDA_AS_IT_IS = 0, PIXRUSH_CUDA_STARTED = 1, PIXRUSH_CUDA_NOT_STARTED = 2 };

/* The resource that bounds a job's time. */
typedef int32_t pixrush_bound;
enum {
  PIXRUSH_BOUND_LAUNCHES = 0, /* The fixed cost of launches, transfers and waits. */
  PIXRUSH_BOUND_HOST = 1,     /* The calling thread's work for each image. */
  PIXRUSH_BOUND_CORES = 2,
  PIXRUSH_BOUND_COPIES = 3, /* Copies between pageable and pinned memory, and reading files. */
  PIXRUSH_BOUND_LINK = 4,
  PIXRUSH_BOUND_MEMORY = 5, /* The bandwidth of the GPU's memory. */
  PIXRUSH_BOUND_KERNELS = 6,
  PIXRUSH_BOUND_SERIAL = 7, /* The part of the largest image's work that is serial. */
  PIXRUSH_BOUND_UNITS = 8   /* The GPU's JPEG units. */
};

/* Why a measured time differs from the expected time. */
typedef int32_t pixrush_cause;
enum {
  PIXRUSH_CAUSE_NONE = 0,
  PIXRUSH_CAUSE_START_UP = 1,
  PIXRUSH_CAUSE_SMALL_BATCH = 2,
  PIXRUSH_CAUSE_SMALL_TRANSFERS = 3,
  PIXRUSH_CAUSE_PAGEABLE_MEMORY = 4,
  PIXRUSH_CAUSE_CPU_ENGINE = 5,
  PIXRUSH_CAUSE_NO_WAIT = 6, /* The clock stopped before the work ended. */
  PIXRUSH_CAUSE_UNKNOWN = 7
};

typedef struct pixrush_expectation pixrush_expectation;
typedef struct pixrush_energy_meter pixrush_energy_meter;

/* ---- Expecting */

/* The description of one call, either on your files or on images of a given size. In a chain, a
 * step with neither takes the results of the previous step. */
typedef struct pixrush_job {
  size_t size;
  const pixrush_source* files;
  size_t file_count;
  size_t count;       /* The number of images, by default one, or one for each file. */
  const char* device; /* Where the result must go. The default is that of the call. */
  pixrush_operation operation;
  int32_t width;
  int32_t height;
  int32_t channels; /* The default is 3. */
  /* The images' type, by default UINT8. For a load it is the tensor's type, by default FLOAT32. */
  pixrush_dtype dtype;
  /* The kind of the files that the call writes, or that it reads if none are given. */
  pixrush_file_kind kind;
  int32_t quality; /* The default is 75 for an encode, and otherwise 90. */
  int32_t optimize;
  pixrush_effort effort;
  int32_t result_width; /* The size that a resize or a load makes. */
  int32_t result_height;
  pixrush_resampling filter;
  int32_t kernel_size;        /* The side of a filter's kernel, by default 7. */
  int32_t points;             /* The number of points in each image, by default 1000. */
  pixrush_memory_kind memory; /* Where the input is. */
  int32_t inexact;            /* The value of `inexact` in pixrush_decode_options. */
  /* Whether such calls overlap, as four submitted calls or the operators on a stream do. */
  int32_t overlapped;
  pixrush_cuda_state cuda_started;
} pixrush_job;

/* Estimates a job's cost on each engine. This call reads headers, and does not start CUDA. */
PIXRUSH_API pixrush_status pixrush_expect(pixrush_context* context, const pixrush_job* job,
                                          pixrush_expectation** expectation, pixrush_error** error);

/* One engine's cost, without start-up. */
typedef struct pixrush_estimate {
  size_t size;
  const char* refusal; /* Why the engine cannot do the job, or empty if it can. */
  double seconds;
  /* The time if only the link, the GPU's memory or the CPU's cores counted. */
  double limit_seconds;
  double cpu_seconds;
  double board_joules;  /* The energy of the GPU's board, or NaN for work on the CPU. */
  size_t chosen_images; /* The number of images that AUTO gives to this engine. */
  pixrush_bound bound;  /* The resource that takes most of the time. */
  pixrush_bound limit_bound;
} pixrush_estimate;

/* Fills in one engine's estimate. `engine` may be AUTO. */
PIXRUSH_API pixrush_status pixrush_expectation_estimate(const pixrush_expectation* expectation,
                                                        pixrush_engine engine,
                                                        pixrush_estimate* estimate,
                                                        pixrush_error** error);

typedef struct pixrush_decision {
  size_t size;
  const char* reason;            /* What AUTO does with the job, and why. */
  const char* text;              /* The whole expectation, as a table for people. */
  const pixrush_engine* choices; /* The engine that AUTO picks for each of the job's files. */
  size_t choice_count;
  double start_up_seconds; /* The time that the GPU's first use adds, or 0. */
  /* Whether the figures come from a calibration rather than from built-in rates. */
  int32_t calibrated;
  int32_t reserved;
} pixrush_decision;

PIXRUSH_API pixrush_status pixrush_expectation_decision(const pixrush_expectation* expectation,
                                                        pixrush_decision* decision,
                                                        pixrush_error** error);
PIXRUSH_API void pixrush_expectation_free(pixrush_expectation* expectation);

typedef struct pixrush_verdict {
  size_t size;
  double ratio; /* The measured time divided by the expected time. */
  int32_t good;
  pixrush_cause cause;
  char advice[512];
} pixrush_verdict;

/* Says whether a time that you measured for a job on an engine is good, and gives the likeliest
 * cause if it is not. */
PIXRUSH_API pixrush_status pixrush_judge(pixrush_context* context, const pixrush_job* job,
                                         double seconds, pixrush_engine engine,
                                         pixrush_verdict* verdict, pixrush_error** error);

typedef struct pixrush_budget_step {
  size_t size;
  double seconds;
  /* The step's share of a frame's time. The chain fits if the shares sum to at most 1. */
  double share;
  pixrush_engine engine; /* The engine that AUTO picks, or AUTO if it splits the images. */
  pixrush_bound bound;
} pixrush_budget_step;

/* Estimates a chain of `count` steps that runs once per frame. Set the `size` of the first
 * entry. */
PIXRUSH_API pixrush_status pixrush_frame_budget(pixrush_context* context, const pixrush_job* steps,
                                                size_t count, double frames_per_second,
                                                pixrush_budget_step* entries,
                                                pixrush_error** error);

typedef struct pixrush_calibration {
  size_t size;
  double seconds; /* How long the calibration took. */
  /* The median error of the fitted model over the timed calls, relative to their times. */
  double median_error;
  char path[4096]; /* The file in which the calibration is stored. */
} pixrush_calibration;

/* Times this machine for a few seconds, and stores the measured rates for every later context.
 * `calibration` may be null. */
PIXRUSH_API pixrush_status pixrush_calibrate(pixrush_context* context,
                                             pixrush_calibration* calibration,
                                             pixrush_error** error);

/* ---- Energy */

/* A figure that is unavailable is NaN. */
typedef struct pixrush_energy_reading {
  size_t size;
  double seconds;
  double host_cores;   /* The process's CPU time divided by `seconds`. */
  double board_joules; /* The GPU's whole board, including any other process's use. */
  double board_watts;
  double board_idle_watts;
  double board_joules_above_idle;
  double cpu_joules; /* All of the machine's CPU packages, if RAPL is readable. */
} pixrush_energy_reading;

/* Make the meter while the GPU is idle. The default `device` is the thread's current GPU, if there
 * is one. A meter is for one thread at a time. */
PIXRUSH_API pixrush_status pixrush_energy_meter_create(const char* device,
                                                       pixrush_energy_meter** meter,
                                                       pixrush_error** error);
/* Starting and stopping both first wait for all work on the GPU, and for the board's counter to
 * tick. Measure for a second or more. */
PIXRUSH_API pixrush_status pixrush_energy_meter_start(pixrush_energy_meter* meter,
                                                      pixrush_error** error);
PIXRUSH_API pixrush_status pixrush_energy_meter_stop(pixrush_energy_meter* meter,
                                                     pixrush_energy_reading* reading,
                                                     pixrush_error** error);
PIXRUSH_API void pixrush_energy_meter_free(pixrush_energy_meter* meter);

#ifdef __cplusplus
}
#endif

#endif
