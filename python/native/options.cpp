#include "python/native/options.hpp"

#include "formats/registry.hpp"
#include "ops/registry.hpp"

namespace pixrush::python {

void OptionReader::assign(bool& member, Any /*any*/) const {
  member = static_cast<bool>(nb::bool_(value_));
}

void OptionReader::assign(OperationKind& member, Any /*any*/) const {
  member = ops::operation_named(convert<std::string>("text"));
}

void OptionReader::assign(FileKind& member, Any /*any*/) const {
  member = formats::kind_named(convert<std::string>("text"));
}

// The Python side picks the context by the device, so it has already turned this into a name.
void OptionReader::assign(std::optional<Device>& member, Any /*any*/) const {
  member = device_named(nb::cast<OptionalName>(value_));
}

void OptionReader::assign(Color& member, Any /*any*/) const { member = convert<Color>("color"); }

void OptionReader::assign(Size& member, Any /*any*/) const {
  member = std::make_from_tuple<Size>(convert<std::array<int, 2>>("size"));
}

void OptionReader::assign(std::optional<Size>& member, Any /*any*/) const {
  const std::vector<Size> sizes = convert_structs<Size, 2>("single_size");
  member = sizes.empty() ? std::nullopt : std::optional(sizes[0]);
}

void OptionReader::assign(std::vector<Size>& member, Any /*any*/) const {
  member = convert_structs<Size, 2>("sizes");
}

void OptionReader::assign(std::vector<Position>& member, Any /*any*/) const {
  member = convert_structs<Position, 2>("positions");
}

void OptionReader::assign(std::vector<Crop>& member, Any /*any*/) const {
  // Python would take longer over a thousand boxes than the GPU takes over their patches.
  if (std::vector<std::array<int, 4>> boxes; nb::isinstance<nb::list>(value_) &&
                                             nb::try_cast(value_, boxes, false) &&
                                             boxes.size() == num_images_) {
    member = structs_of<Crop>(boxes);
  } else {
    member = convert_structs<Crop, 4>("crop_boxes", num_images_);
  }
}

void OptionReader::assign(std::vector<bool>& member, Any /*any*/) const {
  if (value_.is(Py_True)) {
    member = {true};
  } else if (!value_.is(Py_False)) {
    member = convert_list<bool>("flags", num_images_);
  }
}

void OptionReader::assign(std::vector<int>& member, Any /*any*/) const {
  member = convert_list<int>("counts");
}

void OptionReader::assign(std::vector<u8>& member, Any /*any*/) const {
  if (value_.is_none()) {
    return;
  }
  const auto bytes = convert<nb::bytes>("bytes");
  const auto* first = static_cast<const u8*>(bytes.data());
  member.assign(first, first + bytes.size());
}

void OptionReader::assign(std::vector<QuantizationTable>& member, Any /*any*/) const {
  member = convert_list<QuantizationTable>("quantization_tables");
}

void OptionReader::assign(std::vector<std::span<const u8>>& member, Any /*any*/) {
  for (nb::bytes& bytes : convert_list<nb::bytes>("metadata", num_images_)) {
    member.emplace_back(static_cast<const u8*>(bytes.data()), bytes.size());
    buffers_.push_back(std::move(bytes));
  }
}

}  // namespace pixrush::python
