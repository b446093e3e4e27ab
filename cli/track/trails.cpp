#include "cli/track/trails.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cli/common/values.hpp"

namespace pixrush::cli {
namespace {

constexpr std::array<Color, 6> kTrailColors = {
    {{255, 40, 40}, {40, 255, 40}, {255, 255, 0}, {0, 255, 255}, {255, 60, 255}, {255, 150, 0}}};

void draw_square(const ImageView& picture, float x, float y, int radius, const Color& color) {
  const auto column = static_cast<int>(std::lround(x));
  const auto row = static_cast<int>(std::lround(y));
  for (int v = std::max(row - radius, 0); v <= std::min(row + radius, picture.height - 1); ++v) {
    for (int u = std::max(column - radius, 0); u <= std::min(column + radius, picture.width - 1);
         ++u) {
      std::ranges::copy(color, static_cast<u8*>(picture.data) + v * picture.pitch_bytes +
                                   u * picture.pixel_stride_bytes);
    }
  }
}

void draw_line(const ImageView& picture, const TrackedPoint& from, const TrackedPoint& to,
               const Color& color) {
  const float length = std::ceil(std::max(std::abs(to.x - from.x), std::abs(to.y - from.y)));
  for (int step = 0; step < static_cast<int>(length); ++step) {
    const float fraction = static_cast<float>(step) / length;
    draw_square(picture, std::lerp(from.x, to.x, fraction), std::lerp(from.y, to.y, fraction), 0,
                color);
  }
}

}  // namespace

void Trails::advance(std::span<const TrackedPoint> points) {
  std::map<std::int64_t, std::deque<TrackedPoint>> before = std::exchange(trails_, {});
  for (const TrackedPoint& point : points) {
    std::deque<TrackedPoint>& trail = trails_[point.id] = std::move(before[point.id]);
    trail.push_back(point);
    if (trail.size() - 1 > steps_) {
      trail.pop_front();
    }
  }
}

void Trails::draw(const ImageView& picture) const {
  for (const auto& [id, trail] : trails_) {
    const Color& color = kTrailColors.at(id % kTrailColors.size());
    for (size_t i = 1; i < trail.size(); ++i) {
      draw_line(picture, trail[i - 1], trail[i], color);
    }
    draw_square(picture, trail.back().x, trail.back().y, 1, color);
  }
}

}  // namespace pixrush::cli
