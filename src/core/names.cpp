// The public enumerations as users write and read them.
#include <array>
#include <charconv>

#include "core/fail.hpp"
#include "pixrush/device.hpp"
#include "pixrush/encoding.hpp"
#include "pixrush/expecting.hpp"
#include "pixrush/image.hpp"

namespace pixrush {
namespace {

template <class Enum, class... Names>
std::string_view pick(Enum value, Names... names) {
  return std::array<std::string_view, sizeof...(names)>{names...}.at(
      static_cast<std::size_t>(value));
}

}  // namespace

std::string_view to_string(ErrorKind kind) {
  return pick(kind, "not_an_image", "malformed", "truncated", "unsupported", "too_large", "io",
              "invalid_argument", "out_of_memory", "device");
}

std::string_view to_string(Engine engine) {
  return pick(engine, "auto", "cpu", "cuda", "hardware");
}

std::string_view to_string(MemoryKind memory) {
  return pick(memory, "pageable", "pinned", "device");
}

std::string_view to_string(Bound bound) {
  return pick(bound, "launches", "host", "cores", "copies", "link", "memory", "kernels", "serial",
              "units");
}

std::string_view to_string(Cause cause) {
  return pick(cause, "none", "start_up", "small_batch", "small_transfers", "pageable_memory",
              "cpu_engine", "no_wait", "unknown");
}

std::string_view to_string(Mode mode) {
  return pick(mode, "rgb", "bgr", "gray", "rgba", "native", "gray_alpha", "cmyk", "luma", "ycbcr",
              "nv12", "index", "bands");
}

std::string_view to_string(ColorSpace colorspace) {
  return pick(colorspace, "auto", "gray", "ycbcr", "rgb", "cmyk", "ycck");
}

std::string_view to_string(DType dtype) {
  return pick(dtype, "uint8", "uint16", "int16", "float16", "float32", "int32", "int64", "float64",
              "bfloat16");
}

std::string_view to_string(Compression compression) {
  return pick(compression, "none", "deflate", "lzw");
}

std::string_view to_string(Effort effort) { return pick(effort, "fast", "small"); }

std::string_view to_string(Subsampling subsampling) {
  return pick(subsampling, "4:4:4", "4:2:2", "4:2:0", "4:4:0");
}

std::string to_string(Device device) {
  if (!device.is_cuda()) {
    return "cpu";
  }
  return device.index() < 0 ? "cuda" : "cuda:" + std::to_string(device.index());
}

Device Device::parse(std::string_view text) {
  if (text == "cpu") {
    return cpu();
  }
  if (text == "cuda") {
    return cuda();
  }
  constexpr std::string_view kPrefix = "cuda:";
  if (text.starts_with(kPrefix)) {
    int index = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + kPrefix.size(), end, index);
    if (error == std::errc() && stop == end && index >= 0) {
      return cuda(index);
    }
  }
  fail(ErrorKind::invalid_argument, "the device '", text, "' is none of cpu, cuda and cuda:N");
}

}  // namespace pixrush
