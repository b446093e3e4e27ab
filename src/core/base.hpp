// The types and arithmetic that host code and kernels share. nvcc compiles this header too.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define PIXRUSH_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define PIXRUSH_HOST_DEVICE inline
#endif

namespace pixrush {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i16 = std::int16_t;
using i64 = std::int64_t;
using std::size_t;

constexpr size_t kMiB = size_t{1} << 20;

// The base of an interface, whose objects are owned through pointers and never copied.
class Polymorphic {
 public:
  Polymorphic() = default;
  Polymorphic(const Polymorphic&) = delete;
  Polymorphic& operator=(const Polymorphic&) = delete;
  virtual ~Polymorphic() = default;
};

template <class T, class U>
PIXRUSH_HOST_DEVICE constexpr T divide_up(T value, U divisor) {
  return (value + static_cast<T>(divisor) - 1) / static_cast<T>(divisor);
}

template <class T, class U>
PIXRUSH_HOST_DEVICE constexpr T round_up(T value, U multiple) {
  return divide_up(value, multiple) * static_cast<T>(multiple);
}

PIXRUSH_HOST_DEVICE constexpr int clamp_to(int value, int largest) {
  const int positive = value < 0 ? 0 : value;
  return positive > largest ? largest : positive;
}

// Returns the index of the lowest set bit, or the largest u32 if no bit is set.
PIXRUSH_HOST_DEVICE u32 lowest_bit(u64 bits) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(bits)) - 1;
#else
  return __builtin_ffsll(static_cast<long long>(bits)) - 1;
#endif
}

}  // namespace pixrush
