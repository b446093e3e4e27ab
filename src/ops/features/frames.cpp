#include "ops/features/frames.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"

namespace pixrush::ops::features {
namespace {

template <Mode kMode, size_t kChannels>
PIXRUSH_VECTORIZED void convert_to_gray(const u8* __restrict pixels, u8* __restrict gray,
                                        size_t count) {
  for (size_t x = 0; x < count; ++x) {
    gray[x] = static_cast<u8>(gray_of(pixels + x * kChannels, kMode));
  }
}

PIXRUSH_VECTORIZED void pyr_down_row(const Level& from, int y, u8* __restrict to, int width) {
  constexpr int kRunPixels = 1024;
  std::array<u16, 2 * kRunPixels + 4> columns;
  const std::ptrdiff_t pitch = from.pitch_bytes;
  for (int first = 0; first < width; first += kRunPixels) {
    const std::ptrdiff_t count = std::min(kRunPixels, width - first);
    const u8* __restrict in = from.at(2 * first - 2, 2 * y);
    for (std::ptrdiff_t x = 0; x < 2 * count + 4; ++x) {
      columns[x] =
          in[x - 2 * pitch] + in[x + 2 * pitch] + 4 * (in[x - pitch] + in[x + pitch]) + 6 * in[x];
    }
    for (std::ptrdiff_t x = 0; x < count; ++x) {
      const u16* taps = &columns[2 * x];
      const u16 sum = taps[0] + taps[4] + 4 * (taps[1] + taps[3]) + 6 * taps[2] + 128;
      to[first + x] = sum >> 8;
    }
  }
}

void make_rows(const PyramidJob& job, int level, const Band& band) {
  const int margin = job.shape.margin;
  const Level to = job.shape.level_in(job.memory.pointer, level);
  for (int y = band.top; y < band.bottom; ++y) {
    u8* row = to.at(0, y);
    if (level == 0) {
      read_gray_row(job.frame, y, row);
    } else {
      pyr_down_row(job.shape.level_in(job.memory.pointer, level - 1), y, row, to.width);
    }
    for (int x = -margin; x < to.pitch_bytes - margin; x = x == -1 ? to.width : x + 1) {
      row[x] = row[reflect101(x, to.width)];
    }
  }
  for (int y = -margin; y < to.height + margin; y = y == -1 ? to.height : y + 1) {
    if (const int source = reflect101(y, to.height); source >= band.top && source < band.bottom) {
      std::copy_n(to.at(-margin, source), to.pitch_bytes, to.at(-margin, y));
    }
  }
}

int max_levels(std::span<const PyramidJob> jobs) {
  int levels = 0;
  for (const PyramidJob& job : jobs) {
    levels = std::max(levels, job.shape.levels);
  }
  return levels;
}

}  // namespace

void check_frames(const ImageList& images, std::string_view role) {
  constexpr int kMaxSide = 1 << 24;    // A float then holds every coordinate exactly.
  constexpr u64 kMaxPixels = 1 << 30;  // Every index that the sort probes then fits in 32 bits.
  for (const size_t i : present_indices(images)) {
    const Image& image = images.at(i);
    if (image.dtype() != DType::uint8) {
      fail(ErrorKind::invalid_argument, role, " ", i, " is of ", to_string(image.dtype()),
           ", and corners and flow need uint8");
    }
    if (image.is_planar() && image.geometry().scales[0] != PlaneScale{}) {
      fail(ErrorKind::invalid_argument, role, " ", i,
           " has a Y plane that is smaller than the picture; convert its colour");
    }
    if (std::max(image.width(), image.height()) > kMaxSide ||
        static_cast<u64>(image.width()) * image.height() > kMaxPixels) {
      fail(ErrorKind::too_large, role, " ", i, " is ", image.width(), " x ", image.height(),
           ", and corners and flow take 2^24 pixels a side and 2^30 in all");
    }
  }
}

Frame frame_of(const ImageList& images, size_t index, const ImageView& view) {
  if (!images.ok(index)) {
    return {};
  }
  const Image& image = images.at(index);
  const Mode mode = image.mode() == Mode::rgba ? Mode::rgb : image.mode();
  Frame frame{rows_of(view), view.channels,
              mode == Mode::rgb || mode == Mode::bgr || mode == Mode::cmyk ? mode : Mode::gray};
  frame.rows.width = image.width();  // A planar buffer begins with the Y plane.
  frame.rows.height = image.height();
  return frame;
}

void read_gray_row(const Frame& frame, int y, u8* gray) {
  const u8* pixels = frame.pixel(0, y);
  const size_t width = frame.rows.width;
  if (frame.channels == 1) {
    std::copy_n(pixels, width, gray);
  } else if (frame.mode == Mode::rgb) {
    (frame.channels == 3 ? convert_to_gray<Mode::rgb, 3>
                         : convert_to_gray<Mode::rgb, 4>)(pixels, gray, width);
  } else if (frame.mode == Mode::bgr) {
    convert_to_gray<Mode::bgr, 3>(pixels, gray, width);
  } else {
    for (size_t x = 0; x < width; ++x) {
      gray[x] = static_cast<u8>(gray_of(pixels + x * frame.channels, frame.mode));
    }
  }
}

void make_pyramids(std::span<const PyramidJob> jobs, const Host& host) {
  for (int level = 0, levels = max_levels(jobs); level < levels; ++level) {
    std::vector<ImageView> sizes(jobs.size());
    for (size_t i = 0; i < jobs.size(); ++i) {
      if (const PyramidShape& shape = jobs[i].shape; level < shape.levels) {
        sizes[i] = {nullptr, shape.width_of(level), shape.height_of(level), 1};
      }
    }
    host.for_each_band(sizes, 1,
                       [&](const Band& band) { make_rows(jobs[band.image], level, band); });
  }
}

void plan_pyramids(const std::vector<PyramidJob>& jobs, gpu::LaunchPlan& launches) {
  for (int level = 0, levels = max_levels(jobs); level < levels; ++level) {
    const gpu::BatchParams<PyramidJob> batch =
        launches.batch_params(jobs, [level](const PyramidJob& job) {
          const size_t rows = level < job.shape.levels ? job.shape.rows_of(level) : 0;
          return divide_up(divide_up(rows, kPyramidRows) * threads_per_row(job.shape, level),
                           kPyramidThreads);
        });
    launches.then(std::bind_front(make_level, batch, level));
  }
}

}  // namespace pixrush::ops::features
