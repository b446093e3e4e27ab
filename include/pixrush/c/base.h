/* Errors, contexts, images and transfers. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_BASE_H
#define PIXRUSH_C_BASE_H

#include <stddef.h>
#include <stdint.h>

#include "pixrush/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t pixrush_status;
enum {
  PIXRUSH_OK = 0,
  PIXRUSH_ERROR_NOT_AN_IMAGE = 1,
  PIXRUSH_ERROR_MALFORMED = 2,
  PIXRUSH_ERROR_TRUNCATED = 3,
  PIXRUSH_ERROR_UNSUPPORTED = 4,
  PIXRUSH_ERROR_TOO_LARGE = 5,
  PIXRUSH_ERROR_IO = 6,
  PIXRUSH_ERROR_INVALID_ARGUMENT = 7,
  PIXRUSH_ERROR_OUT_OF_MEMORY = 8,
  PIXRUSH_ERROR_DEVICE = 9
};

typedef int32_t pixrush_mode;
enum {
  /* For a decode, RGB. For an image, whichever of these has its channels: grey, grey with alpha,
   * RGB and RGBA. */
  PIXRUSH_MODE_DEFAULT = 0,
  PIXRUSH_MODE_RGB = 1,
  PIXRUSH_MODE_BGR = 2,
  PIXRUSH_MODE_GRAY = 3,
  PIXRUSH_MODE_RGBA = 4,
  PIXRUSH_MODE_NATIVE = 5,     /* In a request only: whatever the file holds. */
  PIXRUSH_MODE_GRAY_ALPHA = 6, /* A decode gives it for NATIVE only. */
  PIXRUSH_MODE_CMYK = 7,       /* Likewise. 255 is no ink. */
  /* A JPEG's own planes: BT.601, in full range. */
  PIXRUSH_MODE_LUMA = 8,
  /* One or three planes as they are sampled, each with packed rows, end to end, in a buffer as wide
   * as the picture. Pixels of your own may also be three channels of full size. */
  PIXRUSH_MODE_YCBCR = 9,
  /* The rows of Y, and then half as many of Cb and Cr in turn. Odd sizes round up. */
  PIXRUSH_MODE_NV12 = 10
};

typedef int32_t pixrush_dtype;
enum {
  PIXRUSH_DTYPE_DEFAULT = 0, /* UINT8. For a decode in mode NATIVE, whichever holds the samples. */
  PIXRUSH_DTYPE_UINT8 = 1,
  PIXRUSH_DTYPE_UINT16 = 2,
  PIXRUSH_DTYPE_INT16 = 3,
  PIXRUSH_DTYPE_FLOAT16 = 4,
  PIXRUSH_DTYPE_FLOAT32 = 5,
  PIXRUSH_DTYPE_INT32 = 6, /* Only a tensor has this and the next two. */
  PIXRUSH_DTYPE_INT64 = 7,
  PIXRUSH_DTYPE_FLOAT64 = 8
};

typedef int32_t pixrush_engine;
enum {
  PIXRUSH_ENGINE_AUTO = 0,
  PIXRUSH_ENGINE_CPU = 1,
  PIXRUSH_ENGINE_CUDA = 2,
  PIXRUSH_ENGINE_HARDWARE = 3 /* The GPU's JPEG units. It only decodes, and is not exact. */
};

typedef struct pixrush_error pixrush_error;
typedef struct pixrush_context pixrush_context;
typedef struct pixrush_batch pixrush_batch;
typedef struct pixrush_pending pixrush_pending;
typedef struct pixrush_pinned pixrush_pinned;

/* As in "0.1.0". */
PIXRUSH_API const char* pixrush_version(void);
/* As in "ok" and "truncated". */
PIXRUSH_API const char* pixrush_status_name(pixrush_status status);
PIXRUSH_API const char* pixrush_error_message(const pixrush_error* error);
PIXRUSH_API void pixrush_error_free(pixrush_error* error);

/* ---- Contexts */

typedef struct pixrush_context_options {
  size_t size;
  /* "cpu", "cuda" or "cuda:N". By default the thread's current GPU, if there is one. */
  const char* device;
  size_t workspace_bytes; /* The most GPU memory beyond the outputs. By default 2 GiB. */
  /* Past any of these limits the answer is TOO_LARGE. */
  uint64_t max_pixels;         /* Of one image. By default 512 million. */
  uint64_t max_file_bytes;     /* By default 1 GiB. */
  uint64_t max_metadata_bytes; /* Of one file. By default 64 MiB. */
  uint64_t max_call_bytes;     /* Decoded in one call. By default there is no limit. */
  /* For one file whose size does not bound its work, as docs/formats.md says. By default 9. */
  double max_cpu_seconds;
  int32_t max_scans; /* Of one JPEG. By default 500. */
  int32_t threads;   /* By default one for each core, within the cgroup's CPU quota. */
  /* For the device "cpu": lets AUTO use a GPU for work that is done sooner there. */
  int32_t borrow_gpu;
  int32_t reserved;
} pixrush_context_options;

/* `options` may be null, as in every call. */
PIXRUSH_API pixrush_status pixrush_context_create(const pixrush_context_options* options,
                                                  pixrush_context** context, pixrush_error** error);
/* Completes the calls that were submitted. */
PIXRUSH_API void pixrush_context_free(pixrush_context* context);

typedef struct pixrush_context_state {
  size_t size;
  /* If no device was named and the machine's GPU had to be passed over: why. Otherwise empty. */
  const char* gpu_problem;
  /* What it holds, in use or kept for the next call. */
  size_t workspace_bytes;
  size_t pinned_bytes;
  size_t output_bytes;
  int32_t gpu; /* CUDA's number for it, or -1 for none. */
  int32_t threads;
} pixrush_context_state;

PIXRUSH_API pixrush_status pixrush_context_describe(const pixrush_context* context,
                                                    pixrush_context_state* state,
                                                    pixrush_error** error);
/* Gives back what no call and no batch is using. It waits for all work on the GPU. */
PIXRUSH_API pixrush_status pixrush_context_release_memory(pixrush_context* context,
                                                          pixrush_error** error);

/* Page-locked host memory, from which sources go to the GPU without a copy. Slow, so reuse it. */
PIXRUSH_API pixrush_status pixrush_pinned_create(pixrush_context* context, size_t bytes,
                                                 pixrush_pinned** pinned, pixrush_error** error);
PIXRUSH_API void* pixrush_pinned_data(const pixrush_pinned* pinned);
PIXRUSH_API void pixrush_pinned_free(pixrush_pinned* pinned);

/* ---- Images and batches */

/* An image of a batch, or memory of yours. */
typedef struct pixrush_image {
  size_t size;
  void* data; /* The first sample of the top left pixel, on the host or the GPU. */
  /* From a sample to the one below it, to the one right of it, and to that of the next channel. By
   * default pixels are interleaved and rows are packed. Any may be negative. */
  ptrdiff_t pitch_bytes;
  ptrdiff_t pixel_stride_bytes;
  ptrdiff_t channel_stride_bytes;
  int32_t width;
  int32_t height;
  int32_t channels;
  pixrush_dtype dtype;
  pixrush_mode mode;
  int32_t bits;          /* How many of a sample's low bits are in use. By default all. */
  int32_t gpu;           /* In a result: the GPU that it is on, or -1 for the host. */
  pixrush_engine engine; /* In a result: the one that made it. */
  /* If this is not OK there are no pixels, and a call that is given the entry passes it on. */
  pixrush_status status;
  int32_t reserved;
  const char* message; /* Why it failed, or else what was odd about the file, or empty. */
  /* One channel in mode YCBCR or NV12 is a buffer of planes, and `width` and `height` are the
   * buffer's. These say what it holds: by default 4:2:0, as wide as the buffer. A result in another
   * mode has its own size here, and no scales. */
  int32_t picture_width;
  int32_t picture_height;
  /* For Y, Cb and Cr: the pixels that a sample covers, across and down. Zeros if it is absent. */
  int32_t plane_scales[3][2];
} pixrush_image;

/* Fills in the first `count` of three `planes`, which point into the image. YCBCR has Y and any Cb
 * and Cr; NV12 has Y, and Cb and Cr as two channels; another mode has the image itself. Set the
 * `size` of the first. */
PIXRUSH_API pixrush_status pixrush_image_planes(const pixrush_image* image, pixrush_image* planes,
                                                size_t* count, pixrush_error** error);

PIXRUSH_API size_t pixrush_batch_size(const pixrush_batch* batch);
/* Fills in all of the batch's `count` images. Set the `size` of the first. */
PIXRUSH_API pixrush_status pixrush_batch_images(const pixrush_batch* batch, pixrush_image* images,
                                                size_t count, pixrush_error** error);
/* Kernels on the stream of the call that made it may still be reading it. Those on any other stream
 * must have finished. */
PIXRUSH_API void pixrush_batch_free(pixrush_batch* batch);

/* ---- Transfers */

typedef struct pixrush_transfer_options {
  size_t size;
  /* Nothing on the GPU or in pinned memory is touched before the work already on it has run. */
  void* stream;
  const pixrush_image* out; /* Null, or memory of just the shape and type of each image. */
} pixrush_transfer_options;

/* Packs images of any sizes and strides into one batch on the context's device. They cross the link
 * together, and are there on return. */
PIXRUSH_API pixrush_status pixrush_upload(pixrush_context* context, const pixrush_image* images,
                                          size_t count, const pixrush_transfer_options* options,
                                          pixrush_batch** batch, pixrush_error** error);
/* The same, to the host. */
PIXRUSH_API pixrush_status pixrush_download(pixrush_context* context, const pixrush_image* images,
                                            size_t count, const pixrush_transfer_options* options,
                                            pixrush_batch** batch, pixrush_error** error);

#ifdef __cplusplus
}
#endif

#endif
