// Writes the results of `bench` as JSON, as a page and as charts.
#pragma once

#include <set>

#include "bench/report/record.hpp"
#include "cli/bench/bench.hpp"
#include "cli/common/output_file.hpp"

namespace pixrush::cli {

class BenchOutputs {
 public:
  // Throws unless every output can be written, so that nothing is measured in vain.
  explicit BenchOutputs(const BenchArguments& arguments);

  // Returns a reporter that prints a run's progress, and replaces the output files after every
  // case. Until finish() is called, the files say that the run is unfinished.
  bench::Reporter reporter();
  // Writes the final results, to standard output too if that was asked for.
  void finish(const bench::Results& results);
  // Writes the page and the charts of results that were read from a file.
  void draw(const bench::report::Record& record);

 private:
  void save(bench::Results results);
  void write(const std::filesystem::path& path, const std::string& content);

  const BenchArguments* arguments_;
  OutputWriter writer_;
  std::set<std::filesystem::path> written_;
  bool unfinished_ =
      false;  // Whether the results that are being written are those of a run so far.
};

}  // namespace pixrush::cli
