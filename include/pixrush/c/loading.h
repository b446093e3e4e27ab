/* Turning files into a model's input. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_LOADING_H
#define PIXRUSH_C_LOADING_H

#include "pixrush/c/augmentation.h"
#include "pixrush/c/codecs.h"
#include "pixrush/c/resizing.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pixrush_loaded pixrush_loaded;

/* The order of the axes of each row of a load. */
typedef int32_t pixrush_layout;
enum { PIXRUSH_LAYOUT_DEFAULT = 0 /* CHW. */, PIXRUSH_LAYOUT_CHW = 1, PIXRUSH_LAYOUT_HWC = 2 };

/* The steps match torchvision's transforms on Pillow's images, in this order: crop, resize, flip,
 * normalise. */
typedef struct pixrush_load_options {
  size_t size;
  const char* device; /* Where the result lives: "cpu", or by default the context's device. */
  void* stream;       /* `out` is not written before the work already on this stream has run. */
  const pixrush_tensor* out; /* Null, or memory of exactly the result's shape and type. */
  /* `crops` and `flips` each have no entries, one for all images, or one for each. A flip that is
   * not 0 mirrors left and right. */
  const pixrush_crop* crops;
  size_t crop_count;
  const uint8_t* flips;
  size_t flip_count;
  /* `mean` and `std` each have no values, one for all channels, or one for each, on a scale of 0 to
   * 1. */
  const float* mean;
  size_t mean_count;
  const float* std;
  size_t std_count;
  /* The colour around a picture, as in pixrush_resize_options. Values are from 0 to 255, except
   * that for UINT16 they are in the samples' own range. */
  const double* fill;
  size_t fill_count;
  int32_t width;
  int32_t height;
  /* COVER resizes to whole pixels and then crops the centre, as torchvision's `Resize` and
   * `CenterCrop` do. CONTAIN is refused. */
  pixrush_fit fit;
  pixrush_resampling filter;
  /* With COVER, the length to which the shorter side is resized. By default the image is resized to
   * just cover the row. */
  int32_t shorter_side;
  pixrush_mode mode; /* The mode is RGB, BGR, GRAY or RGBA, or with NEAREST and integers INDEX. */
  /* UINT8 and UINT16 give the samples, as in a decode. FLOAT16, BFLOAT16 and FLOAT32, which is the
   * default, keep a file's whole depth, and give (sample / largest - mean) / std. */
  pixrush_dtype dtype;
  pixrush_layout layout;
  /* `engine`, `no_orient`, `partial`, `inexact` and `background` mean the same as in
   * pixrush_decode_options, and `order` means the same as in pixrush_resize_options. */
  pixrush_engine engine;
  int32_t no_orient;
  int32_t partial;
  pixrush_pass_order order;
  int32_t inexact;
  /* COVER rounds its offset down, as Hugging Face's image processors do, and not to the even
   * number. */
  int32_t floor_centering;
  const uint8_t* background;
  /* The remaining fields mean the same as in pixrush_decode_options. */
  const int32_t* frames;
  size_t frame_count;
  const int32_t* levels;
  size_t level_count;
  int32_t to_srgb;
  int32_t reserved;
} pixrush_load_options;

/* The outcome for one source. */
typedef struct pixrush_loaded_row {
  size_t size;
  /* The error of the row's source or of the source that it replaces, or a warning, or empty. */
  const char* message;
  size_t index;  /* The source's index among those of the call, or of the loader. */
  int64_t label; /* Only a loader sets `label`, `crop`, `flipped`, and all from `repeated` on. */
  pixrush_crop crop; /* The region that was resized. */
  int32_t flipped;
  pixrush_status status; /* If this is not OK, the row is zeros. */
  /* If this is not OK, it is the error of the source at `replaced_index`, which this row
   * replaces. */
  pixrush_status replaced_status;
  int32_t repeated; /* The row only fills up this rank's last batch. */
  size_t replaced_index;
  const pixrush_augment_step* steps; /* The augmentations, in the order in which they ran. */
  size_t step_count;
  pixrush_crop erased; /* The box of the row that was erased, or zeros. */
  /* The 3 x 3 matrix, row by row, that takes a point (x, y, 1) of the oriented source to the row's.
   * The top left pixel covers the square from (0, 0) to (1, 1). */
  double transform[9];
  const char* key; /* The sample's name in its shard, or empty. */
  /* In the first view, an entry for each of the shards' `members`. Its data is null if the sample
   * lacks that member. */
  const pixrush_bytes* members;
  void* user_data; /* That of a stream's sample. */
} pixrush_loaded_row;

/* Decodes files into one tensor, which is complete on return. */
PIXRUSH_API pixrush_status pixrush_load(pixrush_context* context, const pixrush_source* sources,
                                        size_t count, const pixrush_load_options* options,
                                        pixrush_loaded** loaded, pixrush_error** error);
/* Starts a load and returns at once. Memory must live as long as for pixrush_submit_decode. */
PIXRUSH_API pixrush_status pixrush_submit_load(pixrush_context* context,
                                               const pixrush_source* sources, size_t count,
                                               const pixrush_load_options* options,
                                               pixrush_pending** pending, pixrush_error** error);
/* Sleeps until a load is complete, and gives its result. The result can be taken only once. */
PIXRUSH_API pixrush_status pixrush_pending_get_loaded(pixrush_pending* pending,
                                                      pixrush_loaded** loaded,
                                                      pixrush_error** error);

/* Returns the number of rows. */
PIXRUSH_API size_t pixrush_loaded_size(const pixrush_loaded* loaded);
/* Returns the result's tensor, for pixrush_tensors_entries and pixrush_tensors_read. If a loader
 * has masks, they follow as a tensor of rows x height x width. Do not free the returned handle. */
PIXRUSH_API const pixrush_tensors* pixrush_loaded_tensors(const pixrush_loaded* loaded);
/* A loader's result is that of its first view. This returns the result of any view, or null if
 * there is no such view. Do not free the returned handle. */
PIXRUSH_API const pixrush_loaded* pixrush_loaded_view(const pixrush_loaded* loaded, size_t view);
/* Fills in all of the result's `count` rows. Set the `size` of the first row. */
PIXRUSH_API pixrush_status pixrush_loaded_rows(const pixrush_loaded* loaded,
                                               pixrush_loaded_row* rows, size_t count,
                                               pixrush_error** error);
/* Frees the result, under the same rule for streams as pixrush_batch_free. */
PIXRUSH_API void pixrush_loaded_free(pixrush_loaded* loaded);

#ifdef __cplusplus
}
#endif

#endif
