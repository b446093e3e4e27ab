// Plans the tables of weights, which one launch computes for all passes of a call.
#pragma once

#include <map>
#include <vector>

#include "gpu/transfer/launch_plan.hpp"
#include "ops/resize/job.hpp"
#include "ops/resize/spec.hpp"

namespace pixrush::ops::resize {

// Equal requests share a table.
class WeightTables {
 public:
  struct Request {
    Axis axis;
    int span;
    TableFormat format;
    bool has_signed_digits = true;
    bool flips = false;
    int block_rows = 0;
  };
  struct Table {
    gpu::Offset<u32> weights;
    gpu::Offset<Taps> taps;
    int quads;
  };

  // Returns the quads that a pair of outputs may cover in a format of digits.
  static int quads_of(const Window& window, TableFormat format);

  explicit WeightTables(gpu::LaunchPlan& launches) : launches_(&launches) {}

  Table table_for(const Request& request);
  // Reserves the table of the normalised bits for each channel and 8-bit value.
  gpu::Offset<u32> lut_for(const Normalization& normalization, int channels);
  // Appends the launch to the launch plan.
  void finish();

 private:
  struct Order {
    static auto key(const Request& request) {
      return std::tuple_cat(
          AxisOrder::key(request.axis),
          std::tie(request.format, request.has_signed_digits, request.flips, request.block_rows));
    }
    bool operator()(const Request& a, const Request& b) const { return key(a) < key(b); }
  };

  gpu::LaunchPlan* launches_;
  std::map<Request, Table, Order> tables_;
  std::vector<CoeffsJob> jobs_;
  Normalization normalization_{};
  gpu::Offset<u32> lut_{};
  u32 lut_entries_ = 0;
};

}  // namespace pixrush::ops::resize
