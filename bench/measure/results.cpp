#include "bench/measure/results.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace pixrush::bench {
namespace {

using Json = nlohmann::ordered_json;

// Rounds to five significant digits, since further digits would be noise.
Json rounded(std::optional<double> value) {
  return value ? Json::parse(fmt::format("{:.5g}", *value)) : Json();
}

}  // namespace

std::string to_text(const Row& row) {
  const Measurement& measured = row.measurement;
  const std::string share =
      row.limit ? fmt::format("; {:.0f}% of the {} limit",
                              100 * measured.per_second / row.limit->per_second, row.limit->kind)
                : "";
  return fmt::format("  {:<17}{:>8.0f} images/s {:>8.4f} ms {:>5.1f} cores {:>11}  {}", row.impl,
                     measured.per_second, 1e3 / measured.per_second, measured.host_cores,
                     measured.joules ? fmt::format("{:.2f} mJ", 1e3 * *measured.joules) : "",
                     row.setup + share);
}

std::string to_json(const Results& results) {
  Json rows = Json::array();
  for (const Row& row : results.rows) {
    Json& entry = rows.emplace_back(Json{{"case", row.case_name},
                                         {"impl", row.impl},
                                         {"per_second", rounded(row.measurement.per_second)},
                                         {"host_cores", rounded(row.measurement.host_cores)},
                                         {"joules", rounded(row.measurement.joules)},
                                         {"setup", row.setup}});
    if (row.workspace_bytes) {
      entry["workspace_bytes"] = *row.workspace_bytes;
    }
    if (row.limit) {
      entry["limit"] = row.limit->kind;
      entry["limit_per_second"] = rounded(row.limit->per_second);
    }
  }
  Json document = {{"commit", results.commit.empty() ? Json() : Json(results.commit)},
                   {"gpu", results.gpu.empty() ? Json() : Json(results.gpu)},
                   {"cores", results.cores},
                   {"start_up_seconds", rounded(results.start_up_seconds)},
                   {"idle_watts", rounded(results.idle_watts)},
                   {"copy_bytes_per_second", rounded(results.copy_bytes_per_second)},
                   {"upload_bytes_per_second", rounded(results.upload_bytes_per_second)},
                   {"download_bytes_per_second", rounded(results.download_bytes_per_second)},
                   {"rows", rows}};
  for (const Placement& row : results.placement) {
    document["calibration_seconds"] = rounded(results.calibration_seconds);
    document["placement"].push_back({{"job", row.job},
                                     {"engine", row.engine},
                                     {"predicted_seconds", rounded(row.predicted_seconds)},
                                     {"seconds", rounded(row.seconds)}});
  }
  if (results.unfinished) {
    document["unfinished"] = true;
  }
  return document.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace pixrush::bench
