// Helpers that fill in the structs of the C interface.
#pragma once

#include "pixrush/pixrush.h"
#include "support/samples.hpp"

namespace pixrush::test {

template <class T>
T sized() {
  T zeroed{};
  zeroed.size = sizeof(T);
  return zeroed;
}

inline pixrush_source source_of(const File& file) {
  auto source = sized<pixrush_source>();
  source.data = file.data();
  source.data_bytes = file.size();
  return source;
}

// The samples must be uint8.
inline pixrush_image c_image_of(const Samples& samples) {
  auto image = sized<pixrush_image>();
  image.data = samples.view().data;
  image.width = samples.width;
  image.height = samples.height;
  image.channels = samples.channels;
  return image;
}

}  // namespace pixrush::test
