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
  /* For a decode the default is RGB. For an image of one to four channels it is grey, grey with
   * alpha, RGB or RGBA. */
  PIXRUSH_MODE_DEFAULT = 0,
  PIXRUSH_MODE_RGB = 1,
  PIXRUSH_MODE_BGR = 2,
  PIXRUSH_MODE_GRAY = 3,
  PIXRUSH_MODE_RGBA = 4,
  PIXRUSH_MODE_NATIVE = 5,     /* Requests whatever the file holds. No image has this mode. */
  PIXRUSH_MODE_GRAY_ALPHA = 6, /* A decode gives this mode only for NATIVE. */
  PIXRUSH_MODE_CMYK = 7,       /* A decode gives this mode only for NATIVE. 255 is no ink. */
  /* A JPEG's Y plane. LUMA, YCBCR and NV12 follow JFIF: BT.601, in full range. */
  PIXRUSH_MODE_LUMA = 8,
  /* One or three planes at their own resolutions, end to end, each with packed rows, in a buffer as
   * wide as the picture. Your own pixels may also be three channels of full size. */
  PIXRUSH_MODE_YCBCR = 9,
  /* The rows of Y, followed by half as many rows of interleaved Cb and Cr. Odd sizes round up. */
  PIXRUSH_MODE_NV12 = 10,
  /* Requests a palette's indices, or a grey file's samples, unscaled. The image has mode GRAY. */
  PIXRUSH_MODE_INDEX = 11,
  /* Any number of samples that are not just a colour and its alpha. Only NATIVE gives this mode. */
  PIXRUSH_MODE_BANDS = 12
};

typedef int32_t pixrush_dtype;
enum {
  /* The default is UINT8, or for a decode in mode NATIVE the type that holds the samples. */
  PIXRUSH_DTYPE_DEFAULT = 0,
  PIXRUSH_DTYPE_UINT8 = 1,
  PIXRUSH_DTYPE_UINT16 = 2,
  PIXRUSH_DTYPE_INT16 = 3,
  PIXRUSH_DTYPE_FLOAT16 = 4,
  PIXRUSH_DTYPE_FLOAT32 = 5,
  PIXRUSH_DTYPE_INT32 = 6, /* No operator or encoder takes an image of this or a later type. */
  PIXRUSH_DTYPE_INT64 = 7,
  PIXRUSH_DTYPE_FLOAT64 = 8,
  PIXRUSH_DTYPE_BFLOAT16 = 9
};

typedef int32_t pixrush_engine;
enum {
  PIXRUSH_ENGINE_AUTO = 0,
  PIXRUSH_ENGINE_CPU = 1,
  PIXRUSH_ENGINE_CUDA = 2,
  PIXRUSH_ENGINE_HARDWARE = 3 /* The GPU's JPEG units, which only decode, and are not exact. */
};

typedef struct pixrush_error pixrush_error;
typedef struct pixrush_context pixrush_context;
typedef struct pixrush_batch pixrush_batch;
typedef struct pixrush_pending pixrush_pending;
typedef struct pixrush_pinned pixrush_pinned;

/* Returns the library's version, such as "0.1.0". */
PIXRUSH_API const char* pixrush_version(void);
/* Returns a name such as "ok" or "truncated". */
PIXRUSH_API const char* pixrush_status_name(pixrush_status status);
PIXRUSH_API const char* pixrush_error_message(const pixrush_error* error);
PIXRUSH_API void pixrush_error_free(pixrush_error* error);

/* ---- Contexts */

typedef struct pixrush_context_options {
  size_t size;
  /* "cpu", "cuda" or "cuda:N". The default is the thread's current GPU, if there is one. */
  const char* device;
  size_t workspace_bytes; /* The limit on GPU memory beyond the outputs, by default 2 GiB. */
  /* Exceeding any of the following limits is a TOO_LARGE error. */
  uint64_t max_pixels;         /* The pixels of one image, by default 512 million. */
  uint64_t max_file_bytes;     /* The size of one file, by default 1 GiB. */
  uint64_t max_metadata_bytes; /* The metadata of one file, by default 64 MiB. */
  uint64_t max_call_bytes;     /* The decoded bytes of one call, by default unlimited. */
  /* The CPU time for one file whose size does not bound its work (see docs/formats.md), by default
   * 9 seconds. */
  double max_cpu_seconds;
  int32_t max_scans; /* The scans of one JPEG, by default 500. */
  int32_t threads;   /* The default is one for each core, within the cgroup's CPU quota. */
  /* With the device "cpu", this lets AUTO use a GPU for work that finishes sooner there. */
  int32_t borrow_gpu;
  int32_t reserved;
} pixrush_context_options;

/* `options` may be null, as in every call. */
PIXRUSH_API pixrush_status pixrush_context_create(const pixrush_context_options* options,
                                                  pixrush_context** context, pixrush_error** error);
/* Completes the calls that were submitted, and frees the context. */
PIXRUSH_API void pixrush_context_free(pixrush_context* context);

typedef struct pixrush_context_state {
  size_t size;
  /* If no device was named and the machine's GPU cannot be used, this is the reason. Otherwise it
   * is empty. */
  const char* gpu_problem;
  /* The memory that the context holds, in use or kept for the next call. */
  size_t workspace_bytes;
  size_t pinned_bytes;
  size_t output_bytes;
  int32_t gpu; /* CUDA's index of the context's GPU, or -1 for none. */
  int32_t threads;
} pixrush_context_state;

PIXRUSH_API pixrush_status pixrush_context_describe(const pixrush_context* context,
                                                    pixrush_context_state* state,
                                                    pixrush_error** error);
/* Frees the memory that no call and no batch is using. This call waits for all work on the GPU. */
PIXRUSH_API pixrush_status pixrush_context_release_memory(pixrush_context* context,
                                                          pixrush_error** error);

/* Allocates page-locked host memory, from which sources go to the GPU without a copy on the host.
 * Allocating it is slow, so reuse it. */
PIXRUSH_API pixrush_status pixrush_pinned_create(pixrush_context* context, size_t bytes,
                                                 pixrush_pinned** pinned, pixrush_error** error);
PIXRUSH_API void* pixrush_pinned_data(const pixrush_pinned* pinned);
PIXRUSH_API void pixrush_pinned_free(pixrush_pinned* pinned);

/* ---- Images and batches */

/* An image of a batch, or a description of your own pixels. */
typedef struct pixrush_image {
  size_t size;
  void* data; /* The first sample of the top left pixel, on the host or the GPU. */
  /* The strides from a sample to the one below it, to the one right of it, and to that of the next
   * channel. By default pixels are interleaved and rows are packed. Any stride may be negative. */
  ptrdiff_t pitch_bytes;
  ptrdiff_t pixel_stride_bytes;
  ptrdiff_t channel_stride_bytes;
  int32_t width;
  int32_t height;
  int32_t channels;
  pixrush_dtype dtype;
  pixrush_mode mode;
  int32_t bits;          /* How many of a sample's low bits are in use, by default all. */
  int32_t gpu;           /* In a result, the GPU that holds the image, or -1 for the host. */
  pixrush_engine engine; /* In a result, the engine that made the image. */
  /* If the status is not OK there are no pixels, and a call that is given this entry passes the
   * error on to its result. */
  pixrush_status status;
  int32_t reserved;
  const char* message; /* The error's message, or else a warning about the file, or empty. */
  /* One channel in mode YCBCR or NV12 is a buffer of planes, and `width` and `height` are the
   * buffer's. The remaining fields describe the planes, which by default are 4:2:0 and as wide as
   * the buffer. A result in another mode has its own size here, and no scales. */
  int32_t picture_width;
  int32_t picture_height;
  /* How many pixels a sample of Y, Cb and Cr covers, horizontally and vertically. An absent plane
   * has zeros. */
  int32_t plane_scales[3][2];
} pixrush_image;

/* Fills in up to three `planes`, which point into the image, and sets `count` to their number.
 * YCBCR has Y and any Cb and Cr. NV12 has Y, and one plane with Cb and Cr as two channels. Another
 * mode has only the image itself. Set the `size` of the first plane. */
PIXRUSH_API pixrush_status pixrush_image_planes(const pixrush_image* image, pixrush_image* planes,
                                                size_t* count, pixrush_error** error);

PIXRUSH_API size_t pixrush_batch_size(const pixrush_batch* batch);
/* Fills in all of the batch's `count` images. Set the `size` of the first image. */
PIXRUSH_API pixrush_status pixrush_batch_images(const pixrush_batch* batch, pixrush_image* images,
                                                size_t count, pixrush_error** error);
/* Frees a batch. Kernels on the stream of the call that made the batch may still be reading it, but
 * kernels on any other stream must have finished. */
PIXRUSH_API void pixrush_batch_free(pixrush_batch* batch);

/* ---- Transfers */

typedef struct pixrush_transfer_options {
  size_t size;
  /* Nothing on the GPU or in pinned memory is touched before earlier work on this stream has
   * run. */
  void* stream;
  const pixrush_image* out; /* Null, or memory of exactly the shape and type of each image. */
} pixrush_transfer_options;

/* Packs images of any sizes and strides into one batch on the context's device. The images are
 * transferred together, and the copy is complete on return. */
PIXRUSH_API pixrush_status pixrush_upload(pixrush_context* context, const pixrush_image* images,
                                          size_t count, const pixrush_transfer_options* options,
                                          pixrush_batch** batch, pixrush_error** error);
/* Packs images into one batch on the host, as pixrush_upload does on the context's device. */
PIXRUSH_API pixrush_status pixrush_download(pixrush_context* context, const pixrush_image* images,
                                            size_t count, const pixrush_transfer_options* options,
                                            pixrush_batch** batch, pixrush_error** error);

#ifdef __cplusplus
}
#endif

#endif
