// Describes work to the planner. Each format and operator defines its own tasks, and measures the
// work of its own images.
#pragma once

#include <initializer_list>
#include <string_view>

#include "core/base.hpp"
#include "pixrush/device.hpp"
#include "pixrush/image.hpp"

namespace pixrush {

// What one task costs on one engine, in seconds. The CPU's rates are those of one thread.
struct Rates {
  double call = 0;
  double image = 0;
  double sample = 0;  // For each of Work::samples.
  double extra = 0;   // For each of Work::extra.
  double serial = 0;  // For each of Work::serial.
};

enum class TaskKind { decode, encode, operate, transfer };

// A kind of work that has its own rates. The built-in rates are those of a host with 16 Xeon cores
// and a Hopper GPU on PCIe 5. A task is identified by its address.
struct TaskSpec {
  std::string_view name;  // The name of its parameters in a profile.
  TaskKind kind;
  Rates cpu{};
  Rates cuda{};
  Rates hardware{};

  [[nodiscard]] constexpr bool decodes() const { return kind == TaskKind::decode; }
  [[nodiscard]] constexpr bool is_codec() const { return decodes() || kind == TaskKind::encode; }
};

// Uploads and downloads.
inline constexpr TaskSpec kTransferTask{"transfer", TaskKind::transfer, {}, {0, 0.3e-6}};

class EngineSet {
 public:
  constexpr EngineSet(std::initializer_list<Engine> engines = {}) {
    for (const Engine engine : engines) {
      set(engine, true);
    }
  }

  [[nodiscard]] constexpr bool has(Engine engine) const { return (bits_ & bit(engine)) != 0; }
  constexpr void set(Engine engine, bool in) {
    bits_ = in ? bits_ | bit(engine) : bits_ & ~bit(engine);
  }
  constexpr bool operator==(const EngineSet&) const = default;

 private:
  static constexpr u32 bit(Engine engine) { return 1U << static_cast<u32>(engine); }

  u32 bits_ = 0;
};

// The work for one image, in the units of its task's rates.
struct Work {
  const TaskSpec* task = &kTransferTask;
  double samples = 0;
  double extra = 0;   // The file's bytes for a codec, and the multiply-adds for an operator.
  double serial = 0;  // The amount that a single thread or warp must process alone.
  double in_bytes = 0;
  double out_bytes = 0;
  double parallelism = 1;  // The number of CPU threads that can share the image.
  double steps = 1;        // The number of dependent steps, such as a pyramid's levels.
  MemoryKind memory = MemoryKind::pageable;  // Where the input is.
  bool is_path = false;                      // Whether the call reads the input from a file.
  EngineSet supported_engines{Engine::cpu, Engine::cuda};

  // Orders the images of one task roughly by their times.
  [[nodiscard]] double weight() const { return samples + 8 * extra; }
};

inline double pixels_in(const ImageView& image) { return 1.0 * image.width * image.height; }
inline double samples_in(const ImageView& image) { return pixels_in(image) * image.channels; }
inline double bytes_in(const ImageView& image) { return samples_in(image) * size_of(image.dtype); }

}  // namespace pixrush
