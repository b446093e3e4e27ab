// RAII wrappers for libjpeg-turbo's objects, which throw its failures as Error.
#pragma once

#include <cstdio>  // jpeglib.h needs FILE.
#include <string>

#include <jpeglib.h>

#include "formats/jpeg/format.hpp"

namespace pixrush::jpeg {

J_COLOR_SPACE libjpeg_color_space(ColorSpace space);

// Returns the text of the error or warning that libjpeg has just raised.
std::string last_message(j_common_ptr cinfo);
[[noreturn]] void throw_last_error(j_common_ptr cinfo);

// Makes libjpeg throw instead of exiting, and print nothing.
jpeg_error_mgr* throwing_errors(jpeg_error_mgr& manager);

template <class Info>
class Libjpeg {
 public:
  Libjpeg() {
    info_.err = throwing_errors(errors_);
    create(&info_);
  }
  Libjpeg(const Libjpeg&) = delete;
  Libjpeg& operator=(const Libjpeg&) = delete;
  ~Libjpeg() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&info_)); }

  Info* get() { return &info_; }
  Info* operator->() { return &info_; }

 private:
  static void create(j_compress_ptr info) { jpeg_create_compress(info); }
  static void create(j_decompress_ptr info) { jpeg_create_decompress(info); }

  jpeg_error_mgr errors_{};
  Info info_{};
};

using Compressor = Libjpeg<jpeg_compress_struct>;
using Decompressor = Libjpeg<jpeg_decompress_struct>;

}  // namespace pixrush::jpeg
