#include "cli/convert/precheck.hpp"

#include "cli/io/stream_detection.hpp"
#include "core/fail.hpp"
#include "pixrush/context.hpp"

namespace pixrush::cli {

std::optional<Error> problem_of_signature(const std::string& input) {
  std::optional<Error> problem =
      is_read_once(input) ? std::nullopt : failure_of([&] { format_of_file(input); });
  return problem && problem->kind() == ErrorKind::not_an_image && is_stream(input) ? std::nullopt
                                                                                   : problem;
}

std::vector<std::optional<Error>> problems_of_decoding(std::span<const std::string> inputs,
                                                       const Wishes& wishes) {
  constexpr size_t kFilesAtOnce = 32;
  Context context({.device = Device::cpu(), .limits = wishes.limits});
  std::vector<std::optional<Error>> problems(inputs.size());
  for (size_t first = 0; first < inputs.size(); first += kFilesAtOnce) {
    std::vector<size_t> places;
    std::vector<Source> sources;
    for (size_t i = first; i < std::min(first + kFilesAtOnce, inputs.size()); ++i) {
      if (!is_read_once(inputs[i])) {
        places.push_back(i);
        sources.push_back(Source::file(inputs[i]));
      }
    }
    // Damage outside a crop is an error too.
    const Batch batch = context.decode(sources, {.mode = Mode::native,
                                                 .dtype = DType::uint16,
                                                 .crop = {{0, 0, 1, 1}},
                                                 .partial = wishes.partial});
    for (size_t i = 0; i < places.size(); ++i) {
      if (!batch.ok(i) &&
          (batch.error(i).kind() == ErrorKind::io || !is_stream(inputs[places[i]]))) {
        problems[places[i]] = batch.error(i);
      }
    }
  }
  return problems;
}

}  // namespace pixrush::cli
