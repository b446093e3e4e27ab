// One source on its way through a call.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/fail.hpp"
#include "formats/jpeg/parse/header.hpp"
#include "formats/png/parse/header.hpp"
#include "gpu/transfer/staging.hpp"
#include "pixrush/source.hpp"
#include "runtime/runtime.hpp"

namespace pixrush::pipeline {

struct Item {
  gpu::HostBuffer file;  // If the source is a path, or the hardware engine has copied it.
  Bytes bytes;
  std::variant<jpeg::Header, png::Header> header;

  pixel::Target target;
  Engine engine = Engine::cpu;
  std::string warning;
  std::optional<Error> error;

  [[nodiscard]] const pixel::Stored& stored() const {
    return std::visit([](const auto& parsed) -> const pixel::Stored& { return parsed.stored; },
                      header);
  }
  [[nodiscard]] bool is_jpeg() const { return std::holds_alternative<jpeg::Header>(header); }
  // Roughly the time that it takes either engine, counted in bytes of the file.
  [[nodiscard]] size_t weight() const {
    constexpr size_t kJpegPixelsPerByte = 8;
    const auto* png = std::get_if<png::Header>(&header);
    return bytes.size() + (png != nullptr ? png->shape.inflated_bytes()
                                          : static_cast<size_t>(stored().width) * stored().height /
                                                kJpegPixelsPerByte);
  }
};

// Reads the source if it is a file, and parses its headers. Throws what is wrong with it.
void open(const Source& source, const Limits& limits, gpu::Pool& pinned, CancelToken& cancel,
          Item& item, const std::shared_ptr<const jpeg::Tables>& shared_tables = nullptr);

// Calls body(i) for each source, on as many threads as opening them is worth.
void for_each_source(std::span<const Source> sources, ThreadPool& threads, CancelToken& cancel,
                     const std::function<void(size_t)>& body);

// Gathers each source's value, or its error with the source's name.
template <class T, class MakeValue>
Results<T> collect(std::span<const Source> sources, const std::vector<Item>& items,
                   const MakeValue& make_value) {
  std::vector<std::optional<T>> values(items.size());
  std::vector<Error> errors;
  for (size_t i = 0; i < items.size(); ++i) {
    if (const std::optional<Error>& error = items[i].error) {
      errors.emplace_back(*error, i, sources[i].name());
    } else {
      values[i] = make_value(i);
    }
  }
  return {std::move(values), std::move(errors)};
}

}  // namespace pixrush::pipeline
