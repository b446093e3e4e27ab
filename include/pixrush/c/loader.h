/* The data loader, which prefetches batches for training. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_LOADER_H
#define PIXRUSH_C_LOADER_H

#include "pixrush/c/loading.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pixrush_loader pixrush_loader;

/* What a loader does about a source that fails. If every row of a batch fails, pixrush_loader_next
 * returns an error under all three policies. After either error the loader is at the next batch. */
typedef int32_t pixrush_on_error;
enum {
  PIXRUSH_ON_ERROR_DEFAULT = 0, /* The default is RAISE. */
  PIXRUSH_ON_ERROR_RAISE = 1,   /* pixrush_loader_next returns the error. */
  PIXRUSH_ON_ERROR_KEEP = 2,    /* The row is zeros. */
  PIXRUSH_ON_ERROR_REPLACE = 3  /* Another source fills the row, with its own index and label. */
};

/* One of several rows that a loader makes of each source. The fields mean the same as in
 * pixrush_load_options and pixrush_loader_options. Without a mean or a std, the load's applies. */
typedef struct pixrush_loader_view {
  size_t size;
  const pixrush_augmentation* augmentation;
  const float* mean;
  size_t mean_count;
  const float* std;
  size_t std_count;
  double min_scale;
  double max_scale;
  double min_ratio;
  double max_ratio;
  double random_flip;
  int32_t width;
  int32_t height;
  pixrush_fit fit;
  pixrush_resampling filter;
  int32_t shorter_side;
  int32_t random_crop;
} pixrush_loader_view;

typedef struct pixrush_loader_options {
  size_t size;
  size_t batch_size;     /* The number of rows in a batch on this rank. */
  const int64_t* labels; /* Null, or one for each source. */
  /* The order depends only on the seed and the epoch. What is drawn for a source depends only on
   * the seed, the epoch and the source's index. All ranks need the same seed. */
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
  const pixrush_augmentation* augmentation; /* Null, or what is drawn for each row. */
  /* With views, each source is decoded once and gives a row for each of them. They take the place
   * of the random crop, the random flip and the augmentation, and of the load's size, fit and
   * filter. */
  const pixrush_loader_view* views;
  size_t view_count;
  /* Null, or a mask for each source, with a palette or grey samples. It has the size and the
   * orientation of its image's stored pixels. */
  const pixrush_source* masks;
  /* For a stream or shards, the number of consecutive samples that are mixed. A number above 1
   * implies `shuffle`. The default is 10,000 for a stream, and 1,048,576 for shards. */
  size_t shuffle_buffer;
  pixrush_dtype mask_dtype; /* UINT8, which is the default, or UINT16. */
  int32_t mask_fill;        /* A mask's value where its row shows no picture, by default 255. */
} pixrush_loader_options;

/* Use these constants for a `prefetch` or a `mask_fill` of 0, where 0 selects the default. */
enum { PIXRUSH_PREFETCH_NONE = -1, PIXRUSH_MASK_FILL_ZERO = -1 };

typedef struct pixrush_sample {
  size_t size;
  const pixrush_source* source; /* The two structs must live until the stream's next call. */
  const pixrush_source* mask;   /* Either all samples of a stream have a mask, or none. */
  int64_t label;
  void* user_data;
} pixrush_sample;

/* `start` and `next` are called only from within pixrush_loader_next, which returns any status of
 * theirs other than OK. */
typedef struct pixrush_sample_stream {
  size_t size;
  void* user_data;
  /* Goes to the first sample of an epoch. Resuming, and dealing to ranks, need the same samples in
   * the same order each time that the epoch is read. This function may be null. */
  pixrush_status (*start)(void* user_data, uint64_t epoch);
  /* Fills in a sample that starts as zeros, or at the epoch's end leaves its `source` null. */
  pixrush_status (*next)(void* user_data, pixrush_sample* sample);
  /* Says, on any thread, that a sample's memory may be freed. This function may be null. */
  void (*release)(void* user_data, void* sample_user_data);
} pixrush_sample_stream;

/* A shard is a tar file in which the members of a sample follow each other, and have the same name
 * up to its first dot. An extension is the rest of the name, in any case. */
typedef struct pixrush_shard_options {
  size_t size;
  /* The extension of the images. By default a sample's image is its one member that holds an image
   * and is not named below. */
  const char* image;
  const char* mask; /* The extension of the masks, if any. */
  const char* const*
      members; /* The extensions of further members, whose bytes the rows are to have. */
  size_t member_count;
} pixrush_shard_options;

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
  uint64_t shuffle_buffer; /* A stream and shards have this field, and the version 2. */
} pixrush_loader_state;

/* The sources' bytes must live as long as the loader; the structs, strings and labels need not. */
PIXRUSH_API pixrush_status pixrush_loader_create(pixrush_context* context,
                                                 const pixrush_source* sources, size_t count,
                                                 const pixrush_load_options* load,
                                                 const pixrush_loader_options* options,
                                                 pixrush_loader** loader, pixrush_error** error);
/* Reads a stream as its samples are needed. Every rank reads all of them, and loads its own. A row
 * that fails is replaced by another of its batch. */
PIXRUSH_API pixrush_status pixrush_loader_create_stream(
    pixrush_context* context, const pixrush_sample_stream* stream, const pixrush_load_options* load,
    const pixrush_loader_options* options, pixrush_loader** loader, pixrush_error** error);
/* Reads WebDataset's shards, whose headers are all read now. A member `cls` holds the label. Each
 * rank gets a consecutive part of the shards. A path may have ranges such as {000..127}. */
PIXRUSH_API pixrush_status pixrush_loader_create_shards(
    pixrush_context* context, const char* const* paths, size_t count,
    const pixrush_shard_options* shards, const pixrush_load_options* load,
    const pixrush_loader_options* options, pixrush_loader** loader, pixrush_error** error);
/* Returns the number of batches in an epoch, which is the same on every rank, or 0 for a stream. */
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
