// What a Source stands for, unless that is a whole file or bytes in memory.
#pragma once

#include <string>
#include <variant>

#include "core/file.hpp"
#include "pixrush/image.hpp"
#include "pixrush/source.hpp"

namespace pixrush {

// An error stands for a source that could not be found.
struct detail::SourceOrigin {
  std::variant<FileRange, Image, Error> value;

  static Source make(decltype(value) value, std::string name) {
    Source source(std::holds_alternative<FileRange>(value), {}, std::move(name));
    source.origin_ = std::make_shared<SourceOrigin>(std::move(value));
    return source;
  }

  // Returns null unless the source stands for a T.
  template <class T>
  static const T* find(const Source& source) {
    return source.origin_ ? std::get_if<T>(&source.origin_->value) : nullptr;
  }

  static Source renamed(Source source, std::string name) {
    source.name_ = std::move(name);
    return source;
  }
};

}  // namespace pixrush
