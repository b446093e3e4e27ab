// The CPU engine of a schedule. Its images are interleaved.
#include <algorithm>
#include <mutex>

#include "ops/adjust/schedule.hpp"
#include "ops/samples.hpp"
#include "ops/warp/warper.hpp"

namespace pixrush::ops::adjust {
namespace {

// A chain works on runs of a row, with a plane for each channel.
constexpr int kRunPixels = 512;

struct Run {
  u8 planes[4][kRunPixels];
  int pixels;
};

template <int kChannels>
PIXRUSH_VECTORIZED void load_run(const u8* from, Run& run) {
  const int pixels = run.pixels;
  PIXRUSH_IVDEP
  for (int x = 0; x < pixels; ++x) {
    for (int c = 0; c < kChannels; ++c) {
      run.planes[c][x] = from[x * kChannels + c];
    }
  }
}

template <int kChannels>
PIXRUSH_VECTORIZED void store_run(const Run& run, u8* to) {
  const int pixels = run.pixels;
  PIXRUSH_IVDEP
  for (int x = 0; x < pixels; ++x) {
    for (int c = 0; c < kChannels; ++c) {
      to[x * kChannels + c] = run.planes[c][x];
    }
  }
}

template <class Mix>
void mix_run(Run& run, bool is_bgr, const Mix& mix) {
  u8* red = run.planes[is_bgr ? 2 : 0];
  u8* green = run.planes[1];
  u8* blue = run.planes[is_bgr ? 0 : 2];
  const int pixels = run.pixels;
  PIXRUSH_IVDEP
  for (int x = 0; x < pixels; ++x) {
    const Rgb color = mix(Rgb{red[x], green[x], blue[x]});
    red[x] = static_cast<u8>(color.red);
    green[x] = static_cast<u8>(color.green);
    blue[x] = static_cast<u8>(color.blue);
  }
}

PIXRUSH_VECTORIZED void mix_channels(Run& run, Step step, bool is_bgr, Rounding rounding) {
  if (step.kind == StepKind::hue) {
    mix_run(run, is_bgr,
            [shift = static_cast<int>(step.value)](Rgb color) { return shift_hue(color, shift); });
  } else {
    mix_run(run, is_bgr, [=](Rgb color) { return saturate(color, step.value, rounding); });
  }
}

// Runs the first `count` steps on a band, and calls visit(run, x, y) for each of its runs.
template <class Visit>
void for_each_run(const ChainJob& job, int count, const Histogram* histograms, const Rows& in,
                  const Band& band, const Visit& visit) {
  Levels tables[kMaxSteps];
  for (u32 level = 0; level < kLevels; ++level) {
    compose_tables(job, count, histograms, level, tables);
  }
  Run run;
  for (int y = band.top; y < band.bottom; ++y) {
    for (int x = 0; x < in.width; x += run.pixels) {
      run.pixels = std::min(kRunPixels, in.width - x);
      with_channels(job.channels, [&](auto channels) {
        load_run<channels>(in.row(y) + static_cast<size_t>(x) * channels, run);
      });
      for (int i = 0; i < count; ++i) {
        if (job.chain.steps[i].mixes_channels()) {
          mix_channels(run, job.chain.steps[i], job.is_bgr, job.rounding);
          continue;
        }
        for (int c = 0; c < colors_in(job.channels) && ends_table(job.chain, i, count); ++c) {
          for (u8& sample : std::span(run.planes[c], run.pixels)) {
            sample = tables[i][c][sample];
          }
        }
      }
      visit(run, x, y);
    }
  }
}

template <class AnyJob>
void for_each_band_of(const std::vector<AnyJob>& jobs, const Host& host, int min_rows,
                      const std::function<void(const AnyJob&, const Band&)>& body) {
  std::vector<ImageView> shapes;
  shapes.reserve(jobs.size());
  for (const AnyJob& job : jobs) {
    shapes.push_back({nullptr, job.out.width, job.out.height, job.out.pixel_stride_bytes});
  }
  host.for_each_band(shapes, min_rows, [&](const Band& band) { body(jobs[band.image], band); });
}

void count_band(const ChainJob& job, int index, const Histogram* histograms, const Rows& in,
                const Band& band, Histogram& own) {
  const Step step = job.chain.steps[index];
  const bool counts_gray = step.kind == StepKind::contrast && job.channels >= kMaxColors;
  for_each_run(job, index, histograms, in, band, [&](Run& run, int /*x*/, int /*y*/) {
    if (counts_gray) {
      mix_channels(run, {StepKind::saturation, 0}, job.is_bgr, job.rounding);
    }
    for (int c = 0; c < (counts_gray ? 1 : colors_in(job.channels)); ++c) {
      for (const u8 sample : std::span(run.planes[c], run.pixels)) {
        ++own.counts[c][sample];
      }
    }
  });
}

void map_levels(const ChainJob& job, Step step, Histogram& histogram) {
  Summary summaries[kMaxColors];
  std::ranges::transform(histogram.counts, summaries, accumulate);
  for (int c = 0; c < kMaxColors; ++c) {
    const int counted = counted_channel(job, step, c);
    for (u32 level = 0; level < kLevels; ++level) {
      histogram.mapped[c][level] = static_cast<u8>(
          map_level(step, job.rounding, level, summaries[counted], histogram.counts[counted]));
    }
  }
}

void run_chains_on_cpu(const std::vector<ChainJob>& jobs, Histogram* histograms,
                       gpu::Workspace scratch, const Host& host) {
  std::vector<ChainJob> counted = jobs;
  for (int number = 0;; ++number) {
    std::erase_if(counted, [&](const ChainJob& job) { return job.histograms <= number; });
    if (counted.empty()) {
      break;
    }
    std::mutex mutex;
    for_each_band_of<ChainJob>(counted, host, 1, [&](const ChainJob& job, const Band& band) {
      Histogram own{};
      count_band(job, job.chain.step_of_histogram(number), histograms + job.first_histogram,
                 job.in.resolve(scratch, 0), band, own);
      const std::lock_guard lock(mutex);
      for (int c = 0; c < kMaxColors; ++c) {
        auto& all = histograms[job.first_histogram + number].counts[c];
        std::ranges::transform(all, own.counts[c], all, std::plus());
      }
    });
    for (const ChainJob& job : counted) {
      map_levels(job, job.chain.steps[job.chain.step_of_histogram(number)],
                 histograms[job.first_histogram + number]);
    }
  }
  for_each_band_of<ChainJob>(jobs, host, 1, [&](const ChainJob& job, const Band& band) {
    const Rows out = job.out.resolve(scratch, 0);
    for_each_run(job, job.chain.count, histograms + job.first_histogram, job.in.resolve(scratch, 0),
                 band, [&](const Run& run, int x, int y) {
                   with_channels(job.channels, [&](auto channels) {
                     store_run<channels>(run, out.row(y) + static_cast<size_t>(x) * channels);
                   });
                 });
  });
}

PIXRUSH_VECTORIZED void sharpen_row(SharpenJob job, const Rows& in, int y, u8* out) {
  const size_t step = job.channels;
  const size_t samples = step * in.width;
  const u8* row = in.row(y);
  std::copy_n(row, samples, out);
  if (y == 0 || y == in.height - 1) {
    return;
  }
  const u8* above = in.row(y - 1);
  const u8* below = in.row(y + 1);
  PIXRUSH_IVDEP
  for (size_t i = step; i < samples - step; ++i) {
    const auto column = [&](size_t at) -> u32 { return above[at] + row[at] + below[at]; };
    out[i] = static_cast<u8>(
        sharpen(row[i], column(i - step) + column(i) + column(i + step), job.factor, job.rounding));
  }
  for (size_t alpha = step - 1; step % 2 == 0 && alpha < samples; alpha += step) {
    out[alpha] = row[alpha];
  }
}

// One pass over `samples` samples, whose neighbours along the axis lie `step` bytes apart. The
// input is padded, and `sums` is scratch memory.
PIXRUSH_VECTORIZED void blur_run(Box box, const u8* from, std::ptrdiff_t step, size_t samples,
                                 u16* sums, u8* to) {
  std::fill_n(sums, samples, 0);
  for (int offset = -box.radius; offset <= box.radius; ++offset) {
    std::transform(sums, sums + samples, from + offset * step, sums, std::plus());
  }
  const u8* before = from - (box.radius + 1) * step;
  const u8* after = from + (box.radius + 1) * step;
  PIXRUSH_IVDEP
  for (size_t i = 0; i < samples; ++i) {
    to[i] = static_cast<u8>(box.mean(sums[i], before[i] + after[i]));
  }
}

// Blurs `length` cells of `cell_bytes` each, which lie `in_step` and `out_step` bytes apart.
void blur_cells(const Box& box, const u8* in, size_t in_step, u8* out, size_t out_step, int length,
                size_t cell_bytes, std::vector<u8>& padded, std::vector<u16>& sums) {
  const size_t padding = box.radius + 1;
  const size_t bytes = length * cell_bytes;
  padded.resize(2 * (bytes + padding * cell_bytes));
  sums.resize(bytes);
  u8* const cells = padded.data() + padding * cell_bytes;
  u8* const result = cells + bytes + padding * cell_bytes;
  const auto copy = [&](const u8* from, size_t from_step, u8* to, size_t to_step) {
    const bool is_dense = from_step == cell_bytes && to_step == cell_bytes;
    for (int i = 0; i < (is_dense ? 1 : length); ++i) {
      std::copy_n(from + i * from_step, is_dense ? bytes : cell_bytes, to + i * to_step);
    }
  };
  for (int pass = 0; pass < kBoxPasses; ++pass) {
    copy(pass == 0 ? in : result, pass == 0 ? in_step : cell_bytes, cells, cell_bytes);
    for (size_t i = 0; i < padding; ++i) {
      std::copy_n(cells, cell_bytes, padded.data() + i * cell_bytes);
      std::copy_n(cells + bytes - cell_bytes, cell_bytes, cells + bytes + i * cell_bytes);
    }
    blur_run(box, cells, static_cast<std::ptrdiff_t>(cell_bytes), bytes, sums.data(), result);
  }
  copy(result, cell_bytes, out, out_step);
}

// Down the image, a cell is a piece of a row.
void blur_image(const BlurJob& job, gpu::Workspace scratch) {
  constexpr size_t kPieceBytes = 64;
  const Rows in = job.in.resolve(scratch, 0);
  const Rows out = job.out.resolve(scratch, 0);
  const size_t row_bytes = size_t{job.channels} * in.width;
  std::vector<u8> padded;
  std::vector<u16> sums;
  for (size_t at = 0; job.is_vertical && at < row_bytes; at += kPieceBytes) {
    blur_cells(job.box, in.data + at, in.pitch_bytes, out.data + at, out.pitch_bytes, in.height,
               std::min(kPieceBytes, row_bytes - at), padded, sums);
  }
  for (int y = 0; !job.is_vertical && y < in.height; ++y) {
    blur_cells(job.box, in.row(y), job.channels, out.row(y), job.channels, in.width, job.channels,
               padded, sums);
  }
}

}  // namespace

void Schedule::run_on_cpu(gpu::Workspace scratch, const Host& host) const {
  std::vector<Histogram> histograms(histograms_);
  for (const Round& round : rounds_) {
    run_chains_on_cpu(round.chains, histograms.data(), scratch, host);
    for_each_band_of<SharpenJob>(
        round.sharpenings, host, 1, [&](const SharpenJob& job, const Band& band) {
          for (int y = band.top; y < band.bottom; ++y) {
            sharpen_row(job, job.in.resolve(scratch, 0), y, job.out.resolve(scratch, 0).row(y));
          }
        });
    host.for_each(round.blurs.size(), [&](size_t i) { blur_image(round.blurs[i], scratch); });
    for_each_band_of<warp::WarpJob>(round.warps, host, 1,
                                    [&](const warp::WarpJob& job, const Band& band) {
                                      warp::warp_rows(job, scratch, band.top, band.bottom);
                                    });
  }
}

}  // namespace pixrush::ops::adjust
