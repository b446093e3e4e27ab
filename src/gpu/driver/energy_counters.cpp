#include "gpu/driver/energy_counters.hpp"

#include <fstream>
#include <thread>
#include <vector>

#include "core/shared_library.hpp"
#include "gpu/driver/driver.hpp"

namespace pixrush::gpu {
namespace {

template <class Value>
std::optional<Value> value_in(const std::filesystem::path& file) {
  Value value{};
  return std::ifstream(file) >> value ? std::optional(value) : std::nullopt;
}

}  // namespace

// NVML's three functions are declared here, so no NVML header is needed. They return 0 for success.
EnergyCounter open_board_counter(int device) {
  constexpr const char* kLibrary = "libnvidia-ml.so.1";
  EnergyCounter counter;
  std::ignore = failure_of([&] {
    auto* start = find_function<int()>(kLibrary, "nvmlInit_v2");
    // The board is found by its PCI id, since NVML's indices ignore CUDA_VISIBLE_DEVICES.
    auto* find =
        find_function<int(const char*, void**)>(kLibrary, "nvmlDeviceGetHandleByPciBusId_v2");
    auto* read = find_function<int(void*, unsigned long long*)>(
        kLibrary, "nvmlDeviceGetTotalEnergyConsumption");
    void* board = nullptr;
    unsigned long long millijoules = 0;
    if (start() == 0 && find(driver::describe(device).pci_id.c_str(), &board) == 0 &&
        read(board, &millijoules) == 0) {
      // A failed reading repeats the previous value, and so does not count as a tick.
      counter = [read, board, millijoules]() mutable {
        read(board, &millijoules);
        return 1e-3 * static_cast<double>(millijoules);
      };
    }
  });
  return counter;
}

EnergyCounter open_cpu_counter(const std::filesystem::path& root) {
  struct Package {
    std::filesystem::path file;
    u64 range;
    u64 last;
  };
  std::vector<Package> packages;
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(root / "sys/class/powercap", ignored)) {
    // The other zones are parts of a package, or duplicate a package through another interface.
    const std::filesystem::path& zone = entry.path();
    if (!zone.filename().string().starts_with("intel-rapl:") ||
        !value_in<std::string>(zone / "name").value_or("").starts_with("package")) {
      continue;
    }
    const std::optional<u64> range = value_in<u64>(zone / "max_energy_range_uj");
    const std::optional<u64> now = value_in<u64>(zone / "energy_uj");
    if (!range || !now) {
      return {};
    }
    packages.push_back({zone / "energy_uj", *range, *now});
  }
  if (packages.empty()) {
    return {};
  }
  return [packages, microjoules = u64{0}]() mutable {
    for (auto& [file, range, last] : packages) {
      const u64 now = value_in<u64>(file).value_or(last);
      microjoules += now - last + (now < last ? range : 0);
      last = now;
    }
    return 1e-6 * static_cast<double>(microjoules);
  };
}

std::optional<Tick> next_tick(const EnergyCounter& counter) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  const double before = counter();
  for (const auto deadline = Clock::now() + 300ms; Clock::now() < deadline;
       std::this_thread::sleep_for(2ms)) {
    if (const double joules = counter(); joules != before) {
      return Tick{Clock::now(), joules};
    }
  }
  return std::nullopt;
}

std::optional<double> watts_over(const EnergyCounter& counter, double seconds) {
  const std::optional<Tick> first = next_tick(counter);
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  const std::optional<Tick> last = next_tick(counter);
  if (!first || !last) {
    return std::nullopt;
  }
  return (last->joules - first->joules) /
         std::chrono::duration<double>(last->time - first->time).count();
}

}  // namespace pixrush::gpu
