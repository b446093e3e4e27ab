// The charts of the experiments, which plot speed against power for variants of the same work.
#pragma once

#include "bench/report/figures.hpp"

namespace pixrush::bench::report {

Figure blending_figure(const Record& record);
Figure convolution_figure(const Record& record);
Figure tracking_figure(const Record& record);

}  // namespace pixrush::bench::report
