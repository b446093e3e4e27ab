/* From files to a model's input. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_LOADING_H
#define PIXRUSH_C_LOADING_H

#include "pixrush/c/codecs.h"
#include "pixrush/c/resizing.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pixrush_loaded pixrush_loaded;
typedef struct pixrush_loader pixrush_loader;

/* Of each row of a load. */
typedef int32_t pixrush_layout;
enum { PIXRUSH_LAYOUT_DEFAULT = 0 /* CHW. */, PIXRUSH_LAYOUT_CHW = 1, PIXRUSH_LAYOUT_HWC = 2 };

/* The steps are torchvision's on Pillow's images, in this order: crop, resize, flip, normalise. */
typedef struct pixrush_load_options {
  size_t size;
  const char* device; /* Where the result lives: "cpu" or the context's GPU, the default. */
  void* stream;       /* `out` is not written before the work that is already on it has run. */
  const pixrush_tensor* out; /* Null, or memory of just the result's shape and type. */
  /* These two are none, one for all images, or one for each. A flip that is not 0 mirrors. */
  const pixrush_crop* crops;
  size_t crop_count;
  const uint8_t* flips;
  size_t flip_count;
  /* These two are none, one for all channels, or one for each, on the scale of 0 to 1. */
  const float* mean;
  size_t mean_count;
  const float* std;
  size_t std_count;
  const double* fill; /* As for a resize, from 0 to 255, or for UINT16 unscaled. */
  size_t fill_count;
  int32_t width;
  int32_t height;
  /* COVER resizes to whole pixels and then cuts out the middle, as torchvision's `Resize` and
   * `CenterCrop` do. CONTAIN is refused. */
  pixrush_fit fit;
  pixrush_resampling filter;
  int32_t shorter_side; /* With COVER: what that side becomes. By default just enough. */
  pixrush_mode mode;    /* RGB, BGR, GRAY or RGBA. */
  /* UINT8 and UINT16 give the samples, as for a decode. FLOAT16 and FLOAT32, the default, keep a
   * file's whole depth, and give (sample / largest - mean) / std. */
  pixrush_dtype dtype;
  pixrush_layout layout;
  pixrush_engine engine; /* These three are as for a decode. */
  int32_t no_orient;
  int32_t partial;
  pixrush_pass_order order; /* As for a resize. */
  int32_t inexact;          /* As for a decode. */
  int32_t reserved;
  const uint8_t* background; /* As for a decode. */
} pixrush_load_options;

/* What became of one source. */
typedef struct pixrush_loaded_row {
  size_t size;
  const char* message; /* Why it or the source that it replaces failed, or a warning, or empty. */
  size_t index;        /* Among the sources of the call, or of the loader. */
  int64_t label;       /* This and the next two are from a loader only. */
  pixrush_crop crop;   /* What was resized. */
  int32_t flipped;
  pixrush_status status; /* If this is not OK, the row is zeros. */
  /* If this is not OK, the loader's source at `replaced_index` failed so, and this row replaces it.
   */
  pixrush_status replaced_status;
  int32_t reserved;
  size_t replaced_index;
} pixrush_loaded_row;

/* Decodes files into one tensor, which is complete on return. */
PIXRUSH_API pixrush_status pixrush_load(pixrush_context* context, const pixrush_source* sources,
                                        size_t count, const pixrush_load_options* options,
                                        pixrush_loaded** loaded, pixrush_error** error);
/* The same, but it returns at once, as pixrush_submit_decode does. */
PIXRUSH_API pixrush_status pixrush_submit_load(pixrush_context* context,
                                               const pixrush_source* sources, size_t count,
                                               const pixrush_load_options* options,
                                               pixrush_pending** pending, pixrush_error** error);
/* Sleeps until a load is complete, and gives its result, once. */
PIXRUSH_API pixrush_status pixrush_pending_get_loaded(pixrush_pending* pending,
                                                      pixrush_loaded** loaded,
                                                      pixrush_error** error);

/* How many rows it has. */
PIXRUSH_API size_t pixrush_loaded_size(const pixrush_loaded* loaded);
/* Its one tensor, for pixrush_tensors_entries and pixrush_tensors_read. Do not free that. */
PIXRUSH_API const pixrush_tensors* pixrush_loaded_tensors(const pixrush_loaded* loaded);
/* Fills in all of its `count` rows. Set the `size` of the first. */
PIXRUSH_API pixrush_status pixrush_loaded_rows(const pixrush_loaded* loaded,
                                               pixrush_loaded_row* rows, size_t count,
                                               pixrush_error** error);
/* As for a batch. */
PIXRUSH_API void pixrush_loaded_free(pixrush_loaded* loaded);

/* ---- Batches for training, read ahead */

/* What a loader does about a source that fails. If every row of a batch fails, pixrush_loader_next
 * returns an error under all three. After either error the loader is at the next batch. */
typedef int32_t pixrush_on_error;
enum {
  PIXRUSH_ON_ERROR_DEFAULT = 0, /* RAISE. */
  PIXRUSH_ON_ERROR_RAISE = 1,   /* pixrush_loader_next returns the error. */
  PIXRUSH_ON_ERROR_KEEP = 2,    /* The row is zeros. */
  PIXRUSH_ON_ERROR_REPLACE = 3  /* Another source fills the row, with its own index and label. */
};

typedef struct pixrush_loader_options {
  size_t size;
  size_t batch_size;     /* On this rank. */
  const int64_t* labels; /* Null, or one for each source. */
  /* The order depends only on this and the epoch, and a source's crop and flip only on those and
   * its index. All ranks need the same. */
  uint64_t seed;
  /* Of a random crop: its share of the picture's area, by default from 0.08 to 1, and the ratio of
   * its width to its height, by default from 3/4 to 4/3. They need `random_crop`. */
  double min_scale;
  double max_scale;
  double min_ratio;
  double max_ratio;
  double random_flip;  /* The chance of one. */
  int32_t random_crop; /* As torchvision's `RandomResizedCrop`. The fit cannot be PAD. */
  int32_t shuffle;
  /* Ranks take the epoch's sources in turn. Its first ones fill up the last turn, so that all ranks
   * have equally many. By default there is one rank. */
  int32_t rank;
  int32_t world_size;
  int32_t drop_last; /* Leaves out what does not fill a batch on every rank. */
  int32_t prefetch;  /* How many batches are under way beyond the last one given. By default 3. */
  pixrush_on_error on_error;
  int32_t reserved;
} pixrush_loader_options;

/* For `prefetch`, where 0 is the default. */
enum { PIXRUSH_PREFETCH_NONE = -1 };

/* Where a loader stands, to keep with a checkpoint. All ranks have the same. */
typedef struct pixrush_loader_state {
  size_t size;
  uint64_t version; /* Of these fields, and of how a seed becomes an order, crops and flips. */
  uint64_t epoch;
  uint64_t batch; /* How many of the epoch's have been given. */
  /* The rest must be those of the loader that resumes. */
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
/* The batches of an epoch, which are equally many on every rank. */
PIXRUSH_API size_t pixrush_loader_size(const pixrush_loader* loader);
/* Sleeps until the next batch is complete. After an epoch's last it gives null, once, and is then
 * at the start of the next epoch. */
PIXRUSH_API pixrush_status pixrush_loader_next(pixrush_loader* loader, pixrush_loaded** loaded,
                                               pixrush_error** error);
/* Goes to the start of an epoch, unless it has only just resumed within that one. */
PIXRUSH_API pixrush_status pixrush_loader_set_epoch(pixrush_loader* loader, uint64_t epoch,
                                                    pixrush_error** error);
PIXRUSH_API pixrush_status pixrush_loader_describe(const pixrush_loader* loader,
                                                   pixrush_loader_state* state,
                                                   pixrush_error** error);
/* Refuses a state of another version, or that does not fit this loader. */
PIXRUSH_API pixrush_status pixrush_loader_resume(pixrush_loader* loader,
                                                 const pixrush_loader_state* state,
                                                 pixrush_error** error);
PIXRUSH_API void pixrush_loader_free(pixrush_loader* loader);

#ifdef __cplusplus
}
#endif

#endif
