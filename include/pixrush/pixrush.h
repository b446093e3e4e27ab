/* pixrush's C interface, for C and for other languages. It is stable: a program built against this
 * header runs with any later library.
 *
 * - A struct begins with its own size. Zero it, set `size` to its sizeof, and then set what you
 *   need: zero is every field's default. All structs of an array have one size.
 * - A function that can fail returns a status. If `error` is not null, it gets null or a message
 *   that you free. What the function would have made is then null.
 * - One bad image does not fail a call. Its own status and message say what is wrong.
 * - Strings end with a zero. Those that you are given live as long as the handle they came from.
 * - Threads may share any handle but a pending call and a splitter. Any may outlive its context,
 *   and freeing null is harmless.
 */
#ifndef PIXRUSH_PIXRUSH_H
#define PIXRUSH_PIXRUSH_H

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

/* What the components of a JPEG hold. */
typedef int32_t pixrush_colorspace;
enum {
  PIXRUSH_COLORSPACE_AUTO = 0,
  PIXRUSH_COLORSPACE_GRAY = 1,
  PIXRUSH_COLORSPACE_YCBCR = 2,
  PIXRUSH_COLORSPACE_RGB = 3,
  PIXRUSH_COLORSPACE_CMYK = 4,
  PIXRUSH_COLORSPACE_YCCK = 5
};

typedef int32_t pixrush_dtype;
enum {
  PIXRUSH_DTYPE_DEFAULT = 0, /* UINT8. For a decode in mode NATIVE, whichever holds the samples. */
  PIXRUSH_DTYPE_UINT8 = 1,
  PIXRUSH_DTYPE_UINT16 = 2,
  PIXRUSH_DTYPE_INT16 = 3,
  PIXRUSH_DTYPE_FLOAT16 = 4,
  PIXRUSH_DTYPE_FLOAT32 = 5
};

typedef int32_t pixrush_engine;
enum { PIXRUSH_ENGINE_AUTO = 0, PIXRUSH_ENGINE_CPU = 1, PIXRUSH_ENGINE_CUDA = 2 };

typedef int32_t pixrush_file_kind;
enum {
  PIXRUSH_FILE_JPEG_SEQUENTIAL = 1,
  PIXRUSH_FILE_JPEG_PROGRESSIVE = 2,
  PIXRUSH_FILE_JPEG_ARITHMETIC = 3,
  PIXRUSH_FILE_JPEG_LOSSLESS = 4,
  PIXRUSH_FILE_PNG = 5
};

typedef int32_t pixrush_format;
enum { PIXRUSH_FORMAT_JPEG = 1, PIXRUSH_FORMAT_PNG = 2 };

/* How hard a PNG is compressed. Only the CPU engine does SMALL, which is libpng at its defaults. */
typedef int32_t pixrush_effort;
enum { PIXRUSH_EFFORT_DEFAULT = 0, PIXRUSH_EFFORT_FAST = 1, PIXRUSH_EFFORT_SMALL = 2 };

typedef int32_t pixrush_subsampling;
enum {
  /* 4:2:0 for colour, 4:4:4 for grey and CMYK, and for planes their own. */
  PIXRUSH_SUBSAMPLING_DEFAULT = 0,
  PIXRUSH_SUBSAMPLING_444 = 1,
  PIXRUSH_SUBSAMPLING_422 = 2,
  PIXRUSH_SUBSAMPLING_420 = 3,
  PIXRUSH_SUBSAMPLING_440 = 4
};

typedef struct pixrush_error pixrush_error;
typedef struct pixrush_context pixrush_context;
typedef struct pixrush_batch pixrush_batch;
typedef struct pixrush_pending pixrush_pending;
typedef struct pixrush_infos pixrush_infos;
typedef struct pixrush_files pixrush_files;
typedef struct pixrush_pinned pixrush_pinned;
typedef struct pixrush_mjpeg_splitter pixrush_mjpeg_splitter;
typedef struct pixrush_frames pixrush_frames;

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
  int32_t max_scans;           /* Of one JPEG. By default 500. */
  int32_t threads;             /* By default one for each core. */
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

/* ---- Decoding */

/* A JPEG or PNG file: either a path, or bytes on the host. */
typedef struct pixrush_source {
  size_t size;
  const char* path;
  const void* data;
  size_t data_bytes;
  const char* name; /* What messages call the bytes. By default their index. */
} pixrush_source;

/* After orientation. `right` and `bottom` are the first column and row left out. */
typedef struct pixrush_crop {
  int32_t left;
  int32_t top;
  int32_t right;
  int32_t bottom;
} pixrush_crop;

typedef struct pixrush_decode_options {
  size_t size;
  const char* device; /* Where the result lives: "cpu" or the context's GPU, the default. */
  /* A cudaStream_t, by default the legacy default stream. No pixel is written before the work that
   * is already on it has run. */
  void* stream;
  const pixrush_image* out; /* Null, or memory of just the shape and type of each image. */
  const pixrush_crop* crops;
  size_t crop_count; /* None, one for all images, or one for each. */
  pixrush_mode mode;
  pixrush_dtype dtype; /* UINT8 keeps the top 8 bits of deeper samples, and UINT16 their depth. */
  pixrush_engine engine;
  int32_t no_orient; /* Ignore the orientation in EXIF and XMP. */
  int32_t partial;   /* Give what the CPU library makes of damaged pixel data, with a warning. */
  /* Overrides the guess at what a JPEG of three or four components holds. */
  pixrush_colorspace colorspace;
} pixrush_decode_options;

/* On return every status is final and every pixel is written. */
PIXRUSH_API pixrush_status pixrush_decode(pixrush_context* context, const pixrush_source* sources,
                                          size_t count, const pixrush_decode_options* options,
                                          pixrush_batch** batch, pixrush_error** error);

/* The same, but it returns at once. The sources' bytes and any memory in `out` must live until the
 * call is complete; the structs and strings need not. */
PIXRUSH_API pixrush_status pixrush_submit_decode(pixrush_context* context,
                                                 const pixrush_source* sources, size_t count,
                                                 const pixrush_decode_options* options,
                                                 pixrush_pending** pending, pixrush_error** error);
/* 1 if the call is complete, and otherwise 0. */
PIXRUSH_API int32_t pixrush_pending_ready(const pixrush_pending* pending);
/* Sleeps until a decode is complete, and gives its result, once. */
PIXRUSH_API pixrush_status pixrush_pending_get(pixrush_pending* pending, pixrush_batch** batch,
                                               pixrush_error** error);
/* Waits for the call. */
PIXRUSH_API void pixrush_pending_free(pixrush_pending* pending);

/* ---- Motion JPEG */

/* Finds the frames of one stream, and skips whatever lies between them. A frame that is cut short,
 * or longer than `max_frame_bytes`, is dropped. 0 is the default, of 64 MiB. */
PIXRUSH_API pixrush_status pixrush_mjpeg_splitter_create(size_t max_frame_bytes,
                                                         pixrush_mjpeg_splitter** splitter,
                                                         pixrush_error** error);
/* Takes the stream's next bytes, however few, and gives the frames that they complete. */
PIXRUSH_API pixrush_status pixrush_mjpeg_splitter_feed(pixrush_mjpeg_splitter* splitter,
                                                       const void* data, size_t data_bytes,
                                                       pixrush_frames** frames,
                                                       pixrush_error** error);
/* Ends the stream, and drops a frame that is incomplete. It gives any whole frames that had seemed
 * part of that one's headers. Another stream may follow. */
PIXRUSH_API pixrush_status pixrush_mjpeg_splitter_finish(pixrush_mjpeg_splitter* splitter,
                                                         pixrush_frames** frames,
                                                         pixrush_error** error);
/* How many frames it has dropped. */
PIXRUSH_API uint64_t pixrush_mjpeg_splitter_dropped(const pixrush_mjpeg_splitter* splitter);
PIXRUSH_API void pixrush_mjpeg_splitter_free(pixrush_mjpeg_splitter* splitter);

PIXRUSH_API size_t pixrush_frames_size(const pixrush_frames* frames);
/* Fills in a source for each of the `count` frames, for a decode. Set the `size` of the first. */
PIXRUSH_API pixrush_status pixrush_frames_sources(const pixrush_frames* frames,
                                                  pixrush_source* sources, size_t count,
                                                  pixrush_error** error);
PIXRUSH_API void pixrush_frames_free(pixrush_frames* frames);

/* ---- Encoding */

typedef struct pixrush_bytes {
  const void* data;
  size_t data_bytes;
} pixrush_bytes;

/* A setting of one format is an error with the other. */
typedef struct pixrush_encode_options {
  size_t size;
  /* No pixel on the GPU or in pinned memory is read before the work already on it has run. */
  void* stream;
  /* None, one for all images, or one for each, which may be empty. EXIF starts at its TIFF header,
   * or with the label "Exif" before that. */
  const pixrush_bytes* exif;
  size_t exif_count;
  const pixrush_bytes* icc;
  size_t icc_count;
  /* JPEG: up to four tables in place of a quality, each of 64 divisors, row by row. Each component
   * takes the next, or else the last. */
  const uint8_t* tables;
  size_t table_count;
  pixrush_engine engine;
  int32_t quality;                 /* JPEG: from 1 to 100, and by default 75. */
  pixrush_subsampling subsampling; /* JPEG. */
  int32_t optimize;                /* JPEG: Huffman tables that are made for each image. */
  int32_t progressive;             /* JPEG: only the CPU engine writes it. */
  int32_t restart;                 /* JPEG: the MCUs between restart markers, up to 65535. */
  /* JPEG: keeps every sample of UINT8 or UINT16. `restart` must then be a multiple of the width. */
  int32_t lossless;
  int32_t predictor; /* Lossless JPEG: from 1 to 7, and by default 1. */
  /* The bits that the samples have. Lossless JPEG: from 2 to 16, and by default each image's own.
   * PNG: from 1 to the 8 or 16 of the type, to which the samples are then scaled up. */
  int32_t bits;
  pixrush_effort effort; /* PNG: by default FAST. */
} pixrush_encode_options;

/* A whole file in host memory, which lives as long as the handle that it came from. */
typedef struct pixrush_file {
  size_t size;
  const uint8_t* data;
  size_t data_bytes;
  const char* message; /* Why it failed, or empty. */
  pixrush_status status;
  pixrush_engine engine; /* The one that made it. */
} pixrush_file;

/* From images of any sizes and strides, on the GPU or the host. A JPEG has the very bytes that
 * libjpeg-turbo writes, and drops any alpha unless it is lossless. */
PIXRUSH_API pixrush_status pixrush_encode(pixrush_context* context, const pixrush_image* images,
                                          size_t count, pixrush_format format,
                                          const pixrush_encode_options* options,
                                          pixrush_files** files, pixrush_error** error);
/* The same, but it returns at once. The pixels and the metadata's bytes must live, unchanged, until
 * the call is complete. */
PIXRUSH_API pixrush_status pixrush_submit_encode(pixrush_context* context,
                                                 const pixrush_image* images, size_t count,
                                                 pixrush_format format,
                                                 const pixrush_encode_options* options,
                                                 pixrush_pending** pending, pixrush_error** error);
/* Sleeps until an encode is complete, and gives its result, once. */
PIXRUSH_API pixrush_status pixrush_pending_get_files(pixrush_pending* pending,
                                                     pixrush_files** files, pixrush_error** error);
/* Fills in an entry for each of the `count` images. Set the `size` of the first. */
PIXRUSH_API pixrush_status pixrush_files_entries(const pixrush_files* files, pixrush_file* entries,
                                                 size_t count, pixrush_error** error);
PIXRUSH_API void pixrush_files_free(pixrush_files* files);

/* ---- Headers */

typedef struct pixrush_image_info {
  size_t size;
  pixrush_status status;
  pixrush_file_kind kind;
  const char* message; /* Why it failed, or empty. */
  int32_t width;       /* After orientation. */
  int32_t height;
  pixrush_mode mode; /* These three are as mode NATIVE gives them. */
  int32_t channels;
  int32_t bits;
  int32_t orientation;     /* EXIF's, from 1 to 8. */
  const int32_t* sampling; /* Across and down, for each component of a JPEG. */
  size_t components;       /* 0 for PNG. */
  const uint8_t* exif;     /* From its TIFF header on. */
  size_t exif_bytes;
  const uint8_t* icc;
  size_t icc_bytes;
  const char* xmp;
  size_t xmp_bytes;
} pixrush_image_info;

/* Reads headers, and decodes no pixels. */
PIXRUSH_API pixrush_status pixrush_info(pixrush_context* context, const pixrush_source* sources,
                                        size_t count, pixrush_infos** infos, pixrush_error** error);
/* Fills in an entry for each of the `count` sources. Set the `size` of the first. */
PIXRUSH_API pixrush_status pixrush_infos_entries(const pixrush_infos* infos,
                                                 pixrush_image_info* entries, size_t count,
                                                 pixrush_error** error);
PIXRUSH_API void pixrush_infos_free(pixrush_infos* infos);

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
