// Reads Python's keyword arguments into the library's option structs, by the tables of src/options.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

#include "core/base.hpp"
#include "core/enums.hpp"
#include "options/tables.hpp"
#include "python/native/package.hpp"

namespace pixrush::python {

inline Mode pixel_mode_named(std::string_view name) {
  return choose_among<Mode>("mode", name, options::kPixelModes);
}

inline Engine engine_named(std::string_view name) {
  return choose_among<Engine>("engine", name, options::kEngines);
}

inline std::optional<Device> device_named(OptionalName name) {
  return name ? std::optional(Device::parse(*name)) : std::nullopt;
}

// The type of a row's member picks one of the converters that _arguments.py registers. A converter
// checks what the user wrote, and turns it into plain numbers, strings and lists. A valid number or
// name needs no converter, which saves a call into Python.
class OptionReader {
 public:
  // `num_images` is for the options that take one value for each image.
  explicit OptionReader(size_t num_images = 0) : num_images_(num_images) {}

  // Keywords without a row are ignored: they belong to another struct or to the Python side, which
  // has already rejected the unknown ones.
  template <class Options>
  Options read(const Keywords& keywords) {
    Options result;
    for (const auto keyword : keywords) {
      key_ = keyword.first;
      value_ = keyword.second;
      name_ = nb::cast<std::string_view>(key_);
      options::for_each_field<Options>([&](const auto& field) {
        if (name_ == field.name) {
          this->assign(result.*field.member, field.constraint);
        }
      });
    }
    return result;
  }

  // Returns the objects that own the bytes to which the options that were read point.
  std::vector<nb::bytes> take_buffers() { return std::move(buffers_); }

 private:
  using Any = options::Unconstrained;

  template <class... Arguments>
  nb::object call(const char* converter, const Arguments&... arguments) const {
    return Package::converters[converter](key_, value_, arguments...);
  }

  template <class T, class... Arguments>
  T convert(const char* converter, const Arguments&... arguments) const {
    return nb::cast<T>(call(converter, arguments...));
  }

  // Reads None as an empty list.
  template <class T, class... Arguments>
  std::vector<T> convert_list(const char* converter, const Arguments&... arguments) const {
    return value_.is_none() ? std::vector<T>() : convert<std::vector<T>>(converter, arguments...);
  }

  // Boxes, sizes and positions arrive as lists of their members.
  template <class T, size_t kMembers, class... Arguments>
  std::vector<T> convert_structs(const char* converter, const Arguments&... arguments) const {
    return structs_of<T>(convert_list<std::array<int, kMembers>>(converter, arguments...));
  }

  template <class T, size_t kMembers>
  static std::vector<T> structs_of(const std::vector<std::array<int, kMembers>>& lists) {
    std::vector<T> structs(lists.size());
    std::ranges::transform(lists, structs.begin(),
                           [](auto list) { return std::make_from_tuple<T>(list); });
    return structs;
  }

  template <class T, class Constraint>
  void assign(std::optional<T>& member, const Constraint& constraint) const {
    member.reset();
    if (!value_.is_none()) {
      assign(member.emplace(), constraint);
    }
  }

  template <std::integral T>
  void assign(T& member, options::MaxBits limit) const {
    if (!nb::try_cast(value_, member, false) ||
        std::cmp_greater(std::bit_width(static_cast<u64>(member)), limit.bits)) {
      member = convert<T>("count", limit.bits);
    }
  }

  template <std::integral T>
  void assign(T& member, Any /*any*/) const {
    assign(member, options::MaxBits{std::numeric_limits<T>::digits});
  }

  template <std::floating_point T>
  void assign(T& member, Any /*any*/) const {
    if (!nb::try_cast(value_, member, false)) {
      member = convert<T>("number");
    }
  }

  template <std::floating_point T>
  void assign(std::vector<T>& member, Any /*any*/) const {
    const bool is_sequence = nb::isinstance<nb::list>(value_) || nb::isinstance<nb::tuple>(value_);
    if (std::vector<double> numbers; is_sequence && nb::try_cast(value_, numbers, false)) {
      member.assign(numbers.begin(), numbers.end());
    } else {
      member = convert_list<T>("per_channel");
    }
  }

  // The Python side has made a dict of a nested struct's fields.
  template <options::HasFields T>
  void assign(T& member, Any /*any*/) const {
    member = OptionReader(num_images_).read<T>(nb::cast<Keywords>(value_));
  }

  template <options::HasFields T>
  void assign(std::vector<T>& member, Any /*any*/) const {
    for (const nb::handle entry : value_) {
      member.push_back(OptionReader(num_images_).read<T>(nb::cast<Keywords>(entry)));
    }
  }

  template <class Enum, size_t kCount>
  void assign(Enum& member, const options::Choices<Enum, kCount>& choices) const {
    if (std::string_view name; nb::try_cast(value_, name)) {
      if (const auto* found =
              std::ranges::find(choices, name, [](Enum choice) { return to_string(choice); });
          found != choices.end()) {
        member = *found;
        return;
      }
    }
    // A dtype of None is the default one.
    if (const nb::object name = call(std::is_same_v<Enum, DType> ? "dtype" : "text");
        !name.is_none()) {
      member = choose_among<Enum>(name_, nb::cast<std::string_view>(name), choices);
    }
  }

  void assign(bool& member, Any any) const;
  void assign(OperationKind& member, Any any) const;
  void assign(FileKind& member, Any any) const;
  void assign(std::optional<Device>& member, Any any) const;
  void assign(Color& member, Any any) const;
  void assign(Size& member, Any any) const;
  void assign(std::optional<Size>& member, Any any) const;
  void assign(std::vector<Size>& member, Any any) const;
  void assign(std::vector<Position>& member, Any any) const;
  void assign(std::vector<Crop>& member, Any any) const;
  void assign(std::vector<bool>& member, Any any) const;
  void assign(std::vector<int>& member, Any any) const;
  void assign(std::vector<u8>& member, Any any) const;
  void assign(std::vector<QuantizationTable>& member, Any any) const;
  void assign(std::vector<std::span<const u8>>& member, Any any);

  size_t num_images_;
  // The keyword that is being read.
  nb::handle key_;
  nb::handle value_;
  std::string_view name_;
  std::vector<nb::bytes> buffers_;
};

template <class Options>
Options read_options(const Keywords& keywords, size_t num_images = 0) {
  return OptionReader(num_images).read<Options>(keywords);
}

}  // namespace pixrush::python
