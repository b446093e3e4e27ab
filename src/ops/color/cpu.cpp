#include "ops/color/cpu.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "ops/host.hpp"
#ifdef __x86_64__
#include "ops/color/avx2.hpp"
#endif

namespace pixrush::ops::color {
namespace {

// Planes pass through a buffer of so many interleaved pixels. It is even.
constexpr int kRunPixels = 1024;

template <class Sample>
using Run = std::array<Sample, size_t{3} * kRunPixels>;

template <class Sample>
void convert_any(const Sample* __restrict in, Sample* __restrict out, size_t count,
                 const Modes& modes) {
  const size_t from = channels_in(modes.from);
  const size_t to = channels_in(modes.to);
  for (size_t x = 0; x < count; ++x) {
    Color<Sample> color{};
    for (size_t c = 0; c < from; ++c) {
      color.channel[c] = value_of(in[x * from + c]);
    }
    color = converted(color, modes);
    for (size_t c = 0; c < to; ++c) {
      out[x * to + c] = sample_of<Sample>(color.channel[c]);
    }
  }
}

// The same as pixel::gray_of(), by the weights' upper and lower bytes, so that all fits 16 bits.
u8 narrow_gray_of(u8 red, u8 green, u8 blue) {
  const u16 upper = 76 * red + 150 * green + 29 * blue;
  const u16 lower = 139 * red + 70 * green + 47 * blue;
  return static_cast<u16>(upper + (lower >> 8) + 128) >> 8;
}

constexpr bool swaps(Mode from, Mode to) {
  return (from == Mode::rgb && to == Mode::bgr) || (from == Mode::bgr && to == Mode::rgb);
}

// With the modes known, the loop is vectorised.
template <Mode kFrom, Mode kTo>
PIXRUSH_VECTORIZED void convert_known(const u8* __restrict in, u8* __restrict out, size_t count) {
  if constexpr (kTo == Mode::gray) {
    for (size_t x = 0; x < count; ++x) {
      const u8* pixel = in + x * channels_in(kFrom);
      out[x] = narrow_gray_of(pixel[kFrom == Mode::bgr ? 2 : 0], pixel[1],
                              pixel[kFrom == Mode::bgr ? 0 : 2]);
    }
  } else if constexpr (swaps(kFrom, kTo)) {
    using Bytes = u8 __attribute__((vector_size(16)));
    size_t x = 0;
    for (; x + 6 <= count; x += 5) {  // The sixteenth byte is written again.
      Bytes from;
      std::memcpy(&from, in + 3 * x, sizeof from);
      const Bytes to = {from[2],  from[1],  from[0],  from[5],  from[4],  from[3],
                        from[8],  from[7],  from[6],  from[11], from[10], from[9],
                        from[14], from[13], from[12], from[15]};
      std::memcpy(out + 3 * x, &to, sizeof to);
    }
    convert_any(in + 3 * x, out + 3 * x, count - x, {kFrom, kTo, 255});
  } else {
    convert_any(in, out, count, {kFrom, kTo, 255});
  }
}

struct Shortcut {
  Mode from;
  Mode to;
  void (*run)(const u8*, u8*, size_t);
};

template <Mode kFrom, Mode kTo>
constexpr Shortcut kShortcut{kFrom, kTo, convert_known<kFrom, kTo>};

using enum Mode;
constexpr std::array kShortcuts{kShortcut<rgb, gray>,  kShortcut<bgr, gray>,  kShortcut<rgba, gray>,
                                kShortcut<gray, rgb>,  kShortcut<rgb, bgr>,   kShortcut<bgr, rgb>,
                                kShortcut<rgb, rgba>,  kShortcut<rgba, rgb>,  kShortcut<rgba, bgr>,
                                kShortcut<ycbcr, rgb>, kShortcut<ycbcr, bgr>, kShortcut<rgb, ycbcr>,
                                kShortcut<bgr, ycbcr>};

template <class Sample>
void convert_run(const Sample* in, Sample* out, size_t count, const Modes& modes) {
  if (modes.from == modes.to) {
    std::copy_n(in, count * channels_in(modes.to), out);
    return;
  }
  if constexpr (std::is_same_v<Sample, u8>) {
    for (const Shortcut& shortcut : kShortcuts) {
      if (shortcut.from == modes.from && shortcut.to == modes.to && modes.opaque == 255) {
        shortcut.run(in, out, count);
        return;
      }
    }
  }
  convert_any(in, out, count, modes);
}

// Video's usual planes, in which two pixels share their chroma, whose samples are kStep apart.
template <size_t kStep>
PIXRUSH_VECTORIZED void convert_pairs(const u8* __restrict luma, const u8* __restrict cb,
                                      const u8* __restrict cr, u8* __restrict out, size_t pairs,
                                      bool blue_first) {
  // In two loops, since GCC vectorises neither when they are one.
  std::array<std::array<i16, kRunPixels>, 3> added;
  for (size_t x = 0; x < pairs; ++x) {
    const pixel::Primaries shared = pixel::to_primaries(
        pixel::kColorHalf, cr[kStep * x] - pixel::kChromaCenter, pixel::cr_weights(),
        cb[kStep * x] - pixel::kChromaCenter, pixel::cb_weights());
    added[0][2 * x] = added[0][2 * x + 1] = static_cast<i16>(shared.first);
    added[1][2 * x] = added[1][2 * x + 1] = static_cast<i16>(shared.green);
    added[2][2 * x] = added[2][2 * x + 1] = static_cast<i16>(shared.third);
  }
  const auto byte_of = [](int sum) {
    return static_cast<u8>(std::min<i16>(std::max<i16>(static_cast<i16>(sum), 0), 255));
  };
  const i16* first = added[blue_first ? 2 : 0].data();
  const i16* third = added[blue_first ? 0 : 2].data();
  for (size_t x = 0; x < 2 * pairs; ++x) {
    out[3 * x] = byte_of(luma[x] + first[x]);
    out[3 * x + 1] = byte_of(luma[x] + added[1][x]);
    out[3 * x + 2] = byte_of(luma[x] + third[x]);
  }
}

// Returns how many pixels that shortcut took.
int read_pairs(const Conversion& job, int x, int y, int count, u8* out) {
  const Mode to = job.modes.to;
  if (job.components < 3 || job.modes.opaque != 255 || (to != rgb && to != bgr) ||
      job.scales[0].across != 1 || job.scales[1].across != 2 || job.scales[2].across != 2) {
    return 0;
  }
  const bool is_nv12 = job.planes[1].step_bytes == 2;
  int done = 0;
#ifdef __x86_64__
  if (is_nv12 && __builtin_cpu_supports("avx2")) {
    done = static_cast<int>(avx2::from_nv12(job.in_plane<u8>(0, x, y), job.in_plane<u8>(1, x, y),
                                            out, count, to == bgr));
  }
#endif
  x += done;
  (is_nv12 ? convert_pairs<2> : convert_pairs<1>)(job.in_plane<u8>(0, x, y),
                                                  job.in_plane<u8>(1, x, y),
                                                  job.in_plane<u8>(2, x, y), out + size_t{3} * done,
                                                  (count - done) / 2, to == bgr);
  return count / 2 * 2;
}

// `count` pixels from (x, y) on, in the mode that is wanted.
template <class Sample>
void read_run(const Conversion& job, int x, int y, int count, Sample* out) {
  if (job.components == 0) {
    const size_t channels = channels_in(job.modes.from);
    convert_run(job.in.row<const Sample>(y) + channels * x, out, count, job.modes);
  } else if constexpr (std::is_unsigned_v<Sample>) {
    if constexpr (std::is_same_v<Sample, u8>) {
      const int done = read_pairs(job, x, y, count, out);
      x += done;
      count -= done;
      out += size_t{3} * done;
    }
    Run<Sample> run;
    for (int i = 0; i < 3 * count; ++i) {
      run[i] = job.plane_sample<Sample>(i % 3, x + i / 3, y);
    }
    convert_run(run.data(), out, count, job.modes);
  }
}

template <class Sample>
PIXRUSH_VECTORIZED void split_nv12(const Sample* __restrict own, const Sample* __restrict other,
                                   Sample* __restrict luma, Sample* __restrict chroma,
                                   size_t count) {
  for (size_t x = 0; x < count; x += 2) {
    for (size_t i = 0; i < 2; ++i) {
      const size_t at = 3 * x + 1 + i;
      luma[x + i] = own[3 * (x + i)];
      chroma[x + i] = (own[at] + own[at + 3] + other[at] + other[at + 3] + 2) / 4;
    }
  }
}

template <class Sample>
void write_nv12(const Conversion& job, int x, int top, int count) {
  std::array<Run<Sample>, 2> runs;
  const int rows = std::min(2, job.in.height - top);
  for (int i = 0; i < rows; ++i) {
    Sample* run = runs.at(i).data();
    read_run(job, x, top + i, count, run);
    std::copy_n(run + 3 * (count - 1), 3 * (count % 2), run + 3 * count);
  }
  for (int i = 0; i < rows; ++i) {
    split_nv12(runs.at(i).data(), runs.at(rows - 1 - i).data(), job.out.row<Sample>(top + i) + x,
               job.out.row<Sample>(job.in.height + top / 2) + x, count);
  }
}

template <class Sample>
void convert_row(const Conversion& job, int y) {
  const size_t channels = channels_in(job.modes.to);
  for (int x = 0, count = 0; x < job.in.width; x += count) {
    count = std::min(kRunPixels, job.in.width - x);
    if (!job.to_nv12) {
      read_run(job, x, y, count, job.out.row<Sample>(y) + channels * x);
    } else if constexpr (std::is_unsigned_v<Sample>) {
      write_nv12<Sample>(job, x, y, count);
    }
  }
}

}  // namespace

void convert_rows(const Conversion& job, DType dtype, int top, int bottom) {
  const int step = job.to_nv12 ? 2 : 1;
  with_sample_type(dtype, [&](auto sample) {
    for (int y = round_up(top, step); y < bottom; y += step) {
      convert_row<decltype(sample)>(job, y);
    }
  });
}

}  // namespace pixrush::ops::color
