/* What all operators share. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_OPERATORS_H
#define PIXRUSH_C_OPERATORS_H

#include "pixrush/c/base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pixrush_tensors pixrush_tensors;
typedef struct pixrush_workspace pixrush_workspace;

/* A contiguous array in row-major order, which is either a result or your own memory. */
typedef struct pixrush_tensor {
  size_t size;
  void* data; /* The memory, on the host or the GPU. */
  int64_t shape[4];
  int32_t axes;          /* The number of entries of `shape` that are in use. */
  pixrush_dtype dtype;   /* The default is FLOAT32. */
  int32_t gpu;           /* In a result, the GPU that holds the tensor, or -1 for the host. */
  pixrush_engine engine; /* In a result, the engine that made the tensor. */
} pixrush_tensor;

PIXRUSH_API size_t pixrush_tensors_size(const pixrush_tensors* tensors);
/* Fills in all of a result's `count` tensors. Set the `size` of the first entry. */
PIXRUSH_API pixrush_status pixrush_tensors_entries(const pixrush_tensors* tensors,
                                                   pixrush_tensor* entries, size_t count,
                                                   pixrush_error** error);
/* Copies one tensor to the host after the earlier work on `stream`. `bytes` must be exactly the
 * tensor's size. */
PIXRUSH_API pixrush_status pixrush_tensors_read(const pixrush_tensors* tensors, size_t index,
                                                void* to, size_t bytes, void* stream,
                                                pixrush_error** error);
/* Frees the tensors, under the same rule for streams as pixrush_batch_free. */
PIXRUSH_API void pixrush_tensors_free(pixrush_tensors* tensors);

/* Makes GPU scratch memory that you own, which operators need to be captured in a CUDA graph. The
 * workspace grows only in calls that are not captured, so run each call once before capturing it.
 * It must outlive the graph, and serves one stream at a time. */
PIXRUSH_API pixrush_status pixrush_workspace_create(pixrush_workspace** workspace,
                                                    pixrush_error** error);
PIXRUSH_API size_t pixrush_workspace_bytes(const pixrush_workspace* workspace);
PIXRUSH_API void pixrush_workspace_free(pixrush_workspace* workspace);

/* An operator whose inputs and results are all on the GPU enqueues its kernels on `stream` and
 * returns without waiting. All host memory has been read or written when an operator returns. */
typedef struct pixrush_run_options {
  size_t size;
  /* Where the results live: "cpu" or the context's GPU. The default is where `out` is, or else the
   * GPU if any input is there. */
  const char* device;
  /* Use the results on this stream. An input must live until the stream has done the work, unless
   * a call on the same stream made it. */
  void* stream;
  /* Null, or memory of exactly the shape and type of each image that the call makes. */
  const pixrush_image* out;
  size_t out_count;
  /* Null, or memory of exactly the shape and type of each tensor that the call makes. */
  const pixrush_tensor* out_tensors;
  size_t out_tensor_count;
  pixrush_workspace* workspace; /* By default the call borrows from the context's workspace. */
  /* AUTO uses the kernels if an input is on the GPU, and otherwise the engine that is expected to
   * finish first. */
  pixrush_engine engine;
  int32_t reserved;
} pixrush_run_options;

#ifdef __cplusplus
}
#endif

#endif
