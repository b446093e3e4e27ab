/* What all operators share. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_OPERATORS_H
#define PIXRUSH_C_OPERATORS_H

#include "pixrush/c/base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pixrush_tensors pixrush_tensors;
typedef struct pixrush_workspace pixrush_workspace;

/* Numbers without gaps, with the last axis running fastest: a result, or memory of yours. */
typedef struct pixrush_tensor {
  size_t size;
  void* data; /* On the host or the GPU. */
  int64_t shape[4];
  int32_t axes;          /* How many of those count. */
  pixrush_dtype dtype;   /* By default FLOAT32. */
  int32_t gpu;           /* In a result: the GPU that it is on, or -1 for the host. */
  pixrush_engine engine; /* In a result: the one that made it. */
} pixrush_tensor;

PIXRUSH_API size_t pixrush_tensors_size(const pixrush_tensors* tensors);
/* Fills in all of a result's `count` tensors. Set the `size` of the first. */
PIXRUSH_API pixrush_status pixrush_tensors_entries(const pixrush_tensors* tensors,
                                                   pixrush_tensor* entries, size_t count,
                                                   pixrush_error** error);
/* Copies one of them, of just `bytes`, to the host after the earlier work on `stream`. */
PIXRUSH_API pixrush_status pixrush_tensors_read(const pixrush_tensors* tensors, size_t index,
                                                void* to, size_t bytes, void* stream,
                                                pixrush_error** error);
/* As for a batch. */
PIXRUSH_API void pixrush_tensors_free(pixrush_tensors* tensors);

/* GPU memory of yours in which operators work, as capturing them in a CUDA graph needs. A call that
 * is not captured makes it grow, so run each call once before capturing it. It must outlive the
 * graph, and serves one stream at a time. */
PIXRUSH_API pixrush_status pixrush_workspace_create(pixrush_workspace** workspace,
                                                    pixrush_error** error);
PIXRUSH_API size_t pixrush_workspace_bytes(const pixrush_workspace* workspace);
PIXRUSH_API void pixrush_workspace_free(pixrush_workspace* workspace);

/* An operator whose inputs and results are all on the GPU puts its kernels on `stream` and returns.
 * Anything on the host is read, or written, by the time it returns. */
typedef struct pixrush_run_options {
  size_t size;
  /* Where the results live: "cpu" or the context's GPU. By default where `out` is, or else the GPU
   * if any input is there. */
  const char* device;
  /* Use the results on this stream. An input must live until the stream has done the work, unless
   * a call on the same stream made it. */
  void* stream;
  /* None, or memory of just the shape and type of each image that the call makes. */
  const pixrush_image* out;
  size_t out_count;
  const pixrush_tensor* out_tensors; /* Likewise for each tensor. */
  size_t out_tensor_count;
  pixrush_workspace* workspace; /* By default the call borrows from the context's. */
  /* AUTO is the kernels if an input or the result is on the GPU, and otherwise whichever is sooner.
   */
  pixrush_engine engine;
  int32_t reserved;
} pixrush_run_options;

#ifdef __cplusplus
}
#endif

#endif
