#include "formats/jpeg/decode/geometry.hpp"

#include <algorithm>

namespace pixrush::jpeg {

Planes planes_of(const Header& header, Mode mode) {
  const bool lossless = header.kind == FileKind::jpeg_lossless;
  Planes planes{{},
                header.component_count,
                header.stored.mode,
                header.color_space,
                static_cast<u8>(header.stored.bits),
                lossless || header.stored.bits > 8};
  if (mode == Mode::luma) {
    planes.count = 1;
    planes.mode = Mode::gray;
    planes.color_space = ColorSpace::gray;
  }
  for (int c = 0; c < header.component_count; ++c) {
    const auto [scale_x, scale_y] = header.scale_of(c);
    const int width = divide_up(header.stored.width, scale_x);
    Plane& plane = planes.of[c];
    plane.last_x = width - 1;
    plane.last_y = divide_up(header.stored.height, scale_y) - 1;
    plane.scale_x = scale_x;
    plane.scale_y = scale_y;
    // libjpeg-turbo repeats the samples of a lossless file, whatever its ratios.
    plane.is_fancy =
        !lossless && (scale_x == 2 ? scale_y <= 2 && width > 2 : scale_x == 1 && scale_y == 2);
  }
  for (const ScanHeader& scan : header.scans) {
    for (const ScanComponent& scan_component : scan.active_components()) {
      planes.of[scan_component.index].shift = lossless ? scan.band.shift : 0;
    }
  }
  return planes;
}

McuGrid::McuGrid(const Header& header, const ScanHeader& scan) {
  const int side = scan.coding == Coding::lossless ? 1 : kBlockSide;
  const PlaneScale scale = header.scale_of(scan.components[0].index);
  const Sampling shape = mcu_shape(header, scan, scan.components[0]);
  mcu_height = side * scale.down * shape.down;
  across = divide_up(header.stored.width, side * scale.across * shape.across);
  count = across * divide_up(header.stored.height, mcu_height);
  per_segment = scan.restart_interval > 0 ? scan.restart_interval : count;
}

std::array<u32, kBlockSamples> divisors_of(Bytes table) {
  std::array<u32, kBlockSamples> divisors{};
  if (table.size() <= kBlockSamples) {
    std::ranges::copy(table, divisors.begin());
    return divisors;
  }
  for (size_t i = 0; i < kBlockSamples; ++i) {
    divisors.at(i) = big_endian_16(table, 2 * i);
  }
  return divisors;
}

}  // namespace pixrush::jpeg
