/* What a piece of work should cost, and measuring what it did. Include <pixrush/pixrush.h>. */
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
  PIXRUSH_OPERATION_TRACK = 18
};

typedef int32_t pixrush_memory_kind;
enum {
  /* Pageable for files and uploads, and the context's device for other pixels. */
  PIXRUSH_MEMORY_DEFAULT = 0,
  PIXRUSH_MEMORY_PAGEABLE = 1,
  PIXRUSH_MEMORY_PINNED = 2,
  PIXRUSH_MEMORY_DEVICE = 3
};

typedef int32_t pixrush_cuda_state;
enum { PIXRUSH_CUDA_AS_IT_IS = 0, PIXRUSH_CUDA_STARTED = 1, PIXRUSH_CUDA_NOT_STARTED = 2 };

/* What time goes to. */
typedef int32_t pixrush_bound;
enum {
  PIXRUSH_BOUND_LAUNCHES = 0, /* The fixed cost of launches, transfers and waits. */
  PIXRUSH_BOUND_HOST = 1,     /* The calling thread's work for each image. */
  PIXRUSH_BOUND_CORES = 2,
  PIXRUSH_BOUND_COPIES = 3, /* Between pageable and pinned memory, and reading files. */
  PIXRUSH_BOUND_LINK = 4,
  PIXRUSH_BOUND_MEMORY = 5, /* The GPU's. */
  PIXRUSH_BOUND_KERNELS = 6,
  PIXRUSH_BOUND_SERIAL = 7, /* What cannot be shared out of the largest image's work. */
  PIXRUSH_BOUND_UNITS = 8   /* The GPU's JPEG units. */
};

/* Why a measured time is not the expected one. */
typedef int32_t pixrush_cause;
enum {
  PIXRUSH_CAUSE_NONE = 0,
  PIXRUSH_CAUSE_START_UP = 1,
  PIXRUSH_CAUSE_SMALL_BATCH = 2,
  PIXRUSH_CAUSE_SMALL_TRANSFERS = 3,
  PIXRUSH_CAUSE_PAGEABLE_MEMORY = 4,
  PIXRUSH_CAUSE_CPU_ENGINE = 5,
  PIXRUSH_CAUSE_NO_WAIT = 6, /* The clock stopped before the work did. */
  PIXRUSH_CAUSE_UNKNOWN = 7
};

typedef struct pixrush_expectation pixrush_expectation;
typedef struct pixrush_energy_meter pixrush_energy_meter;

/* ---- Expecting */

/* One call, on files of yours or on images of a size. In a chain, a step with neither takes the
 * results of the step before. */
typedef struct pixrush_job {
  size_t size;
  const pixrush_source* files;
  size_t file_count;
  size_t count;       /* The images in the call. By default one, or one for each file. */
  const char* device; /* Where the result must go. By default as for the call. */
  pixrush_operation operation;
  int32_t width;
  int32_t height;
  int32_t channels;       /* By default 3. */
  pixrush_dtype dtype;    /* By default UINT8. For a load the tensor's, by default FLOAT32. */
  pixrush_file_kind kind; /* Of the files that it writes, or reads if none are given. */
  int32_t quality;        /* By default 75 for an encode, and otherwise 90. */
  int32_t optimize;
  pixrush_effort effort;
  int32_t result_width; /* For a resize or a load. */
  int32_t result_height;
  pixrush_resampling filter;
  int32_t kernel_size;        /* Its side, by default 7. */
  int32_t points;             /* In each image, by default 1000. */
  pixrush_memory_kind memory; /* Where the input is. */
  int32_t inexact;            /* As for a decode. */
  /* Whether such calls overlap, as four submitted ones or a stream's operators do. */
  int32_t overlapped;
  pixrush_cuda_state cuda_started;
} pixrush_job;

/* It reads the files' headers, and does not make CUDA start. */
PIXRUSH_API pixrush_status pixrush_expect(pixrush_context* context, const pixrush_job* job,
                                          pixrush_expectation** expectation, pixrush_error** error);

/* One engine's cost, without start-up. */
typedef struct pixrush_estimate {
  size_t size;
  const char* refusal; /* Why the engine cannot do the job, or empty. */
  double seconds;
  double limit_seconds; /* If only the link, the GPU's memory or the CPU's cores counted. */
  double cpu_seconds;
  double board_joules;  /* NaN for work on the CPU. */
  size_t chosen_images; /* How many AUTO gives this engine. */
  pixrush_bound bound;  /* What takes most of the time. */
  pixrush_bound limit_bound;
} pixrush_estimate;

/* `engine` may be AUTO. */
PIXRUSH_API pixrush_status pixrush_expectation_estimate(const pixrush_expectation* expectation,
                                                        pixrush_engine engine,
                                                        pixrush_estimate* estimate,
                                                        pixrush_error** error);

typedef struct pixrush_decision {
  size_t size;
  const char* reason;            /* What AUTO does with the job, and why. */
  const char* text;              /* The whole expectation, as a table for people. */
  const pixrush_engine* choices; /* For each of the job's files. */
  size_t choice_count;
  double start_up_seconds; /* What the GPU's first use adds, or 0. */
  int32_t calibrated;      /* Otherwise the figures are built-in ones. */
  int32_t reserved;
} pixrush_decision;

PIXRUSH_API pixrush_status pixrush_expectation_decision(const pixrush_expectation* expectation,
                                                        pixrush_decision* decision,
                                                        pixrush_error** error);
PIXRUSH_API void pixrush_expectation_free(pixrush_expectation* expectation);

typedef struct pixrush_verdict {
  size_t size;
  double ratio; /* The measured time over the expected one. */
  int32_t good;
  pixrush_cause cause;
  char advice[512];
} pixrush_verdict;

/* Whether a time that you measured for a job on an engine is good, and the likeliest cause if not.
 */
PIXRUSH_API pixrush_status pixrush_judge(pixrush_context* context, const pixrush_job* job,
                                         double seconds, pixrush_engine engine,
                                         pixrush_verdict* verdict, pixrush_error** error);

typedef struct pixrush_budget_step {
  size_t size;
  double seconds;
  double share;          /* Of a frame's time. The chain fits if these sum to at most 1. */
  pixrush_engine engine; /* AUTO if the images are split. */
  pixrush_bound bound;
} pixrush_budget_step;

/* For `count` steps that run once for each frame. Set the `size` of the first entry. */
PIXRUSH_API pixrush_status pixrush_frame_budget(pixrush_context* context, const pixrush_job* steps,
                                                size_t count, double frames_per_second,
                                                pixrush_budget_step* entries,
                                                pixrush_error** error);

typedef struct pixrush_calibration {
  size_t size;
  double seconds; /* How long it took. */
  /* How far the model then is from the calls that were timed, as a share of their times. */
  double median_error;
  char path[4096]; /* Of the file that keeps it. */
} pixrush_calibration;

/* Times this machine for a few seconds, and keeps what it found for every later context.
 * `calibration` may be null. */
PIXRUSH_API pixrush_status pixrush_calibrate(pixrush_context* context,
                                             pixrush_calibration* calibration,
                                             pixrush_error** error);

/* ---- Energy */

/* What is unavailable is NaN. */
typedef struct pixrush_energy_reading {
  size_t size;
  double seconds;
  double host_cores;   /* The process's CPU time over that time. */
  double board_joules; /* The GPU's whole board, whoever else uses it. */
  double board_watts;
  double board_idle_watts;
  double board_joules_above_idle;
  double cpu_joules; /* All of the machine's packages, where RAPL is readable. */
} pixrush_energy_reading;

/* Make it while the GPU rests. `device` is by default the thread's current GPU, if there is one. A
 * meter is for one thread at a time. */
PIXRUSH_API pixrush_status pixrush_energy_meter_create(const char* device,
                                                       pixrush_energy_meter** meter,
                                                       pixrush_error** error);
/* Both first wait for all work on the GPU, and for the board's counter. Measure a second or more.
 */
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
