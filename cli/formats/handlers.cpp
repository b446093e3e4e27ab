// The table of formats.
#include <algorithm>
#include <array>

#include "cli/formats/jpeg/handler.hpp"
#include "cli/formats/jpeg2000/handler.hpp"
#include "cli/formats/png/handler.hpp"
#include "cli/formats/tiff/handler.hpp"
#include "cli/formats/webp/handler.hpp"
#include "cli/metadata/format_handler.hpp"
#include "core/fail.hpp"
#include "formats/registry.hpp"

namespace pixrush::cli {

constexpr std::array kHandlers = {&kJpegHandler, &kPngHandler, &kWebpHandler, &kTiffHandler,
                                  &kJpeg2000Handler};

const Format kCameraFormat = Format::jpeg;

std::span<const FormatHandler* const> handlers() { return kHandlers; }

const FormatHandler* find_handler(Format format) {
  const auto* const found = std::ranges::find(kHandlers, format, &FormatHandler::format);
  return found == kHandlers.end() ? nullptr : *found;
}

const FormatHandler& handler_of(Format format) {
  const FormatHandler* handler = find_handler(format);
  if (handler == nullptr) {
    fail(ErrorKind::unsupported, "the command does not write ", formats::codec_of(format).title,
         "; give another format with --to");
  }
  return *handler;
}

std::unique_ptr<Container> open_container(Bytes file) {
  const FormatHandler* handler = nullptr;
  const std::optional<Error> unknown =
      failure_of([&] { handler = find_handler(formats::identify(file).format); });
  if (unknown && unknown->kind() == ErrorKind::not_an_image) {
    return handler_of(kCameraFormat).open_stream(file);
  }
  return handler != nullptr && handler->open != nullptr ? handler->open(file)
                                                        : std::make_unique<Container>();
}

}  // namespace pixrush::cli
