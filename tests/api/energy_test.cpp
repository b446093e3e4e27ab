#include <gmock/gmock.h>

#include <cmath>
#include <fstream>

#include "gpu/driver/energy_counters.hpp"
#include "pixrush/pixrush.h"
#include "support/pixels.hpp"
#include "support/profile.hpp"

namespace pixrush::test::energy {
namespace {

void set_zone(const std::filesystem::path& root, const char* zone, const char* name,
              u64 microjoules) {
  const std::filesystem::path folder = root / "sys/class/powercap" / zone;
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "name") << name << '\n';
  std::ofstream(folder / "max_energy_range_uj") << "10000000\n";
  std::ofstream(folder / "energy_uj") << microjoules << '\n';
}

TEST(Energy, RaplSumsThePackagesAcrossAWraparound) {
  const ScopedProfile machine;
  const std::filesystem::path& root = machine.folder();
  EXPECT_FALSE(gpu::open_cpu_counter(root));
  const auto set_all = [&](u64 first, u64 second) {
    set_zone(root, "intel-rapl:0", "package-0", first);
    set_zone(root, "intel-rapl:1", "package-1", second);
    set_zone(root, "intel-rapl:0:0", "core", first);
    set_zone(root, "intel-rapl-mmio:0", "package-0", first);
  };
  set_all(1'000'000, 9'000'000);
  const gpu::EnergyCounter counter = gpu::open_cpu_counter(root);
  set_all(3'000'000, 500'000);
  EXPECT_DOUBLE_EQ(counter(), 2 + 1.5);
  std::filesystem::remove(root / "sys/class/powercap/intel-rapl:1/energy_uj");
  EXPECT_FALSE(gpu::open_cpu_counter(root));
}

TEST(Energy, AConstantCounterGivesNoPower) {
  EXPECT_FALSE(gpu::next_tick([] { return 5.0; }));
}

TEST(Energy, TheMeterReportsBoardEnergyIfThereIsACounter) {
  EnergyMeter meter;
  EXPECT_THAT(thrown_by([&] { meter.stop(); }), testing::HasSubstr("not started"));
  meter.start();
  const std::clock_t start = std::clock();
  while (std::clock() - start < CLOCKS_PER_SEC / 50) {
  }
  const EnergyReading reading = meter.stop();
  EXPECT_GE(reading.host_cores * reading.seconds, 0.0199);
  EXPECT_EQ(reading.board_joules.has_value(), static_cast<bool>(gpu::open_board_counter(0)));
  EXPECT_NEAR(reading.board_joules.value_or(0), reading.board_watts.value_or(0) * reading.seconds,
              1e-9);
  EXPECT_GT(reading.board_idle_watts.value_or(1), 0);
}

TEST(Energy, TheCInterfaceReportsUnavailableValuesAsNan) {
  pixrush_energy_meter* meter = nullptr;
  ASSERT_EQ(pixrush_energy_meter_create("cpu", &meter, nullptr), PIXRUSH_OK);
  pixrush_energy_reading reading{};
  reading.size = sizeof reading;
  EXPECT_EQ(pixrush_energy_meter_stop(meter, &reading, nullptr), PIXRUSH_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(pixrush_energy_meter_start(meter, nullptr), PIXRUSH_OK);
  EXPECT_EQ(pixrush_energy_meter_stop(meter, &reading, nullptr), PIXRUSH_OK);
  EXPECT_GT(reading.seconds, 0);
  EXPECT_TRUE(std::isnan(reading.board_joules));
  pixrush_energy_meter_free(meter);
}

}  // namespace
}  // namespace pixrush::test::energy
