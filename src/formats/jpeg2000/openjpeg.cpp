#include "formats/jpeg2000/openjpeg.hpp"

#include <openjpeg.h>

#include <bit>

namespace pixrush::jpeg2000 {
namespace {

// OpenJPEG moves larger pieces without its buffer.
constexpr size_t kStreamBufferBytes = 4096;
constexpr auto kStreamFailure = static_cast<OPJ_SIZE_T>(-1);

using CodecHandle = std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)>;
using StreamHandle = std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)>;
using ImageHandle = std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)>;

template <class T>
T* allocated(T* pointer) {
  return pointer != nullptr ? pointer : throw std::bad_alloc();
}

// Keeps a codec's first error, from which later ones follow. Its warnings are left out, since valid
// files cause them too.
class FirstError {
 public:
  explicit FirstError(opj_codec_t* codec) { opj_set_error_handler(codec, keep, this); }

  [[nodiscard]] std::string text() const {
    const std::string_view text = text_.data();
    return text.empty()
               ? "OpenJPEG fails, and gives no reason"
               : concat("OpenJPEG says: ", text.substr(0, text.find_last_not_of(" .\n") + 1));
  }

 private:
  static void keep(const char* message, void* self) {
    if (auto& text = static_cast<FirstError*>(self)->text_; text[0] == 0) {
      std::string_view(message).copy(text.data(), text.size() - 1);
    }
  }

  std::array<char, 256> text_{};  // A callback of a C library must not throw, as a string may.
};

// Gives OpenJPEG a codestream, and then an end marker.
struct Input {
  Bytes data;
  CancelToken* cancel;
  size_t at = 0;

  [[nodiscard]] size_t size() const { return data.size() + kEndMarker.size(); }

  static OPJ_SIZE_T read(void* buffer, OPJ_SIZE_T capacity, void* self) {
    Input& input = *static_cast<Input*>(self);
    if (input.at >= input.size() || input.cancel->is_cancelled()) {
      return kStreamFailure;
    }
    const Bytes rest = input.at < input.data.size()
                           ? input.data.subspan(input.at)
                           : as_bytes(kEndMarker).subspan(input.at - input.data.size());
    const size_t count = snapshot(rest, {static_cast<u8*>(buffer), capacity}).size();
    input.at += count;
    return count;
  }
  static OPJ_BOOL seek(OPJ_OFF_T byte, void* self) {
    Input& input = *static_cast<Input*>(self);
    if (byte < 0 || std::cmp_greater(byte, input.size())) {
      return OPJ_FALSE;
    }
    input.at = byte;
    return OPJ_TRUE;
  }
  static OPJ_OFF_T skip(OPJ_OFF_T bytes, void* self) {
    const auto from = static_cast<OPJ_OFF_T>(static_cast<Input*>(self)->at);
    return seek(from + bytes, self) == OPJ_TRUE ? bytes : -1;
  }
};

StreamHandle open_stream(Input& input) {
  StreamHandle stream(allocated(opj_stream_create(kStreamBufferBytes, OPJ_STREAM_READ)),
                      opj_stream_destroy);
  opj_stream_set_user_data(stream.get(), &input, nullptr);
  opj_stream_set_user_data_length(stream.get(), input.size());
  opj_stream_set_read_function(stream.get(), Input::read);
  opj_stream_set_seek_function(stream.get(), Input::seek);
  opj_stream_set_skip_function(stream.get(), Input::skip);
  return stream;
}

OPJ_SIZE_T append_to_file(void* buffer, OPJ_SIZE_T bytes, void* vector) {
  auto& file = *static_cast<std::vector<u8>*>(vector);
  try {
    file.insert(file.end(), static_cast<const u8*>(buffer), static_cast<const u8*>(buffer) + bytes);
    return bytes;
  } catch (const std::bad_alloc&) {
    return kStreamFailure;
  }
}

bool mentions(std::string_view message, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) {
    return message.find(phrase) != std::string_view::npos;
  });
}

// OpenJPEG has no error codes.
[[noreturn]] void fail_to_decode(const std::string& message) {
  if (mentions(message, {"enough memory"})) {
    throw std::bad_alloc();
  }
  fail(mentions(message, {"We do not support", "Unsupported"}) ? ErrorKind::unsupported
                                                               : ErrorKind::malformed,
       message);
}

bool has_grid(const opj_image_t& image, const Grid& grid) {
  return Interval{image.x0, image.x1} == grid.x.image &&
         Interval{image.y0, image.y1} == grid.y.image &&
         std::ranges::equal(std::span(image.comps, image.numcomps), grid.components, {},
                            [](const opj_image_comp_t& own) {
                              return Component{
                                  {static_cast<int>(own.prec), own.sgnd != 0}, own.dx, own.dy};
                            });
}

// Returns the error, if there is one.
std::optional<std::string> failure_to_encode(const LosslessImage& image,
                                             const std::function<void(int, int*)>& fill,
                                             bool transforms, std::vector<u8>& file) {
  opj_image_cmptparm_t shape{};
  shape.dx = 1;
  shape.dy = 1;
  shape.w = image.width;
  shape.h = image.height;
  shape.prec = image.depth.bits;
  shape.sgnd = image.depth.is_signed ? 1 : 0;
  std::vector shapes(image.components, shape);
  const ImageHandle planes(
      allocated(opj_image_create(image.components, shapes.data(), OPJ_CLRSPC_UNSPECIFIED)),
      opj_image_destroy);
  planes->x1 = image.width;
  planes->y1 = image.height;
  for (int c = 0; c < image.components; ++c) {
    fill(c, planes->comps[c].data);
  }

  opj_cparameters_t parameters;
  opj_set_default_encoder_parameters(&parameters);
  parameters.tcp_numlayers = 1;
  parameters.cp_disto_alloc = 1;  // The layer's rate stays 0, which means lossless.
  parameters.tcp_mct = transforms && image.is_rgb ? 1 : 0;
  // The lowest resolution must have a sample.
  parameters.numresolution = std::min<int>(transforms ? parameters.numresolution : 1,
                                           std::bit_width(std::min(shape.w, shape.h)));

  const CodecHandle codec(allocated(opj_create_compress(OPJ_CODEC_J2K)), opj_destroy_codec);
  FirstError error(codec.get());
  const StreamHandle stream(allocated(opj_stream_create(kStreamBufferBytes, OPJ_STREAM_WRITE)),
                            opj_stream_destroy);
  opj_stream_set_user_data(stream.get(), &file, nullptr);
  opj_stream_set_write_function(stream.get(), append_to_file);
  if (opj_setup_encoder(codec.get(), &parameters, planes.get()) == OPJ_FALSE ||
      opj_start_compress(codec.get(), planes.get(), stream.get()) == OPJ_FALSE ||
      opj_encode(codec.get(), stream.get()) == OPJ_FALSE ||
      opj_end_compress(codec.get(), stream.get()) == OPJ_FALSE) {
    return error.text();
  }
  return std::nullopt;
}

}  // namespace

DecodedComponents decode_components(Bytes codestream, const Grid& grid, Interval x, Interval y,
                                    bool partial, CancelToken& cancel) {
  Input input{codestream, &cancel};
  const StreamHandle stream = open_stream(input);
  const CodecHandle codec(allocated(opj_create_decompress(OPJ_CODEC_J2K)), opj_destroy_codec);
  FirstError error(codec.get());
  const auto check = [&](OPJ_BOOL succeeded) {
    cancel.check();
    if (succeeded == OPJ_FALSE) {
      fail_to_decode(error.text());
    }
  };
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  check(opj_setup_decoder(codec.get(), &parameters));
  check(opj_decoder_set_strict_mode(codec.get(), partial ? OPJ_FALSE : OPJ_TRUE));

  opj_image_t* header = nullptr;
  const OPJ_BOOL has_header = opj_read_header(stream.get(), codec.get(), &header);
  ImageHandle image(header, opj_image_destroy);
  check(has_header);
  check_unchanged(has_grid(*image, grid));
  if (x != grid.x.image || y != grid.y.image) {
    check(opj_set_decode_area(codec.get(), image.get(), static_cast<int>(x.first),
                              static_cast<int>(y.first), static_cast<int>(x.end),
                              static_cast<int>(y.end)));
  }
  check(opj_decode(codec.get(), stream.get(), image.get()));

  DecodedComponents decoded;
  for (const opj_image_comp_t& component : std::span(image->comps, image->numcomps)) {
    const Plane plane{component.data, x.sampled(component.dx), y.sampled(component.dy)};
    if (plane.samples == nullptr || component.w != plane.x.size() ||
        component.h != plane.y.size()) {
      fail_to_decode(error.text());
    }
    decoded.planes.push_back(plane);
  }
  decoded.owner = std::move(image);
  return decoded;
}

void encode_components(const LosslessImage& image, const std::function<void(int, int*)>& fill,
                       std::vector<u8>& file) {
  // OpenJPEG's buffer has 1.4 bits for each bit of a sample. Noise of few bits needs more than that
  // after the transforms.
  const size_t start = file.size();
  if (failure_to_encode(image, fill, true, file)) {
    file.resize(start);
    if (const std::optional<std::string> error = failure_to_encode(image, fill, false, file)) {
      fail(ErrorKind::out_of_memory, "the image cannot be encoded; ", *error);
    }
  }
}

}  // namespace pixrush::jpeg2000
