// The experiments: ways to do the same work, as speed against power.
#pragma once

#include "bench/report/figures.hpp"

namespace pixrush::bench::report {

Figure blending_figure(const Record& record);
Figure convolution_figure(const Record& record);
Figure tracking_figure(const Record& record);

}  // namespace pixrush::bench::report
