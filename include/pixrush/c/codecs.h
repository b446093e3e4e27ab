/* Decoding, encoding and headers. Include <pixrush/pixrush.h>. */
#ifndef PIXRUSH_C_CODECS_H
#define PIXRUSH_C_CODECS_H

#include "pixrush/c/base.h"

#ifdef __cplusplus
extern "C" {
#endif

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

typedef int32_t pixrush_file_kind;
enum {
  PIXRUSH_FILE_JPEG_SEQUENTIAL = 1,
  PIXRUSH_FILE_JPEG_PROGRESSIVE = 2,
  PIXRUSH_FILE_JPEG_ARITHMETIC = 3,
  PIXRUSH_FILE_JPEG_LOSSLESS = 4,
  PIXRUSH_FILE_PNG = 5,
  PIXRUSH_FILE_WEBP = 6,
  PIXRUSH_FILE_TIFF = 7,
  PIXRUSH_FILE_JPEG2000 = 8,
  PIXRUSH_FILE_HTJ2K = 9,
  PIXRUSH_FILE_JPEGLS = 10,
  PIXRUSH_FILE_AVIF = 11,
  PIXRUSH_FILE_GIF = 12,
  PIXRUSH_FILE_BMP = 13,
  PIXRUSH_FILE_PNM = 14
};

typedef int32_t pixrush_format;
enum {
  PIXRUSH_FORMAT_JPEG = 1,
  PIXRUSH_FORMAT_PNG = 2,
  PIXRUSH_FORMAT_WEBP = 3,
  PIXRUSH_FORMAT_TIFF = 4,
  PIXRUSH_FORMAT_JPEG2000 = 5
};

/* How the strips of a TIFF file are compressed. Each method is lossless. */
typedef int32_t pixrush_compression;
enum {
  PIXRUSH_COMPRESSION_DEFAULT = 0,
  PIXRUSH_COMPRESSION_NONE = 1,
  PIXRUSH_COMPRESSION_DEFLATE = 2,
  PIXRUSH_COMPRESSION_LZW = 3
};

/* How hard a PNG is compressed. SMALL is libpng at its defaults, on the CPU engine only. */
typedef int32_t pixrush_effort;
enum { PIXRUSH_EFFORT_DEFAULT = 0, PIXRUSH_EFFORT_FAST = 1, PIXRUSH_EFFORT_SMALL = 2 };

typedef int32_t pixrush_subsampling;
enum {
  /* The default is 4:2:0 for colour, and 4:4:4 for grey and CMYK. Planar images keep theirs. */
  PIXRUSH_SUBSAMPLING_DEFAULT = 0,
  PIXRUSH_SUBSAMPLING_444 = 1,
  PIXRUSH_SUBSAMPLING_422 = 2,
  PIXRUSH_SUBSAMPLING_420 = 3,
  PIXRUSH_SUBSAMPLING_440 = 4
};

typedef struct pixrush_infos pixrush_infos;
typedef struct pixrush_files pixrush_files;
typedef struct pixrush_mjpeg_splitter pixrush_mjpeg_splitter;
typedef struct pixrush_frames pixrush_frames;

/* ---- Decoding */

/* An image file: either a path, or bytes on the host. */
typedef struct pixrush_source {
  size_t size;
  const char* path;
  const void* data;
  size_t data_bytes;
  const char* name; /* The name of the bytes in messages, by default the source's index. */
  /* For a load or a loader, a source may instead be decoded pixels of UINT8 or UINT16, on the host
   * or the context's GPU. They must be complete, and must live as a file's bytes must. */
  const pixrush_image* pixels;
} pixrush_source;

/* A rectangle in pixels, after orientation. `right` and `bottom` are exclusive. */
typedef struct pixrush_crop {
  int32_t left;
  int32_t top;
  int32_t right;
  int32_t bottom;
} pixrush_crop;

typedef struct pixrush_decode_options {
  size_t size;
  const char* device; /* Where the result lives: "cpu", or by default the context's device. */
  /* A cudaStream_t, by default the legacy default stream. No pixel of `out` is written before the
   * work that is already on it has run. */
  void* stream;
  /* Null, or memory of exactly the shape and type of each image. If an entry names a mode, that
   * must be the mode that is decoded. */
  const pixrush_image* out;
  const pixrush_crop* crops;
  size_t crop_count; /* There are no crops, one for all images, or one for each. */
  pixrush_mode mode;
  /* UINT8 keeps the top 8 bits of deeper samples, and UINT16 keeps their depth. If neither is
   * named, a deeper file that 8 bits would leave nearly black is an error. */
  pixrush_dtype dtype;
  pixrush_engine engine;
  int32_t no_orient; /* Ignores the orientation in EXIF and XMP. */
  /* Damaged pixel data gives the pixels that libjpeg-turbo or libpng recovers, with a warning. */
  int32_t partial;
  /* Overrides the guess at the colour space of a JPEG of three or four components. */
  pixrush_colorspace colorspace;
  int32_t inexact; /* AUTO may use the HARDWARE engine, whose pixels are not libjpeg-turbo's. */
  int32_t to_srgb; /* Converts the colours from the file's ICC profile to sRGB. */
  /* Null, or the red, green and blue over which a picture with alpha is composited in mode RGB, BGR
   * or GRAY. By default alpha is dropped. */
  const uint8_t* background;
  /* Null, or the tables that abbreviated JPEG files share, as a tables-only stream such as TIFF's
   * JPEGTables. A submitted call copies them. */
  const void* tables;
  size_t tables_bytes;
  /* `frames` and `levels` each have no entries, one for all images, or one for each. A frame is a
   * page or an animation's frame, and a level is one of pixrush_image_info's. Both count from 0. */
  const int32_t* frames;
  size_t frame_count;
  const int32_t* levels;
  size_t level_count;
} pixrush_decode_options;

/* Decodes image files. On return every status is final and every pixel is written. */
PIXRUSH_API pixrush_status pixrush_decode(pixrush_context* context, const pixrush_source* sources,
                                          size_t count, const pixrush_decode_options* options,
                                          pixrush_batch** batch, pixrush_error** error);

/* Starts a decode and returns at once. The sources' bytes and any memory in `out` must live until
 * the call is complete, but the structs and strings need not. */
PIXRUSH_API pixrush_status pixrush_submit_decode(pixrush_context* context,
                                                 const pixrush_source* sources, size_t count,
                                                 const pixrush_decode_options* options,
                                                 pixrush_pending** pending, pixrush_error** error);
/* Returns 1 if the call is complete, and otherwise 0. */
PIXRUSH_API int32_t pixrush_pending_ready(const pixrush_pending* pending);
/* Sleeps until a decode is complete, and gives its result. The result can be taken only once. */
PIXRUSH_API pixrush_status pixrush_pending_get_batch(pixrush_pending* pending,
                                                     pixrush_batch** batch, pixrush_error** error);
/* Waits for the call, and frees the handle. */
PIXRUSH_API void pixrush_pending_free(pixrush_pending* pending);

/* ---- Motion JPEG */

/* Makes a splitter, which finds the frames of one stream and skips whatever lies between them. A
 * frame that is truncated, or longer than `max_frame_bytes`, is dropped. 0 selects the default of
 * 64 MiB. */
PIXRUSH_API pixrush_status pixrush_mjpeg_splitter_create(size_t max_frame_bytes,
                                                         pixrush_mjpeg_splitter** splitter,
                                                         pixrush_error** error);
/* Takes the stream's next bytes, however few, and gives the frames that they complete. */
PIXRUSH_API pixrush_status pixrush_mjpeg_splitter_feed(pixrush_mjpeg_splitter* splitter,
                                                       const void* data, size_t data_bytes,
                                                       pixrush_frames** frames,
                                                       pixrush_error** error);
/* Ends the stream, and drops an incomplete frame. It gives any whole frames that had seemed to be
 * part of the incomplete frame's headers. Another stream may follow. */
PIXRUSH_API pixrush_status pixrush_mjpeg_splitter_finish(pixrush_mjpeg_splitter* splitter,
                                                         pixrush_frames** frames,
                                                         pixrush_error** error);
/* Returns the number of frames that the splitter has dropped. */
PIXRUSH_API uint64_t pixrush_mjpeg_splitter_dropped(const pixrush_mjpeg_splitter* splitter);
PIXRUSH_API void pixrush_mjpeg_splitter_free(pixrush_mjpeg_splitter* splitter);

PIXRUSH_API size_t pixrush_frames_size(const pixrush_frames* frames);
/* Fills in a source for each of the `count` frames. Set the `size` of the first source. */
PIXRUSH_API pixrush_status pixrush_frames_sources(const pixrush_frames* frames,
                                                  pixrush_source* sources, size_t count,
                                                  pixrush_error** error);
PIXRUSH_API void pixrush_frames_free(pixrush_frames* frames);

/* ---- Encoding */

typedef struct pixrush_bytes {
  const void* data;
  size_t data_bytes;
} pixrush_bytes;

/* A setting for one format is an error with another format. */
typedef struct pixrush_encode_options {
  size_t size;
  /* No pixel on the GPU or in pinned memory is read before earlier work on this stream has run. */
  void* stream;
  /* `exif` and `icc` each have no entries, one for all images, or one for each image. An entry may
   * be empty. EXIF starts at its TIFF header, or at the "Exif" identifier before that. */
  const pixrush_bytes* exif;
  size_t exif_count;
  const pixrush_bytes* icc;
  size_t icc_count;
  /* JPEG: up to four quantisation tables in place of a quality, each of 64 divisors, row by row.
   * Each component takes the next table, or the last one if there are no more. */
  const uint8_t* tables;
  size_t table_count;
  pixrush_engine engine;
  int32_t quality;                 /* JPEG and lossy WebP: from 1 to 100, and by default 75. */
  pixrush_subsampling subsampling; /* JPEG only. */
  int32_t optimize;                /* JPEG: optimises the Huffman tables for each image. */
  int32_t progressive;             /* JPEG: only the CPU engine writes progressive files. */
  int32_t restart;                 /* JPEG: the MCUs between restart markers, up to 65535. */
  /* JPEG: writes a lossless file of UINT8 or UINT16. `restart` must be a multiple of the width.
   * WebP: writes a lossless file. */
  int32_t lossless;
  int32_t predictor; /* Lossless JPEG: from 1 to 7, and by default 1. */
  /* The number of bits that the samples have. For lossless JPEG this is from 2 to 16, and the
   * default is each image's own. For PNG it is from 1 to the type's 8 or 16, and the samples are
   * scaled up to the type's range. */
  int32_t bits;
  pixrush_effort effort; /* PNG: the default is FAST. */
  /* Lossy JPEG: the red, green and blue over which an image is composited, or null for white. */
  const uint8_t* background;
  int32_t no_background; /* Lossy JPEG: alpha is dropped, and the pixels that it hid show. */
  pixrush_compression compression; /* TIFF: the default is DEFLATE. */
  /* XMP packets in UTF-8, given like `exif`. A JPEG may hold a packet as extended XMP. */
  const pixrush_bytes* xmp;
  size_t xmp_count;
} pixrush_encode_options;

/* A whole file in host memory, which lives as long as the handle that it came from. */
typedef struct pixrush_file {
  size_t size;
  const uint8_t* data;
  size_t data_bytes;
  const char* message; /* The error's message, or empty. */
  pixrush_status status;
  pixrush_engine engine; /* The engine that made the file. */
} pixrush_file;

/* Encodes images of any sizes and strides, on the GPU or the host. A JPEG has exactly the bytes
 * that libjpeg-turbo writes, after any alpha is composited over the background. */
PIXRUSH_API pixrush_status pixrush_encode(pixrush_context* context, const pixrush_image* images,
                                          size_t count, pixrush_format format,
                                          const pixrush_encode_options* options,
                                          pixrush_files** files, pixrush_error** error);
/* Starts an encode and returns at once. The pixels and the metadata's bytes must live, unchanged,
 * until the call is complete. */
PIXRUSH_API pixrush_status pixrush_submit_encode(pixrush_context* context,
                                                 const pixrush_image* images, size_t count,
                                                 pixrush_format format,
                                                 const pixrush_encode_options* options,
                                                 pixrush_pending** pending, pixrush_error** error);
/* Sleeps until an encode is complete, and gives its result. The result can be taken only once. */
PIXRUSH_API pixrush_status pixrush_pending_get_files(pixrush_pending* pending,
                                                     pixrush_files** files, pixrush_error** error);
/* Fills in an entry for each of the `count` images. Set the `size` of the first entry. */
PIXRUSH_API pixrush_status pixrush_files_entries(const pixrush_files* files, pixrush_file* entries,
                                                 size_t count, pixrush_error** error);
PIXRUSH_API void pixrush_files_free(pixrush_files* files);

/* ---- Headers */

/* One resolution of a pyramid. Both sides of a tile are 0 if the level is not tiled. */
typedef struct pixrush_level {
  int32_t width;
  int32_t height;
  int32_t tile_width;
  int32_t tile_height;
} pixrush_level;

typedef struct pixrush_image_info {
  size_t size;
  pixrush_status status;
  pixrush_file_kind kind;
  const char* message; /* The error's message, or empty. */
  int32_t width;       /* The width and height are those after orientation. */
  int32_t height;
  pixrush_mode mode; /* `mode`, `channels` and `bits` are those of a decode in mode NATIVE. */
  int32_t channels;
  int32_t bits;
  int32_t orientation;     /* The EXIF orientation, from 1 to 8. */
  const int32_t* sampling; /* The horizontal and vertical factor of each component of a JPEG. */
  size_t components;       /* The number of pairs in `sampling`, which is 0 for other formats. */
  const uint8_t* exif;     /* The EXIF data, starting at its TIFF header. */
  size_t exif_bytes;
  const uint8_t* icc;
  size_t icc_bytes;
  const char* xmp;
  size_t xmp_bytes;
  pixrush_dtype dtype;         /* The type of a decode in mode NATIVE. */
  int32_t frames;              /* The number of pages, or of an animation's frames. */
  const pixrush_level* levels; /* The first frame's levels, starting with the full resolution. */
  size_t level_count;
} pixrush_image_info;

/* Reads headers, and decodes no pixels. */
PIXRUSH_API pixrush_status pixrush_info(pixrush_context* context, const pixrush_source* sources,
                                        size_t count, pixrush_infos** infos, pixrush_error** error);
/* Fills in an entry for each of the `count` sources. Set the `size` of the first entry. */
PIXRUSH_API pixrush_status pixrush_infos_entries(const pixrush_infos* infos,
                                                 pixrush_image_info* entries, size_t count,
                                                 pixrush_error** error);
PIXRUSH_API void pixrush_infos_free(pixrush_infos* infos);

#ifdef __cplusplus
}
#endif

#endif
