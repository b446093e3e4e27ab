#include "bench/report/record.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"

namespace pixrush::bench::report {
namespace {

// Beyond these a number measures nothing, and an axis could not hold it.
constexpr double kMinNumber = 1e-15;
constexpr double kMaxNumber = 1e15;

// An object of the file. A field that is null counts as absent.
class Fields {
 public:
  // `place` is what messages put before a field's name.
  Fields(const nlohmann::json& object, std::string place)
      : object_(&object), place_(std::move(place)) {}

  [[noreturn]] void refuse(const char* key, const char* wanted) const {
    fail(ErrorKind::malformed, place_, key, " must be ", wanted);
  }

  [[nodiscard]] std::string text(const char* key) const {
    const nlohmann::json* value = find(key);
    if (value != nullptr && !value->is_string()) {
      refuse(key, "text");
    }
    return value != nullptr ? value->get<std::string>() : "";
  }

  [[nodiscard]] std::string name(const char* key) const {
    std::string found = text(key);
    if (found.empty()) {
      refuse(key, "a name");
    }
    return found;
  }

  [[nodiscard]] double number(const char* key, double least = kMinNumber) const {
    const nlohmann::json* value = find(key);
    const double found = value != nullptr && value->is_number() ? value->get<double>() : -1;
    if (found < least || found > kMaxNumber) {
      refuse(key, least > 0 ? "a number from 1e-15 to 1e15" : "a number from 0 to 1e15");
    }
    return found;
  }

  // A meter that reads 0 does not count.
  [[nodiscard]] std::optional<double> reading(const char* key) const {
    const double found = has(key) ? number(key, 0) : 0;
    return found >= kMinNumber ? std::optional(found) : std::nullopt;
  }

  [[nodiscard]] std::vector<Fields> list(const char* key) const {
    const nlohmann::json* value = find(key);
    if (value == nullptr || !value->is_array()) {
      refuse(key, "a list");
    }
    std::vector<Fields> items;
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
  std::string place_;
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

Entry entry_of(const Fields& row, const Comparison& test) {
  Entry entry{row.name("impl"),
              row.text("setup"),
              row.number("per_second"),
              row.number("host_cores", 0),
              false,
              row.reading("joules")};
  entry.works_on_cpu = test.is_cpu_case() || entry.impl.starts_with("libjpeg") ||
                       entry.impl.starts_with("opencv") ||
                       entry.setup.find("on the CPU") != std::string::npos;
  if (entry.works_on_cpu) {
    entry.joules.reset();
  }
  return entry;
}

Placement placement_of(const Fields& row) {
  const size_t engine = std::ranges::find(kEngineNames, row.text("engine")) - kEngineNames.begin();
  if (engine == kEngineNames.size()) {
    row.refuse("engine", "auto, cpu, cuda or hardware");
  }
  return {row.name("job"), engine, row.number("predicted_seconds"), row.number("seconds")};
}

const Entry* fastest(const std::vector<Entry>& entries, bool ours) {
  const Entry* best = nullptr;
  for (const Entry& entry : entries) {
    if (entry.is_ours() == ours && (best == nullptr || entry.per_second > best->per_second)) {
      best = &entry;
    }
  }
  return best;
}

}  // namespace

bool Comparison::counts_images() const {
  constexpr std::array kWork = {"decode/", "encode/", "convert/", "upload/", "load/", "python/"};
  return std::ranges::any_of(kWork, [&](const char* work) { return name.starts_with(work); });
}

const Entry* Comparison::ours() const { return fastest(entries, true); }
const Entry* Comparison::best_rival() const { return fastest(entries, false); }

const Comparison* Record::find(std::string_view name) const {
  const auto found = std::ranges::find(cases, name, &Comparison::name);
  return found == cases.end() ? nullptr : &*found;
}

Record parse_record(Bytes json) {
  const nlohmann::json document = parse_json(json);
  const Fields top(document, "");
  Record record{top.text("commit"),
                top.text("gpu"),
                top.reading("cores"),
                top.reading("start_up_seconds"),
                top.reading("idle_watts"),
                {},
                {}};
  std::map<std::string, size_t> places;
  for (const Fields& row : top.list("rows")) {
    const auto [place, is_new] = places.emplace(row.name("case"), record.cases.size());
    if (is_new) {
      record.cases.push_back({place->first, {}});
    }
    Comparison& test = record.cases[place->second];
    test.entries.push_back(entry_of(row, test));
  }
  if (top.has("placement")) {
    for (const Fields& row : top.list("placement")) {
      record.placements.push_back(placement_of(row));
    }
  }
  return record;
}

}  // namespace pixrush::bench::report
