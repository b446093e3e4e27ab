// What one image asks of an engine, in the units that a profile has rates for.
#pragma once

#include <initializer_list>
#include <vector>

#include "core/base.hpp"
#include "formats/jpeg/parse/header.hpp"
#include "formats/png/parse/header.hpp"
#include "pixrush/expecting.hpp"

namespace pixrush::plan {

// Each has rates of its own. The decodes are in the order of FileKind.
enum class Task : u8 {
  decode_sequential,
  decode_progressive,
  decode_arithmetic,
  decode_lossless,
  decode_png,
  encode_sequential,
  encode_optimized,
  encode_progressive,
  encode_lossless,
  encode_png,
  encode_small_png,
  filter2d,
  separable,
  compare,
  pyramid_step,
  pyramid,
  color,
  resize,
  corners,
  blend,
  track,
  transfer,
};
constexpr size_t kTasks = static_cast<size_t>(Task::transfer) + 1;

constexpr bool decodes(Task task) { return task <= Task::decode_png; }
constexpr bool is_codec(Task task) { return task <= Task::encode_small_png; }
std::string_view name_of(Task task);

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

struct Work {
  Task task = Task::transfer;
  double samples = 0;
  double extra = 0;   // A codec's bytes of file, or an operator's multiply-adds.
  double serial = 0;  // What one thread, or one warp, must get through alone.
  double in_bytes = 0;
  double out_bytes = 0;
  double pieces = 1;  // Among how many threads the CPU can share it.
  double steps = 1;   // That follow each other, as a pyramid's levels do.
  MemoryKind from = MemoryKind::pageable;
  bool is_read = false;  // From a path.
  EngineSet supported_engines{Engine::cpu, Engine::cuda};

  // Near enough the order of the images of one task by their times.
  [[nodiscard]] double weight() const { return samples + 8 * extra; }
};

// `pixels` is what is made of the file, which has `file_bytes`.
Work decoding(const jpeg::Header& header, size_t file_bytes, const ImageView& pixels);
Work decoding(const png::Header& header, size_t file_bytes, const ImageView& pixels);
// For a photograph that is only described.
Work decoding(FileKind kind, int quality, const ImageView& pixels);

// A file's size is known only afterwards, so this takes each image for a photograph.
class Encoder {
 public:
  Encoder() = default;
  Encoder(Format format, const EncodeOptions& options);
  [[nodiscard]] Work work_for(const ImageView& image) const;

 private:
  Task task_ = Task::encode_sequential;
  double chroma_share_ = 1;
  double bytes_per_sample_ = 0;
};

Work filtering(const ImageView& image, Size kernel, bool is_separable);
Work comparing(const ImageView& image);
Work stepping(const ImageView& image, bool up);
Work building_pyramid(const ImageView& image, int levels, bool has_differences);
Work collapsing(const ImageView& first_level, int levels);
Work converting(const ImageView& image, int channels);
Work resizing(const ImageView& image, Size result, Resampling filter);
// A load's resize, into a row of the tensor.
Work stacking(const ImageView& image, const ImageView& row, Resampling filter);
Work finding_corners(const ImageView& image, int points);
// `share_bytes` is its share of the canvas.
Work blending(const ImageView& image, int bands, double share_bytes);
// For one pair.
Work tracking(const ImageView& image, double points, int window, int levels);
Work transferring(const ImageView& image);

// Images that cost alike, and so go to one engine.
struct Bucket {
  double count = 0;
  Work total;    // Its `serial` and `steps` are the largest.
  Work largest;  // It speaks for all in what is no number.
  Work smallest;
  int size_class = 0;
};

// The images of one call.
class Buckets {
 public:
  // Returns the index of their lot.
  size_t add(const Work& work, double count = 1);
  // The same images, were they in that memory.
  [[nodiscard]] Buckets in(MemoryKind memory) const;

  [[nodiscard]] const std::vector<Bucket>& all() const { return buckets_; }

 private:
  std::vector<Bucket> buckets_;
};

}  // namespace pixrush::plan
