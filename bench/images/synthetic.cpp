#include "bench/images/synthetic.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/jpeg/encode/cpu.hpp"

namespace pixrush::bench {
namespace {

using Color = std::array<float, 3>;

// Returns a pseudo-random value from -0.5 to 0.5.
float white_noise(int x, int y, u32 seed) {
  u32 bits =
      static_cast<u32>(x) * 0x9E3779B1U + static_cast<u32>(y) * 0x85EBCA77U + seed * 0xC2B2AE3DU;
  bits = (bits ^ bits >> 15) * 0x2C1B3C6DU;
  bits = (bits ^ bits >> 12) * 0x297A2D39U;
  return static_cast<float>(bits >> 16) / 65536 - 0.5F;
}

// Returns value noise: random values on a grid with `cell` pixels between its points, interpolated
// bilinearly.
float value_noise(int x, int y, int cell, u32 seed) {
  const float fraction_x = static_cast<float>(x % cell) / static_cast<float>(cell);
  const float fraction_y = static_cast<float>(y % cell) / static_cast<float>(cell);
  const auto row = [&](int grid_y) {
    return white_noise(x / cell, grid_y, seed) * (1 - fraction_x) +
           white_noise(x / cell + 1, grid_y, seed) * fraction_x;
  };
  return row(y / cell) * (1 - fraction_y) + row(y / cell + 1) * fraction_y;
}

void store_pixel(u8* pixel, const Color& color) {
  for (const float channel : color) {
    *pixel++ = static_cast<u8>(std::clamp(channel, 0.0F, 255.0F));
  }
}

constexpr int kRidges = 4;

std::array<float, kRidges> ridge_heights(int x, u32 seed) {
  std::array<float, kRidges> heights{};
  for (int ridge = 0; ridge < kRidges; ++ridge) {
    float height = 0.35F + 0.15F * static_cast<float>(ridge);
    for (int cell = 512; cell >= 4; cell /= 2) {
      height += value_noise(x, 0, cell, seed + ridge) * static_cast<float>(cell) / 2048;
    }
    heights.at(ridge) = height;
  }
  return heights;
}

}  // namespace

Canvas landscape(int width, int height, u32 seed) {
  std::vector<std::array<float, kRidges>> ridges(width);
  for (int x = 0; x < width; ++x) {
    ridges[x] = ridge_heights(x, seed * kRidges);
  }
  Canvas canvas(width, height);
  for (int y = 0; y < height; ++y) {
    const float fraction_y = static_cast<float>(y) / static_cast<float>(height);
    for (int x = 0; x < width; ++x) {
      const auto nearness = static_cast<float>(
          std::ranges::count_if(ridges[x], [&](float top) { return fraction_y > top; }));
      const float patches = value_noise(x, y, 48, seed);
      const float grain = 4 * white_noise(x, y, seed) + 12 * nearness * value_noise(x, y, 3, seed);
      const Color sky = {90 + 260 * fraction_y, 140 + 120 * fraction_y, 220 - 70 * fraction_y};
      const Color ground = {130 - 22 * nearness + 40 * patches, 140 - 14 * nearness,
                            170 - 33 * nearness};
      Color color = nearness == 0 ? sky : ground;
      for (float& channel : color) {
        channel += grain + 20 * patches;
      }
      store_pixel(canvas.at(x, y), color);
    }
  }
  return canvas;
}

Canvas black(int width, int height) { return {width, height}; }

Canvas letterboxed(int width, int height) {
  constexpr double kCinemaAspect = 2.39;
  const int inner_height = std::min(height, static_cast<int>(width / kCinemaAspect));
  Canvas canvas(width, height);
  std::ranges::copy(landscape(width, inner_height, 1).samples,
                    canvas.at(0, (height - inner_height) / 2));
  return canvas;
}

Canvas logo_on_flat(int width, int height) {
  Canvas canvas(width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      // The logo is a disc of rings, with a bar cut through it.
      const int radius = static_cast<int>(std::hypot(x - width / 2, y - height / 2)) * 40 / height;
      const bool is_logo =
          radius < 9 && radius % 3 != 1 && std::abs(x - width / 2 + y - height / 2) > height / 40;
      store_pixel(canvas.at(x, y), is_logo ? Color{250, 170, 30} : Color{24, 48, 96});
    }
  }
  return canvas;
}

std::vector<u8> as_jpeg(Canvas canvas) {
  constexpr int kQuality = 90;
  CancelToken none;
  return jpeg::encode_on_cpu({canvas.view(), Mode::rgb}, jpeg::Settings({.quality = kQuality}), {},
                             none);
}

}  // namespace pixrush::bench
