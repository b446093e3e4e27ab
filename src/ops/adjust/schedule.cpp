#include "ops/adjust/schedule.hpp"

#include <algorithm>
#include <map>

#include "ops/warp/warper.hpp"

namespace pixrush::ops::adjust {
namespace {

template <class AnyJob>
std::map<int, std::vector<AnyJob>> by_channels(const std::vector<AnyJob>& jobs) {
  std::map<int, std::vector<AnyJob>> groups;
  for (const AnyJob& job : jobs) {
    groups[job.channels].push_back(job);
  }
  return groups;
}

size_t chain_blocks(const ChainJob& job) {
  // A histogram counts the pixels in 32 bits too.
  return blocks_for(quads_in(job.in) * kQuadPixels, kChainBlockQuads * kQuadPixels);
}

size_t sharpen_blocks(const SharpenJob& job) {
  return blocks_for(
      divide_up<size_t>(job.in.width, kQuadPixels) * divide_up<size_t>(job.in.height, kSharpenRows),
      kThreads);
}

size_t blur_blocks(const BlurJob& job) {
  return divide_up<size_t>(job.length(), job.part_length()) *
         divide_up<size_t>(job.lines(), kBlurLines);
}

}  // namespace

ImageRef Schedule::reserve_image(const ImageView& shape) {
  const size_t pitch_bytes = round_up(shape.row_bytes(), sizeof(u32));
  const size_t bytes = pitch_bytes * shape.height;
  const gpu::Offset<u8> memory = launches_ != nullptr ? launches_->reserve<u8>(bytes * repeats_)
                                                      : host_layout_.reserve<u8>(bytes);
  return {memory.bytes,
          pitch_bytes,
          size_of(shape.dtype),
          bytes,
          shape.width,
          shape.height,
          static_cast<u8>(shape.pixel_bytes()),
          true};
}

ImageRef Schedule::add(const Program& program, const ImageView& shape, ImageRef in,
                       const std::optional<ImageRef>& out) {
  static const std::vector<Program::Pass> only_copy{Chain{}};
  const std::vector<Program::Pass>& passes =
      program.passes().empty() && out ? only_copy : program.passes();
  rounds_.resize(std::max(rounds_.size(), passes.size()));
  std::optional<ImageRef> spare;
  for (size_t i = 0; i < passes.size(); ++i) {
    ImageRef to = in;
    if (out && i + 1 == passes.size()) {
      to = *out;
    } else if (!in.is_in_workspace || !std::holds_alternative<Chain>(passes[i])) {
      to = spare ? *spare : reserve_image(shape);
      spare = in.is_in_workspace ? std::optional(in) : std::nullopt;
    }
    add_pass(rounds_[i], program, passes[i], in, to);
    in = to;
  }
  return in;
}

void Schedule::add_pass(Round& round, const Program& program, const Program::Pass& pass,
                        ImageRef in, ImageRef out) {
  const auto channels = static_cast<u8>(pixel::channels_of(program.mode()));
  if (const auto* chain = std::get_if<Chain>(&pass)) {
    const auto histograms = static_cast<u8>(
        std::ranges::count_if(std::span(chain->steps).first(chain->count), &Step::needs_histogram));
    round.chains.push_back({in, out, *chain, static_cast<u32>(histograms_), histograms, channels,
                            program.mode() == Mode::bgr, program.rounding()});
    histograms_ += histograms * repeats_;
  } else if (const auto* sharpening = std::get_if<Program::Sharpen>(&pass)) {
    round.sharpenings.push_back({in, out, sharpening->factor, program.rounding(), channels});
  } else if (const auto* blur = std::get_if<Program::Blur>(&pass)) {
    round.blurs.push_back({in, out, blur->box, channels, blur->is_vertical});
  } else {
    round.warps.push_back({in, out, std::get<warp::Spec>(pass)});
  }
}

void Schedule::add_launches() const {
  gpu::LaunchPlan& launches = *launches_;
  gpu::Offset<Histogram> histograms{};
  if (histograms_ > 0) {
    histograms = launches.reserve<Histogram>(histograms_);
    launches.then([histograms, count = histograms_](gpu::Workspace workspace, Stream stream) {
      gpu::driver::clear(workspace[histograms], count * sizeof(Histogram), stream);
    });
  }
  for (const Round& round : rounds_) {
    for (const auto& [channels, jobs] : by_channels(round.chains)) {
      const ChainLaunch launch{launches.batch_params(jobs, chain_blocks, repeats_), histograms,
                               channels};
      for (int i = 0; i < std::ranges::max(jobs, {}, &ChainJob::histograms).histograms; ++i) {
        launches.then(std::bind_front(count_levels, launch, i));
      }
      launches.then(std::bind_front(run_chains, launch));
    }
    for (const auto& [channels, jobs] : by_channels(round.sharpenings)) {
      launches.then(std::bind_front(
          sharpen_quads, launches.batch_params(jobs, sharpen_blocks, repeats_), channels));
    }
    if (!round.blurs.empty()) {
      launches.then(
          std::bind_front(blur_lines, launches.batch_params(round.blurs, blur_blocks, repeats_)));
    }
    warp::add_launches(round.warps, repeats_, launches);
  }
}

}  // namespace pixrush::ops::adjust
