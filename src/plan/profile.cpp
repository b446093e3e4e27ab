#include "plan/profile.hpp"

#include <fnmatch.h>
#include <algorithm>

#include "core/fail.hpp"
#include "plan/cost.hpp"

namespace pixrush::plan {

Profile::Profile(std::span<const TaskSpec* const> all_tasks) {
  for (const TaskSpec* task : all_tasks) {
    tasks.emplace_back(task, *task);
  }
}

const Rates& Profile::of(Engine engine, const TaskSpec* task) const {
  const auto found = std::ranges::find(tasks, task, &decltype(tasks)::value_type::first);
  return tasks.at(found - tasks.begin()).second.*model_of(engine).rates;
}

std::vector<Parameter> parameters_of(Profile& profile) {
  std::vector<Parameter> all = {{"open", &profile.open},
                                {"read", &profile.read},
                                {"wake", &profile.wake},
                                {"contention", &profile.contention},
                                {"imbalance", &profile.imbalance},
                                {"thread_copy", &profile.thread_copy},
                                {"copy", &profile.copy},
                                {"wait", &profile.wait},
                                {"transfer_ramp", &profile.transfer_ramp},
                                {"decode_ramp", &profile.decode_ramp},
                                {"overlap", &profile.overlap},
                                {"up", &profile.up, false},
                                {"down", &profile.down, false},
                                {"gpu_memory", &profile.gpu_memory, false},
                                {"start_up", &profile.start_up, false},
                                {"idle_watts", &profile.idle_watts, false},
                                {"busy_watts", &profile.busy_watts, false}};
  constexpr std::array kRates = {std::pair("call", &Rates::call), std::pair("image", &Rates::image),
                                 std::pair("sample", &Rates::sample),
                                 std::pair("extra", &Rates::extra),
                                 std::pair("serial", &Rates::serial)};
  for (const EngineModel& model : engine_models()) {
    for (auto& [built_in, task] : profile.tasks) {
      const std::string prefix = concat(task.name, ".", to_string(model.engine), ".");
      for (const auto& [name, rate] : kRates) {
        if (built_in->*model.rates.*rate > 0) {
          all.push_back({prefix + name, &(task.*model.rates.*rate), true, model.engine});
        }
      }
    }
  }
  return all;
}

std::string to_text(Profile profile) {
  std::string text;
  for (const Parameter& parameter : parameters_of(profile)) {
    text += concat(parameter.name, " ", *parameter.value, "\n");
  }
  return text;
}

Profile with_changes(Profile profile, std::string_view text) {
  const std::vector<Parameter> parameters = parameters_of(profile);
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line.substr(0, line.find('#')));
    words.imbue(std::locale::classic());
    std::string pattern;
    if (!(words >> pattern)) {
      continue;
    }
    double value = 0;
    bool matches = false;
    const bool is_valid = words >> value && (words >> std::ws).eof() && value > 0;
    for (const Parameter& parameter : parameters) {
      if (is_valid && fnmatch(pattern.c_str(), parameter.name.c_str(), 0) == 0) {
        *parameter.value = value;
        matches = true;
      }
    }
    if (!matches) {
      fail(ErrorKind::malformed, "the line '", line, "' is no parameter with a positive value");
    }
  }
  return profile;
}

}  // namespace pixrush::plan
