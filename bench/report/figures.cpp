#include "bench/report/figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/report/bars.hpp"
#include "bench/report/experiments.hpp"
#include "bench/report/plot.hpp"
#include "bench/report/text.hpp"

namespace pixrush::bench::report {
namespace {

constexpr std::pair<const char*, const char*> kHeadlines[] = {
    {"decode/hd/pinned", "Decoding 1080p photographs"},
    {"decode/uhd/pinned", "Decoding 4K photographs"},
    {"decode/web/pinned", "Decoding ImageNet-like files"},
    {"decode/hd-progressive", "Decoding progressive 1080p"},
    {"decode/lossless/1", "Decoding lossless CT, MR and X-ray"},
    {"encode/uhd", "Encoding 4K photographs"},
    {"encode/web", "Encoding ImageNet-like files"},
    {"decode/hd-png", "Decoding 1080p photographs in PNG"},
    {"decode/screens", "Decoding screenshots in PNG"},
    {"encode/hd-png", "Encoding 1080p photographs to PNG"},
    {"load/web", "Loading ImageNet-like files for a model"},
    {"filter/u8c3/7", "Filtering 4K RGB with 7 x 7 weights"},
    {"decode/files/pinned", "Decoding batches from pinned memory"},
    {"decode/files/pageable", "Decoding batches from ordinary memory"},
    {"decode/files/single", "Decoding one file at a time"},
    {"decode/files/cpu", "Decoding on the CPU"},
    {"encode/files", "Encoding batches to JPEG"}};

void add_comparison(std::vector<BarGroup>& comparisons, const CaseResults* case_results,
                    const std::string& heading) {
  const Result* ours = case_results != nullptr ? case_results->ours() : nullptr;
  const Result* rival = case_results != nullptr ? case_results->best_rival() : nullptr;
  if (ours == nullptr || rival == nullptr) {
    return;
  }
  const auto bar = [&](const Result& result, size_t series) {
    return Bar{result.impl, series, result.per_second,
               quantity(result.per_second, case_results->rate_unit())};
  };
  comparisons.push_back({heading,
                         {bar(*ours, 0), bar(*rival, 1)},
                         quantity(ours->per_second / rival->per_second, "×")});
}

// Shows the headline cases or, if none of them was measured, every case that has a rival.
Figure rivals_figure(const Record& record) {
  std::vector<BarGroup> comparisons;
  for (const auto& [name, heading] : kHeadlines) {
    add_comparison(comparisons, record.find(name), heading);
  }
  if (comparisons.empty()) {
    for (const CaseResults& case_results : record.cases) {
      add_comparison(comparisons, &case_results, case_results.name);
    }
  }
  Figure figure{"Speed against the fastest rival",
                "Host work is included. Each pair of bars has its own scale."};
  const size_t half = (comparisons.size() + 1) / 2;
  for (const auto column :
       {std::span(comparisons).first(half), std::span(comparisons).subspan(half)}) {
    if (!column.empty()) {
      figure.panels.push_back(draw_bars(column));
    }
  }
  return figure;
}

// The second panel magnifies the distance from the first one's diagonal.
Figure placement_figure(const Record& record) {
  if (record.placements.empty()) {
    return {};
  }
  constexpr auto kLog = Axis::Scale::logarithmic;
  Axis measured{"Measured time", "s", kLog, HUGE_VAL, 0};
  Axis ratio{"Predicted over measured", "×", kLog, 0.5, 2};
  std::vector<Series> engines;
  engines.reserve(kEngineNames.size());
  for (size_t engine = 0; engine < kEngineNames.size(); ++engine) {
    engines.push_back({std::string(kEngineNames.at(engine)), engine});
  }
  for (const auto& [job, engine, predicted, seconds] : record.placements) {
    measured.min = std::min({measured.min, predicted, seconds});
    measured.max = std::max({measured.max, predicted, seconds});
    ratio.min = std::min(ratio.min, predicted / seconds);
    ratio.max = std::max(ratio.max, predicted / seconds);
    engines[engine].points.push_back(
        {{seconds, predicted},
         "",
         fmt::format("{} on {}: predicted {}, measured {}", job, engines[engine].name,
                     small_quantity(predicted, "s"), small_quantity(seconds, "s"))});
  }
  std::erase_if(engines, [](const Series& series) { return series.points.empty(); });

  Plot times{.x = measured, .y = measured, .series = engines};
  times.y.title = "Predicted time";
  times.guides = {{{0, 0}, {HUGE_VAL, HUGE_VAL}, ""}};
  Plot ratios{.x = measured, .y = ratio, .series = engines};
  ratios.guides = {{{0, 1}, {HUGE_VAL, 1}, ""}};
  for (Series& series : ratios.series) {
    for (DataPoint& point : series.points) {
      point.values.y /= point.values.x;
    }
  }
  return {
      "Predicted against measured time",
      "Each mark is a job on an engine. On the dashed line the prediction is exact, and above it "
      "the job took less time than predicted.",
      {draw_plot(times), draw_plot(ratios)}};
}

constexpr std::pair<std::string_view, Figure (*)(const Record&)> kFigures[] = {
    {"rivals", rivals_figure},
    {"blending", blending_figure},
    {"convolution", convolution_figure},
    {"tracking", tracking_figure},
    {"placement", placement_figure}};

}  // namespace

std::vector<std::string_view> figure_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, make] : kFigures) {
    names.push_back(name);
  }
  return names;
}

std::vector<Figure> figures_of(const Record& record) {
  std::vector<Figure> figures;
  for (const auto& [name, make] : kFigures) {
    if (Figure figure = make(record); !figure.panels.empty()) {
      figure.name = name;
      figures.push_back(std::move(figure));
    }
  }
  return figures;
}

}  // namespace pixrush::bench::report
