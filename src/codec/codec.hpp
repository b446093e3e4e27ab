// All that the rest of the library knows of a file format. Each format's folder defines one Codec,
// which formats/codecs.cpp lists.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "codec/decoder.hpp"
#include "codec/encoder.hpp"
#include "core/fail.hpp"
#include "pixrush/context.hpp"

namespace pixrush::codec {

// The synthetic pictures that a calibration times.
enum class Sample {
  thumbnail,  // Several pictures of 64 x 64, since a processor learns one small file's branches.
  web,        // A grainy picture of 512 x 384, stored at a high quality.
  frame,      // A picture of 1920 x 1080, stored at a usual quality.
  plain,      // The same picture of 1920 x 1080, stored in far fewer bits.
};

// The part of a Codec that writes files.
struct Encoding {
  // Throws `invalid_argument` for wrong options, and for options of another format.
  std::shared_ptr<const Encoder> (*make_encoder)(const EncodeOptions& options);
  std::span<const TaskSpec* const> tasks;
  // Returns the options that write the files which a job describes, or throws `invalid_argument`.
  EncodeOptions (*options_for)(const Job& job);
  // Returns an encode job for each of `tasks`.
  std::vector<Job> (*calibration_jobs)();
  // Encodes pictures as users' files of that kind typically are. Returns no files if the kind
  // cannot be written, or has no such sample.
  EncodedBatch (*encode_samples)(Context& context, const ImageList& pictures, FileKind kind,
                                 Sample sample);
};

struct Codec {
  Format format;
  std::string_view name;                         // What to_string(format) returns, such as "jpeg".
  std::string_view title;                        // The name in messages, such as "JPEG".
  std::span<const std::string_view> extensions;  // In lower case, with the usual one first.
  std::span<const Kind> kinds;

  // Tells whether a file has the format's signature. It throws if the signature is cut or damaged,
  // which is reported only if the file is of no other format.
  bool (*sniff)(Bytes file);
  // Reads the options that apply to a whole call, and throws `invalid_argument` for wrong ones.
  // This is null in a build that lacks the format's library.
  std::shared_ptr<const Decoder> (*make_decoder)(const DecodeOptions& options);
  // Estimates the work of decoding a photograph that is only described.
  Work (*estimate_decode)(FileKind kind, int quality, const ImageView& pixels);

  // The remaining members are null in a format that lacks the capability.

  // Continues `layout`, and adds to `upload` the files' data and the batch's own tables. The batch
  // must live until the upload is staged.
  std::unique_ptr<GpuBatch> (*plan_gpu)(std::span<const GpuInput> inputs, gpu::Layout layout,
                                        int multiprocessors, gpu::Upload& upload) = nullptr;
  // Opens the current GPU's fixed-function decoder, or throws `unsupported` with the reason.
  std::unique_ptr<HardwareSession> (*open_hardware)() = nullptr;
  const Encoding* encoding = nullptr;
  std::string_view library{};  // The name of the library, if a build may lack it.
  bool reads_parts = false;    // Whether a large file is read in parts, and has no limit of size.
  // The tasks that ParsedImage::work() may name, besides those of the kinds.
  std::span<const TaskSpec* const> other_decode_tasks{};

  // Returns whether the format has a decoder for `engine`, which is `cuda` or `hardware`.
  [[nodiscard]] bool decodes_on(Engine engine) const {
    return engine == Engine::cuda ? plan_gpu != nullptr : open_hardware != nullptr;
  }
};

// Implements Codec::sniff for a signature at the start of the file.
inline bool starts_with_signature(Bytes file, std::string_view signature) {
  const std::string_view text = as_text(file);
  if (!text.empty() && text.size() < signature.size() && signature.starts_with(text)) {
    fail(ErrorKind::truncated, "the file ends inside its signature");
  }
  return text.starts_with(signature);
}

}  // namespace pixrush::codec
