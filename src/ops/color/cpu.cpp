#include <algorithm>
#include <array>
#include <cstring>

#include "ops/color/conversion.hpp"
#include "ops/host.hpp"
#ifdef __x86_64__
#include "ops/color/avx2.hpp"
#endif

namespace pixrush::ops::color {
namespace {

// Planar pixels are interleaved in a buffer of this many pixels. The number must be even.
constexpr int kRunPixels = 1024;

template <class Sample>
using Run = std::array<Sample, size_t{3} * kRunPixels>;

template <class Sample>
void convert_generic(const Sample* __restrict in, Sample* __restrict out, size_t count,
                     const Modes& modes) {
  const size_t from = channels_in(modes.from);
  const size_t to = channels_in(modes.to);
  for (size_t x = 0; x < count; ++x) {
    Color<Sample> color{};
    for (size_t c = 0; c < from; ++c) {
      color.channel[c] = value_of<Value<Sample>>(in[x * from + c]);
    }
    color = converted(color, modes);
    for (size_t c = 0; c < to; ++c) {
      out[x * to + c] = sample_of<Sample>(color.channel[c]);
    }
  }
}

// Equals pixel::gray_of(), but splits the weights into bytes, so that all sums fit in 16 bits.
u8 gray_in_16_bits(u8 red, u8 green, u8 blue) {
  const u16 upper = 76 * red + 150 * green + 29 * blue;
  const u16 lower = 139 * red + 70 * green + 47 * blue;
  return static_cast<u16>(upper + (lower >> 8) + 128) >> 8;
}

constexpr bool swaps_red_blue(Mode from, Mode to) {
  return (from == Mode::rgb && to == Mode::bgr) || (from == Mode::bgr && to == Mode::rgb);
}

// With constant modes, the compiler vectorises the loop.
template <Mode kFrom, Mode kTo>
PIXRUSH_VECTORIZED void convert_fixed(const u8* __restrict in, u8* __restrict out, size_t count) {
  if constexpr (kTo == Mode::gray) {
    for (size_t x = 0; x < count; ++x) {
      const u8* pixel = in + x * channels_in(kFrom);
      out[x] = gray_in_16_bits(pixel[kFrom == Mode::bgr ? 2 : 0], pixel[1],
                               pixel[kFrom == Mode::bgr ? 0 : 2]);
    }
  } else if constexpr (swaps_red_blue(kFrom, kTo)) {
    using Bytes = u8 __attribute__((vector_size(16)));
    size_t x = 0;
    for (; x + 6 <= count; x += 5) {  // The next iteration overwrites the sixteenth byte.
      Bytes from;
      std::memcpy(&from, in + 3 * x, sizeof from);
      const Bytes to = {from[2],  from[1],  from[0],  from[5],  from[4],  from[3],
                        from[8],  from[7],  from[6],  from[11], from[10], from[9],
                        from[14], from[13], from[12], from[15]};
      std::memcpy(out + 3 * x, &to, sizeof to);
    }
    convert_generic(in + 3 * x, out + 3 * x, count - x, {kFrom, kTo, 255});
  } else {
    convert_generic(in, out, count, {kFrom, kTo, 255});
  }
}

struct FastPath {
  Mode from;
  Mode to;
  void (*run)(const u8*, u8*, size_t);
};

template <Mode kFrom, Mode kTo>
constexpr FastPath kFastPath{kFrom, kTo, convert_fixed<kFrom, kTo>};

using enum Mode;
constexpr std::array kFastPaths{kFastPath<rgb, gray>,  kFastPath<bgr, gray>,  kFastPath<rgba, gray>,
                                kFastPath<gray, rgb>,  kFastPath<rgb, bgr>,   kFastPath<bgr, rgb>,
                                kFastPath<rgb, rgba>,  kFastPath<rgba, rgb>,  kFastPath<rgba, bgr>,
                                kFastPath<ycbcr, rgb>, kFastPath<ycbcr, bgr>, kFastPath<rgb, ycbcr>,
                                kFastPath<bgr, ycbcr>};

template <class Sample>
void convert_run(const Sample* in, Sample* out, size_t count, const Modes& modes) {
  if (modes.from == modes.to) {
    std::copy_n(in, count * channels_in(modes.to), out);
    return;
  }
  if constexpr (std::is_same_v<Sample, u8>) {
    for (const FastPath& path : kFastPaths) {
      if (path.from == modes.from && path.to == modes.to && modes.opaque == 255) {
        path.run(in, out, count);
        return;
      }
    }
  }
  convert_generic(in, out, count, modes);
}

// Converts the usual planes of video, in which two neighbouring pixels share their chroma. The
// chroma samples are kStep bytes apart.
template <size_t kStep>
PIXRUSH_VECTORIZED void convert_subsampled(const u8* __restrict luma, const u8* __restrict cb,
                                           const u8* __restrict cr, u8* __restrict out,
                                           size_t pairs, bool blue_first) {
  // The two loops are separate, since GCC does not vectorise them when they are fused.
  std::array<std::array<i16, kRunPixels>, 3> terms;
  for (size_t x = 0; x < pairs; ++x) {
    const pixel::Primaries shared = pixel::to_primaries(
        pixel::kColorHalf, cr[kStep * x] - pixel::kChromaCenter, pixel::cr_weights(),
        cb[kStep * x] - pixel::kChromaCenter, pixel::cb_weights());
    terms[0][2 * x] = terms[0][2 * x + 1] = static_cast<i16>(shared.first);
    terms[1][2 * x] = terms[1][2 * x + 1] = static_cast<i16>(shared.green);
    terms[2][2 * x] = terms[2][2 * x + 1] = static_cast<i16>(shared.third);
  }
  const auto byte_of = [](int sum) {
    return static_cast<u8>(std::min<i16>(std::max<i16>(static_cast<i16>(sum), 0), 255));
  };
  const i16* first = terms[blue_first ? 2 : 0].data();
  const i16* third = terms[blue_first ? 0 : 2].data();
  for (size_t x = 0; x < 2 * pairs; ++x) {
    out[3 * x] = byte_of(luma[x] + first[x]);
    out[3 * x + 1] = byte_of(luma[x] + terms[1][x]);
    out[3 * x + 2] = byte_of(luma[x] + third[x]);
  }
}

// Tries the fast path for horizontally subsampled chroma. Returns the number of pixels converted.
int read_subsampled(const Conversion& job, int x, int y, int count, u8* out) {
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
  (is_nv12 ? convert_subsampled<2>
           : convert_subsampled<1>)(job.in_plane<u8>(0, x, y), job.in_plane<u8>(1, x, y),
                                    job.in_plane<u8>(2, x, y), out + size_t{3} * done,
                                    (count - done) / 2, to == bgr);
  return count / 2 * 2;
}

// Reads `count` pixels from (x, y) on, and converts them to the output mode.
template <class Sample>
void read_run(const Conversion& job, int x, int y, int count, Sample* out) {
  if (job.components == 0) {
    const size_t channels = channels_in(job.modes.from);
    convert_run(job.in.row<const Sample>(y) + channels * x, out, count, job.modes);
  } else if constexpr (std::is_unsigned_v<Sample>) {
    if constexpr (std::is_same_v<Sample, u8>) {
      const int done = read_subsampled(job, x, y, count, out);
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
PIXRUSH_VECTORIZED void split_nv12(const Sample* __restrict row, const Sample* __restrict other_row,
                                   Sample* __restrict luma, Sample* __restrict chroma,
                                   size_t count) {
  for (size_t x = 0; x < count; x += 2) {
    for (size_t i = 0; i < 2; ++i) {
      const size_t at = 3 * x + 1 + i;
      luma[x + i] = row[3 * (x + i)];
      chroma[x + i] = (row[at] + row[at + 3] + other_row[at] + other_row[at + 3] + 2) / 4;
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
