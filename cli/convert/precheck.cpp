#include "cli/convert/precheck.hpp"

#include "cli/io/stream_detection.hpp"
#include "core/fail.hpp"
#include "pixrush/context.hpp"

namespace pixrush::cli {

std::optional<Error> signature_error(const std::string& input) {
  std::optional<Error> error =
      is_read_once(input) ? std::nullopt : failure_of([&] { format_of_file(input); });
  return error && error->kind() == ErrorKind::not_an_image && is_stream(input) ? std::nullopt
                                                                               : error;
}

std::vector<std::optional<Error>> decode_errors(std::span<const std::string> inputs,
                                                const OutputSettings& settings) {
  constexpr size_t kBatchFiles = 32;
  Context context({.device = Device::cpu(), .limits = settings.limits});
  std::vector<std::optional<Error>> errors(inputs.size());
  for (size_t first = 0; first < inputs.size(); first += kBatchFiles) {
    std::vector<size_t> indices;
    std::vector<Source> sources;
    for (size_t i = first; i < std::min(first + kBatchFiles, inputs.size()); ++i) {
      if (!is_read_once(inputs[i])) {
        indices.push_back(i);
        sources.push_back(Source::file(inputs[i]));
      }
    }
    // The decoder also reports damage outside the crop.
    const Batch batch = context.decode(
        sources,
        {.mode = Mode::native, .crop = {{0, 0, 1, 1}}, .partial = settings.decode.partial});
    for (size_t i = 0; i < indices.size(); ++i) {
      if (!batch.ok(i) &&
          (batch.error(i).kind() == ErrorKind::io || !is_stream(inputs[indices[i]]))) {
        errors[indices[i]] = batch.error(i);
      }
    }
  }
  return errors;
}

}  // namespace pixrush::cli
