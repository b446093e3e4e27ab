// Runs the cases of a benchmark and collects their results. docs/performance.md has the method.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bench/measure/results.hpp"
#include "pixrush/pixrush.hpp"

namespace pixrush::bench {

struct Settings {
  double seconds = 1.5;  // The duration of each measurement.
  size_t batch_size = 128;
  bool rivals = true;
};

// The callbacks through which a run reports its progress.
struct Reporter {
  // Prints one line of text.
  std::function<void(const std::string&)> log;
  // Saves the results so far. It is called after every case.
  std::function<void(const Results&)> save;
};

class Runner;

// One piece of work, on which pixrush and its rivals are measured in sequence.
struct Case {
  std::string name;
  std::function<void(Runner&)> run;
  bool uses_gpu = true;
};

class Runner {
 public:
  // Starts CUDA if there is a GPU, and measures the machine.
  Runner(const Settings& settings, Reporter reporter);

  // Runs the cases, except those that need a GPU if there is none. Each case is destroyed after it
  // has run, which frees its data.
  Results run(std::vector<Case> cases);

  // The remaining functions are for the case that is running.
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] Context& context() { return context_; }
  [[nodiscard]] Results& results() { return results_; }
  void log(const std::string& line) const { reporter_.log(line); }
  // Prints the name of the case and the description, above the case's rows.
  void log_heading(const std::string& description) const;

  void measure_pixrush(Implementation& implementation, std::optional<Limit> limit = {});
  // If the rival is not installed or does not support the work, the reason is printed instead.
  void measure_rival(const std::string& impl,
                     const std::function<std::unique_ptr<Implementation>()>& make);
  // Returns the bytes per second at which a buffer of this size is copied.
  [[nodiscard]] double measure_copy_rate(MemoryKind to, MemoryKind from, size_t bytes) const;

 private:
  void measure_link();
  void add_row(const std::string& impl, Implementation& implementation, std::optional<Limit> limit);

  Settings settings_;
  Reporter reporter_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  Context context_;
  EnergyCounter energy_;
  Results results_;
  Case case_;
};

}  // namespace pixrush::bench
