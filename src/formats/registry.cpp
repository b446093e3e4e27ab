#include "formats/registry.hpp"

#include <algorithm>
#include <array>

#include "core/enums.hpp"

namespace pixrush {
namespace formats {
namespace {

struct Signature {
  std::string_view format;
  size_t offset;
  std::string_view bytes;
};

// These formats have no Codec, and are known only so that the error can name them.
constexpr std::array kOtherFormats = {
    Signature{"DICOM", 128, "DICM"},     Signature{"HEIC", 4, "ftyphei"},
    Signature{"HEIC", 4, "ftyphev"},     Signature{"HEIC", 4, "ftypmif1"},
    Signature{"HEIC", 4, "ftypmsf1"},    Signature{"JPEG XL", 4, "JXL \r\n"},
    Signature{"JPEG XL", 0, "\xFF\x0A"},
};

// Returns the name of a file's format if that is one of the others, and otherwise nothing.
std::string_view other_format_of(std::string_view file) {
  for (const Signature& other : kOtherFormats) {
    if (file.size() > other.offset && file.substr(other.offset).starts_with(other.bytes)) {
      return other.format;
    }
  }
  return "";
}

// Messages list the formats in the order of their enumerators.
std::vector<const codec::Codec*> codecs_by_format() {
  std::vector<const codec::Codec*> all(codecs().begin(), codecs().end());
  std::ranges::sort(all, {}, &codec::Codec::format);
  return all;
}

[[noreturn]] void fail_to_identify(std::string_view file, const std::optional<Error>& damaged) {
  std::string titles;  // As in "JPEG, PNG and WebP".
  const std::vector<const codec::Codec*> all = codecs_by_format();
  for (const codec::Codec* codec : all) {
    const char* separator = codec == all.back() ? " and " : ", ";
    titles += concat(titles.empty() ? "" : separator, codec->title);
  }
  if (const std::string_view other = other_format_of(file); !other.empty()) {
    fail(ErrorKind::unsupported, "the file is ", other,
         other == "DICOM" ? ", which the Python module pixrush.dicom reads"
                          : "; pixrush reads " + titles);
  }
  if (damaged) {
    throw Error(*damaged);
  }
  if (file.empty()) {
    fail(ErrorKind::not_an_image, "the file is empty");
  }
  fail(ErrorKind::not_an_image, "the file has the signature of none of ", titles);
}

// What looks like a damaged signature may be another format's, so it is only noted in `damaged`.
const codec::Codec* sniff_all(Bytes file, std::optional<Error>& damaged) {
  for (const codec::Codec* codec : codecs()) {
    try {
      if (codec->sniff(file)) {
        return codec;
      }
    } catch (const Error& error) {
      damaged = damaged.value_or(error);
    }
  }
  return nullptr;
}

}  // namespace

void check_is_built(const codec::Codec& codec) {
  if (codec.make_decoder == nullptr) {
    fail(ErrorKind::unsupported, codec.title, " needs ", codec.library,
         ", and this pixrush was built without it");
  }
}

const codec::Codec* find_codec(Bytes file) {
  std::optional<Error> damaged;
  return sniff_all(file, damaged);
}

const codec::Codec& identify(Bytes file) {
  std::optional<Error> damaged;
  const codec::Codec* codec = sniff_all(file, damaged);
  if (codec == nullptr) {
    fail_to_identify(as_text(file), damaged);
  }
  check_is_built(*codec);
  return *codec;
}

const codec::Codec& codec_of(Format format) {
  const auto found = std::ranges::find(codecs(), format, &codec::Codec::format);
  if (found == codecs().end()) {
    fail(ErrorKind::invalid_argument, static_cast<int>(format), " is no format");
  }
  return **found;
}

const codec::Codec& codec_of(FileKind kind) {
  for (const codec::Codec* codec : codecs()) {
    if (std::ranges::count(codec->kinds, kind, &codec::Kind::id) > 0) {
      return *codec;
    }
  }
  fail(ErrorKind::invalid_argument, static_cast<int>(kind), " is no kind of file");
}

const codec::Kind& kind_of(FileKind kind) {
  return *std::ranges::find(codec_of(kind).kinds, kind, &codec::Kind::id);
}

const codec::Encoding& encoding_of(Format format) {
  const codec::Codec& codec = codec_of(format);
  check_is_built(codec);
  if (codec.encoding == nullptr) {
    fail(ErrorKind::unsupported, "pixrush does not write ", codec.title);
  }
  return *codec.encoding;
}

Format format_named(std::string_view name) {
  std::vector<Format> writable;
  for (const codec::Codec* codec : codecs()) {
    if (codec->name == name) {
      check_is_built(*codec);
    }
    if (codec->encoding != nullptr) {
      writable.push_back(codec->format);
    }
  }
  return choose_among<Format>("format", name, writable);
}

FileKind kind_named(std::string_view name) {
  std::vector<FileKind> all;
  for (const codec::Codec* codec : codecs_by_format()) {
    std::ranges::transform(codec->kinds, std::back_inserter(all), &codec::Kind::id);
  }
  return choose_among<FileKind>("kind", name, all);
}

Decoders::Decoders(const DecodeOptions& options) {
  decoders_.reserve(codecs().size());
  for (const codec::Codec* codec : codecs()) {
    decoders_.push_back(codec->make_decoder != nullptr ? codec->make_decoder(options) : nullptr);
  }
}

const codec::Decoder& Decoders::of(const codec::Codec& codec) const {
  const auto all = codecs();
  return *decoders_.at(std::ranges::find(all, &codec) - all.begin());
}

}  // namespace formats

std::string_view to_string(Format format) { return formats::codec_of(format).name; }

std::string_view to_string(FileKind kind) { return formats::kind_of(kind).name; }

}  // namespace pixrush
