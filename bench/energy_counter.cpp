#include <nvml.h>

#include "bench/meter.hpp"
#include "bench/shared_library.hpp"

namespace pixrush::bench {

EnergyCounter open_energy_counter(const std::string& pci_id) {
  constexpr const char* kLibrary = "libnvidia-ml.so.1";
  try {
    auto* start = find_function<decltype(nvmlInit_v2)>(kLibrary, "nvmlInit_v2");
    // By PCI id, since NVML's indices ignore CUDA_VISIBLE_DEVICES.
    auto* find = find_function<decltype(nvmlDeviceGetHandleByPciBusId_v2)>(
        kLibrary, "nvmlDeviceGetHandleByPciBusId_v2");
    auto* read = find_function<decltype(nvmlDeviceGetTotalEnergyConsumption)>(
        kLibrary, "nvmlDeviceGetTotalEnergyConsumption");
    nvmlDevice_t board = nullptr;
    unsigned long long millijoules = 0;
    if (start() != NVML_SUCCESS || find(pci_id.c_str(), &board) != NVML_SUCCESS ||
        read(board, &millijoules) != NVML_SUCCESS) {
      return {};
    }
    // A failed reading repeats the last, and so is no tick.
    return [read, board, millijoules]() mutable {
      read(board, &millijoules);
      return 1e-3 * static_cast<double>(millijoules);
    };
  } catch (const Error&) {
    return {};
  }
}

}  // namespace pixrush::bench
