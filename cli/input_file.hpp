// Reading an input, which may be a pipe or standard input, and telling a picture from Motion JPEG.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include "cli/metadata/jpeg_outline.hpp"
#include "core/file.hpp"
#include "pixrush/encoding.hpp"

namespace pixrush::cli {

// It follows links, and returns nothing if the input cannot be looked at.
std::optional<struct stat> status_of(const std::string& input);

// Whether it can be read only once, as a pipe or standard input can.
bool is_read_once(const std::string& input);

// These throw `io`, and `too_large` past the limit. What `poll` throws ends the call.
Descriptor open_input(const std::string& input, Descriptor::Use use, const Poll& poll);
std::vector<u8> read_input(const std::string& input, const Limits& limits = {});

// By the signature of a file that can be read again. Throws as format_of() does, and `io`.
Format format_of_file(const std::string& path);

// The first JPEG of a file, even after a multipart header or the rest of a cut frame. It is empty
// for a file of another format.
JpegOutline first_jpeg_of(Bytes file);

// A file is Motion JPEG if another picture of about its first one's size follows that closely, and
// the first does not claim it as its own, as that of an MPO does.
bool has_next_frame(const JpegOutline& first);

// An input that has been read until it was clear what it is.
struct Reading {
  bool is_stream = false;
  std::vector<u8> bytes;  // All of a picture.
  // For a stream that can be read only once, `bytes` are its start and this gives the rest.
  std::optional<Descriptor> rest;
};
Reading read_picture_or_stream(const std::string& input, const Poll& poll);

// The name counts where the content cannot tell: for a pipe, and for a stream of one frame. This
// reads at most the start of a file and nothing of a pipe, and throws nothing.
bool is_stream_by_name(const std::string& input);
bool is_stream(const std::string& input);

// No frame of a stream is longer, so this much of a file decides what it is.
constexpr size_t kDecidingBytes = 65 * kMiB;

}  // namespace pixrush::cli
