// TIFF's Codec.
#include "formats/tiff/codec.hpp"

#include <algorithm>
#include <array>

#include "codec/sampled_image.hpp"

namespace pixrush::tiff {
namespace {

using namespace std::string_view_literals;

constexpr TaskSpec kDecodeDeflate{"decode_tiff_deflate",
                                  TaskKind::decode,
                                  {0, 20e-6, 1.5e-9, 4e-9},
                                  {140e-6, 5e-6, 5e-12, 1.8e-11, 2e-10}};
constexpr TaskSpec kDecodeLzw{"decode_tiff_lzw",
                              TaskKind::decode,
                              {0, 20e-6, 1.5e-9, 6e-9},
                              {70e-6, 5e-6, 3e-12, 1.8e-11, 4e-10}};
constexpr TaskSpec kDecodePackBits{"decode_tiff_packbits",
                                   TaskKind::decode,
                                   {0, 20e-6, 4e-10, 4e-10},
                                   {40e-6, 5e-6, 1e-12, 1.8e-11, 2e-9}};
constexpr TaskSpec kDecodePlain{
    "decode_tiff_plain", TaskKind::decode, {0, 3e-6, 2e-10}, {30e-6, 5e-6, 1e-12, 1.8e-11}};
constexpr std::array kOtherTasks = {&kDecodeLzw, &kDecodePackBits, &kDecodePlain};

bool sniff(Bytes file) {
  // A DICOM file's preamble may start like a TIFF, and need not describe its pixels.
  constexpr size_t kPreambleBytes = 128;
  if (file.size() > kPreambleBytes && as_text(file).substr(kPreambleBytes).starts_with("DICM")) {
    return false;
  }
  return std::ranges::any_of(
      std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
      [&](std::string_view signature) { return as_text(file).starts_with(signature); });
}

Work estimate_decode(FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
  constexpr double kFileBytesPerByte = 0.5;
  Work work = codec::estimated_work(kDecodeDeflate, pixels, kFileBytesPerByte);
  work.samples = bytes_in(pixels);
  work.supported_engines.set(Engine::cuda, true);
  return work;
}

constexpr std::string_view kExtensions[] = {".tif", ".tiff", ".svs", ".btf"};
constexpr bool kIsBuilt = PIXRUSH_HAS_TIFF != 0;

}  // namespace

const TaskSpec& decode_task_of(Scheme scheme) {
  switch (scheme) {
    case Scheme::none:
      return kDecodePlain;
    case Scheme::packbits:
      return kDecodePackBits;
    case Scheme::lzw:
      return kDecodeLzw;
    default:
      return kDecodeDeflate;
  }
}

constinit const codec::Kind kKind{.id = FileKind::tiff,
                                  .name = "tiff",
                                  .decode_task = &kDecodeDeflate,
                                  .kernels_crop = true,
                                  .reads_regions = true};

constinit const codec::Codec kCodec = {.format = Format::tiff,
                                       .name = "tiff",
                                       .title = "TIFF",
                                       .extensions = kExtensions,
                                       .kinds = {&kKind, 1},
                                       .sniff = sniff,
                                       .make_decoder = kIsBuilt ? make_decoder : nullptr,
                                       .estimate_decode = estimate_decode,
                                       .plan_gpu = kIsBuilt ? plan_gpu : nullptr,
                                       .encoding = kIsBuilt ? &kEncoding : nullptr,
                                       .library = "libtiff",
                                       .reads_parts = true,
                                       .other_decode_tasks = kOtherTasks};

}  // namespace pixrush::tiff
