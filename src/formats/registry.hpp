// Finds a format's Codec. No other header of formats/ may be included by the rest of the library.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "codec/codec.hpp"

namespace pixrush::formats {

// The number of bytes at a file's start that decide its format.
constexpr size_t kSignatureBytes = 132;

std::span<const codec::Codec* const> codecs();

// Tells a file's format by its content. Throws `unsupported` with the name of a known format that
// pixrush does not decode, and `not_an_image` for any other file.
const codec::Codec& identify(Bytes file);
// Returns null unless the bytes start with a format's signature.
const codec::Codec* find_codec(Bytes file);
// Throws `unsupported` if the build lacks the format's library.
void check_is_built(const codec::Codec& codec);

// These throw `invalid_argument` for a value that is no enumerator.
const codec::Codec& codec_of(Format format);
const codec::Codec& codec_of(FileKind kind);
const codec::Kind& kind_of(FileKind kind);
// Throws `unsupported` if pixrush does not write the format.
const codec::Encoding& encoding_of(Format format);

// These invert to_string(), and throw `invalid_argument` with all the valid names. Only formats
// that can be written have a valid name.
Format format_named(std::string_view name);
FileKind kind_named(std::string_view name);

// The decoder of each format, made with the options of one call. Any thread may use it.
class Decoders {
 public:
  Decoders() = default;
  explicit Decoders(const DecodeOptions& options);

  [[nodiscard]] const codec::Decoder& of(const codec::Codec& codec) const;

 private:
  std::vector<std::shared_ptr<const codec::Decoder>> decoders_;  // In the order of codecs().
};

}  // namespace pixrush::formats
