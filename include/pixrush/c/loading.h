/* Turning files into a model's input. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_LOADING_H
#define PIXRUSH_C_LOADING_H

#include "pixrush/c/codecs.h"
#include "pixrush/c/resizing.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pixrush_loaded pixrush_loaded;
typedef struct pixrush_loader pixrush_loader;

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
  pixrush_mode mode; /* The mode is RGB, BGR, GRAY or RGBA. */
  /* UINT8 and UINT16 give the samples, as in a decode. FLOAT16 and FLOAT32, which is the default,
   * keep a file's whole depth, and give (sample / largest - mean) / std. */
  pixrush_dtype dtype;
  pixrush_layout layout;
  /* `engine`, `no_orient`, `partial`, `inexact` and `background` mean the same as in
   * pixrush_decode_options, and `order` means the same as in pixrush_resize_options. */
  pixrush_engine engine;
  int32_t no_orient;
  int32_t partial;
  pixrush_pass_order order;
  int32_t inexact;
  int32_t reserved;
  const uint8_t* background;
} pixrush_load_options;

/* The outcome for one source. */
typedef struct pixrush_loaded_row {
  size_t size;
  /* The error of the row's source or of the source that it replaces, or a warning, or empty. */
  const char* message;
  size_t index;      /* The source's index among those of the call, or of the loader. */
  int64_t label;     /* Only a loader sets `label`, `crop` and `flipped`. */
  pixrush_crop crop; /* The region that was resized. */
  int32_t flipped;
  pixrush_status status; /* If this is not OK, the row is zeros. */
  /* If this is not OK, it is the error of the source at `replaced_index`, which this row
   * replaces. */
  pixrush_status replaced_status;
  int32_t reserved;
  size_t replaced_index;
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
/* Returns the result's one tensor, for pixrush_tensors_entries and pixrush_tensors_read. Do not
 * free the returned handle. */
PIXRUSH_API const pixrush_tensors* pixrush_loaded_tensors(const pixrush_loaded* loaded);
/* Fills in all of the result's `count` rows. Set the `size` of the first row. */
PIXRUSH_API pixrush_status pixrush_loaded_rows(const pixrush_loaded* loaded,
                                               pixrush_loaded_row* rows, size_t count,
                                               pixrush_error** error);
/* Frees the result, under the same rule for streams as pixrush_batch_free. */
PIXRUSH_API void pixrush_loaded_free(pixrush_loaded* loaded);

/* ---- The data loader, which prefetches batches for training */

/* What a loader does about a source that fails. If every row of a batch fails, pixrush_loader_next
 * returns an error under all three policies. After either error the loader is at the next batch. */
typedef int32_t pixrush_on_error;
enum {
  PIXRUSH_ON_ERROR_DEFAULT = 0, /* The default is RAISE. */
  PIXRUSH_ON_ERROR_RAISE = 1,   /* pixrush_loader_next returns the error. */
  PIXRUSH_ON_ERROR_KEEP = 2,    /* The row is zeros. */
  PIXRUSH_ON_ERROR_REPLACE = 3  /* Another source fills the row, with its own index and label. */
};

typedef struct pixrush_loader_options {
  size_t size;
  size_t batch_size;     /* The number of rows in a batch on this rank. */
  const int64_t* labels; /* Null, or one for each source. */
  /* The order depends only on the seed and the epoch. A source's crop and flip depend only on the
   * seed, the epoch and the source's index. All ranks need the same seed. */
  uint64_t seed;
  /* The scale is a random crop's share of the picture's area, by default from 0.08 to 1. The ratio
   * is its width divided by its height, by default from 3/4 to 4/3. Both need `random_crop`. */
  double min_scale;
  double max_scale;
  double min_ratio;
  double max_ratio;
  double random_flip;  /* The probability of a horizontal flip. */
  int32_t random_crop; /* Crops as torchvision's `RandomResizedCrop` does. The fit cannot be PAD. */
  int32_t shuffle;
  /* The epoch's sources are dealt to the ranks round-robin. The first sources are repeated at the
   * end as needed, so that all ranks have equally many. By default there is one rank. */
  int32_t rank;
  int32_t world_size;
  int32_t drop_last; /* Leaves out the sources that do not fill a batch on every rank. */
  /* The number of batches being loaded beyond the last one returned. By default it starts at 3,
   * and for batches on the GPU it grows to at most 16 while the caller has to wait for them. */
  int32_t prefetch;
  pixrush_on_error on_error;
  int32_t reserved;
} pixrush_loader_options;

/* Use this constant to turn off `prefetch`, where 0 selects the default. */
enum { PIXRUSH_PREFETCH_NONE = -1 };

/* A loader's position, to save with a checkpoint. All ranks have the same state. */
typedef struct pixrush_loader_state {
  size_t size;
  /* The version of these fields, and of how a seed determines the order, crops and flips. */
  uint64_t version;
  uint64_t epoch;
  uint64_t batch; /* The number of the epoch's batches that have been returned. */
  /* The remaining fields must match those of the loader that resumes. */
  uint64_t sources;
  uint64_t batch_size;
  uint64_t world_size;
  uint64_t seed;
  int32_t shuffle;
  int32_t drop_last;
} pixrush_loader_state;

/* The sources' bytes must live as long as the loader; the structs, strings and labels need not. */
PIXRUSH_API pixrush_status pixrush_loader_create(pixrush_context* context,
                                                 const pixrush_source* sources, size_t count,
                                                 const pixrush_load_options* load,
                                                 const pixrush_loader_options* options,
                                                 pixrush_loader** loader, pixrush_error** error);
/* Returns the number of batches in an epoch, which is the same on every rank. */
PIXRUSH_API size_t pixrush_loader_size(const pixrush_loader* loader);
/* Sleeps until the next batch is complete, and gives it. After an epoch's last batch it gives null
 * once, and the loader is then at the start of the next epoch. */
PIXRUSH_API pixrush_status pixrush_loader_next(pixrush_loader* loader, pixrush_loaded** loaded,
                                               pixrush_error** error);
/* Moves to the start of an epoch, unless the loader has just resumed within that epoch. */
PIXRUSH_API pixrush_status pixrush_loader_set_epoch(pixrush_loader* loader, uint64_t epoch,
                                                    pixrush_error** error);
PIXRUSH_API pixrush_status pixrush_loader_describe(const pixrush_loader* loader,
                                                   pixrush_loader_state* state,
                                                   pixrush_error** error);
/* Continues from a saved state. The state must be of this version, and match this loader. */
PIXRUSH_API pixrush_status pixrush_loader_resume(pixrush_loader* loader,
                                                 const pixrush_loader_state* state,
                                                 pixrush_error** error);
PIXRUSH_API void pixrush_loader_free(pixrush_loader* loader);

#ifdef __cplusplus
}
#endif

#endif
