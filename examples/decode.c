/* Decodes the files named on the command line in one call, fetches their pixels in another, and
 * prints each one's size and the sum of its samples.
 *
 *   cc decode.c $(pkg-config --cflags --libs pixrush)
 */
#include <inttypes.h>
#include <pixrush/pixrush.h>
#include <stdio.h>
#include <stdlib.h>

/* Returns whether the file was decoded. */
static int show(const char* path, const pixrush_image* image) {
  if (image->status != PIXRUSH_OK) {
    fprintf(stderr, "%s\n", image->message);
    return 0;
  }
  uint64_t sum = 0;
  for (int y = 0; y < image->height; ++y) {
    const uint8_t* row = (const uint8_t*)image->data + y * image->pitch_bytes;
    for (int i = 0; i < image->width * image->channels; ++i) {
      sum += row[i];
    }
  }
  printf("%s: %d x %d, sum %" PRIu64 "\n", path, image->width, image->height, sum);
  return 1;
}

int main(int argc, char** argv) {
  const size_t count = (size_t)argc - 1;
  pixrush_source* sources = calloc(argc, sizeof *sources);
  pixrush_image* images = calloc(argc, sizeof *images);
  for (size_t i = 0; i < count && sources != NULL && images != NULL; ++i) {
    sources[i] = (pixrush_source){.size = sizeof *sources, .path = argv[i + 1]};
    images[i].size = sizeof *images;
  }

  const pixrush_decode_options options = {.size = sizeof options, .mode = PIXRUSH_MODE_RGB};
  pixrush_context* context = NULL;
  pixrush_batch* decoded = NULL;
  pixrush_batch* on_host = NULL;
  pixrush_error* error = NULL;
  size_t shown = 0;
  if (pixrush_context_create(NULL, &context, &error) == PIXRUSH_OK &&
      pixrush_decode(context, sources, count, &options, &decoded, &error) == PIXRUSH_OK &&
      pixrush_batch_images(decoded, images, count, &error) == PIXRUSH_OK &&
      /* The images are now on the GPU, if there is one, where kernels of yours could use them. */
      pixrush_download(context, images, count, NULL, &on_host, &error) == PIXRUSH_OK &&
      pixrush_batch_images(on_host, images, count, &error) == PIXRUSH_OK) {
    for (size_t i = 0; i < count; ++i) {
      shown += show(argv[i + 1], &images[i]);
    }
  } else {
    fprintf(stderr, "%s\n", pixrush_error_message(error));
  }

  pixrush_error_free(error);
  pixrush_batch_free(on_host);
  pixrush_batch_free(decoded);
  pixrush_context_free(context);
  free(images);
  free(sources);
  return shown == count ? EXIT_SUCCESS : EXIT_FAILURE;
}
