#include "bench/report/experiments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "bench/report/bars.hpp"
#include "bench/report/plot.hpp"
#include "bench/report/text.hpp"

namespace pixrush::bench::report {
namespace {

struct Trial {
  std::string label;
  const Entry* entry;
};

struct Way {
  std::string name;
  std::vector<Trial> trials;
};

struct Panel {
  std::string heading;
  std::vector<Way> ways;
};

// Our runs of the cases `prefix` LABEL `suffix`.
std::vector<Trial> trials_of(const Record& record, std::string_view prefix,
                             std::string_view suffix = "") {
  std::vector<Trial> trials;
  for (const Comparison& test : record.cases) {
    const std::string& name = test.name;
    const size_t known = prefix.size() + suffix.size();
    if (name.size() > known && name.starts_with(prefix) && name.ends_with(suffix) &&
        test.ours() != nullptr) {
      trials.push_back({name.substr(prefix.size(), name.size() - known), test.ours()});
    }
  }
  return trials;
}

std::string name_of(const Way& way, const std::string& label) {
  return label.empty() ? way.name : fmt::format("{} {}", way.name, label);
}

double watts_of(const Entry& entry) { return entry.joules.value_or(0) * entry.per_second; }

Drawing draw_speeds(const Panel& panel) {
  BarGroup group{panel.heading + (panel.heading.empty() ? "" : ". ") + "Power is unavailable."};
  for (size_t i = 0; i < panel.ways.size(); ++i) {
    for (const auto& [label, entry] : panel.ways[i].trials) {
      group.bars.push_back({name_of(panel.ways[i], label), i, entry->per_second,
                            quantity(entry->per_second, "calls/s")});
    }
  }
  return draw_bars({&group, 1});
}

Series series_of(const Way& way, size_t style) {
  Series series{way.name, style};
  for (const auto& [label, entry] : way.trials) {
    const std::string energy = small_quantity(entry->joules.value_or(0), "J") + " a call";
    series.dots.push_back(
        {{watts_of(*entry), entry->per_second},
         label.empty() ? energy : shortened(label, kPanelWidth / 4),
         fmt::format("{}: {}, {}, {}", name_of(way, label), quantity(entry->per_second, "calls/s"),
                     quantity(watts_of(*entry), "W"), energy)});
  }
  return series;
}

// All on the same axes. A panel with only one way compares nothing, and is left out.
std::vector<Drawing> draw_panels(const Record& record, std::vector<Panel> panels,
                                 Axis::Scale speed_scale) {
  constexpr double kNarrowWidth = 290;  // Three of these fit across a page of the docs.
  std::erase_if(panels, [](const Panel& panel) {
    return std::ranges::count_if(panel.ways, [](const Way& way) { return !way.trials.empty(); }) <
           2;
  });
  Plot blank{
      .x = {"The board's power, W", "", Axis::Scale::linear, 0, record.idle_watts.value_or(0)},
      .y = {"Speed, calls/s", "", speed_scale, HUGE_VAL, 0},
      .joins_dots = true,
      .width = panels.size() > 2 ? kNarrowWidth : kPanelWidth};
  if (const auto idle = record.idle_watts) {
    blank.guides.push_back({{*idle, HUGE_VAL}, {*idle, 0}, "idle"});
  }
  bool has_power = true;
  for (const Panel& panel : panels) {
    for (const Way& way : panel.ways) {
      for (const Trial& trial : way.trials) {
        has_power = has_power && trial.entry->joules;
        blank.x.most = std::max(blank.x.most, watts_of(*trial.entry));
        blank.y.least = std::min(blank.y.least, trial.entry->per_second);
        blank.y.most = std::max(blank.y.most, trial.entry->per_second);
      }
    }
  }
  std::vector<Drawing> drawings;
  for (const Panel& panel : panels) {
    Plot plot = blank;
    plot.heading = panel.heading;
    for (size_t i = 0; i < panel.ways.size(); ++i) {
      if (!panel.ways[i].trials.empty()) {
        plot.series.push_back(series_of(panel.ways[i], i));
      }
    }
    drawings.push_back(has_power ? draw_plot(plot) : draw_speeds(panel));
  }
  return drawings;
}

}  // namespace

Figure blending_figure(const Record& record) {
  const auto way = [&](const char* name, const char* case_name) {
    const Comparison* test = record.find(case_name);
    const Entry* entry = test != nullptr ? test->ours() : nullptr;
    return Way{name, entry != nullptr ? std::vector<Trial>{{"", entry}} : std::vector<Trial>{}};
  };
  const Panel panel{"",
                    {way("planned", "blend/uhd"), way("waits", "blend/uhd/waits"),
                     way("allocations too", "blend/uhd/allocations")}};
  return {"Blending: planned, or step by step",
          "The same kernels blend two 4K images: as planned, with a wait after each step, and with "
          "an allocation for each buffer as well.",
          draw_panels(record, {panel}, Axis::Scale::linear)};
}

Figure convolution_figure(const Record& record) {
  Panel panel{
      "",
      {{"half", trials_of(record, "filter/f16/")}, {"float", trials_of(record, "filter/f32/")}}};
  for (Way& way : panel.ways) {
    for (Trial& trial : way.trials) {
      trial.label = fmt::format("{0}×{0}", trial.label);
    }
  }
  return {"Convolution: half or float",
          "A call filters one 4K image of one channel. Each label is the kernel's size.",
          draw_panels(record, {panel}, Axis::Scale::logarithmic)};
}

Figure tracking_figure(const Record& record) {
  constexpr std::string_view kWarp = "track/hd/threads-warp/";
  constexpr std::string_view kOne = "track/hd/threads-one/";
  std::vector<Panel> panels;
  for (const Trial& trial : trials_of(record, kWarp)) {  // Its label is WINDOW/POINTS.
    const std::string points = trial.label.substr(trial.label.rfind('/') + 1);
    const std::string heading =
        round_quantity(std::atoi(points.c_str()), "points") + ", by the window's side";
    if (std::ranges::find(panels, heading, &Panel::heading) == panels.end()) {
      panels.push_back({heading,
                        {{"a warp", trials_of(record, kWarp, '/' + points)},
                         {"one thread", trials_of(record, kOne, '/' + points)}}});
    }
  }
  return {"Tracking: a warp or one thread to a point",
          "A call follows points from one 1080p frame to the next. Each label is the window's side "
          "in pixels.",
          draw_panels(record, std::move(panels), Axis::Scale::logarithmic)};
}

}  // namespace pixrush::bench::report
