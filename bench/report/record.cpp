#include "bench/report/record.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"

namespace pixrush::bench::report {
namespace {

// A number outside this range is not a real measurement, and would not fit on an axis.
constexpr double kMinNumber = 1e-15;
constexpr double kMaxNumber = 1e15;

// An object in the file. A field that is null counts as absent.
class JsonObject {
 public:
  // Error messages put `path` before the name of a field.
  JsonObject(const nlohmann::json& object, std::string path)
      : object_(&object), path_(std::move(path)) {}

  [[noreturn]] void fail_field(const char* key, const char* expected) const {
    fail(ErrorKind::malformed, path_, key, " must be ", expected);
  }

  [[nodiscard]] std::string text(const char* key) const {
    const nlohmann::json* value = find(key);
    if (value != nullptr && !value->is_string()) {
      fail_field(key, "text");
    }
    return value != nullptr ? value->get<std::string>() : "";
  }

  [[nodiscard]] std::string name(const char* key) const {
    std::string found = text(key);
    if (found.empty()) {
      fail_field(key, "a name");
    }
    return found;
  }

  [[nodiscard]] double number(const char* key, double min = kMinNumber) const {
    const nlohmann::json* value = find(key);
    const double found = value != nullptr && value->is_number() ? value->get<double>() : -1;
    if (found < min || found > kMaxNumber) {
      fail_field(key, min > 0 ? "a number from 1e-15 to 1e15" : "a number from 0 to 1e15");
    }
    return found;
  }

  // A value of 0 counts as absent, since it comes from a counter that does not work.
  [[nodiscard]] std::optional<double> optional_number(const char* key) const {
    const double found = has(key) ? number(key, 0) : 0;
    return found >= kMinNumber ? std::optional(found) : std::nullopt;
  }

  [[nodiscard]] std::vector<JsonObject> list(const char* key) const {
    const nlohmann::json* value = find(key);
    if (value == nullptr || !value->is_array()) {
      fail_field(key, "a list");
    }
    std::vector<JsonObject> items;
    for (const nlohmann::json& item : *value) {
      items.emplace_back(item, concat(key, '[', items.size(), "]."));
    }
    return items;
  }

  [[nodiscard]] bool has(const char* key) const { return find(key) != nullptr; }

 private:
  [[nodiscard]] const nlohmann::json* find(const char* key) const {
    const auto found = object_->find(key);
    return found == object_->end() || found->is_null() ? nullptr : &*found;
  }

  const nlohmann::json* object_;
  std::string path_;
};

nlohmann::json parse_json(Bytes json) {
  try {
    return nlohmann::json::parse(json.begin(), json.end());
  } catch (const nlohmann::json::parse_error& error) {
    fail(ErrorKind::malformed, "the JSON ",
         error.byte > json.size() ? "ends early" : concat("is wrong at byte ", error.byte));
  } catch (const nlohmann::json::out_of_range&) {
    fail(ErrorKind::malformed, "the JSON has a number that is too large");
  }
}

Result parse_result(const JsonObject& row, const CaseResults& case_results) {
  Result result{row.name("impl"),
                row.text("setup"),
                row.number("per_second"),
                row.number("host_cores", 0),
                false,
                row.optional_number("joules")};
  result.works_on_cpu = case_results.is_cpu_case() || result.impl.starts_with("libjpeg") ||
                        result.impl.starts_with("opencv") ||
                        result.setup.find("on the CPU") != std::string::npos;
  if (result.works_on_cpu) {
    result.joules.reset();
  }
  return result;
}

Placement parse_placement(const JsonObject& row) {
  const size_t engine = std::ranges::find(kEngineNames, row.text("engine")) - kEngineNames.begin();
  if (engine == kEngineNames.size()) {
    row.fail_field("engine", "auto, cpu, cuda or hardware");
  }
  return {row.name("job"), engine, row.number("predicted_seconds"), row.number("seconds")};
}

const Result* fastest(const std::vector<Result>& results, bool ours) {
  const Result* best = nullptr;
  for (const Result& result : results) {
    if (result.is_ours() == ours && (best == nullptr || result.per_second > best->per_second)) {
      best = &result;
    }
  }
  return best;
}

}  // namespace

bool CaseResults::counts_images() const {
  constexpr std::array kWork = {"decode/", "encode/", "convert/", "upload/",
                                "load/",   "loader/", "python/"};
  return std::ranges::any_of(kWork, [&](const char* work) { return name.starts_with(work); });
}

const Result* CaseResults::ours() const { return fastest(results, true); }
const Result* CaseResults::best_rival() const { return fastest(results, false); }

const CaseResults* Record::find(std::string_view name) const {
  const auto found = std::ranges::find(cases, name, &CaseResults::name);
  return found == cases.end() ? nullptr : &*found;
}

Record parse_record(Bytes json) {
  const nlohmann::json document = parse_json(json);
  const JsonObject top(document, "");
  Record record{top.text("commit"),
                top.text("gpu"),
                top.optional_number("cores"),
                top.optional_number("start_up_seconds"),
                top.optional_number("idle_watts"),
                {},
                {},
                top.has("unfinished")};
  std::map<std::string, size_t> case_indices;
  for (const JsonObject& row : top.list("rows")) {
    const auto [index, is_new] = case_indices.emplace(row.name("case"), record.cases.size());
    if (is_new) {
      record.cases.push_back({index->first, {}});
    }
    CaseResults& case_results = record.cases[index->second];
    case_results.results.push_back(parse_result(row, case_results));
  }
  if (top.has("placement")) {
    for (const JsonObject& row : top.list("placement")) {
      record.placements.push_back(parse_placement(row));
    }
  }
  return record;
}

}  // namespace pixrush::bench::report
