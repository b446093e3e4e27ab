// One thread of a conversion, which takes a few files at a time from disk to disk.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "cli/common/output_file.hpp"
#include "cli/convert/conversion_plan.hpp"
#include "cli/convert/image_plan.hpp"
#include "cli/convert/memory_budget.hpp"
#include "pixrush/context.hpp"

namespace pixrush::cli {

struct FrameOutcomes;

// What became of a task that was open.
struct TaskResult {
  std::optional<Error> error;
  bool succeeded = false;         // The output is written, or in a dry run would be.
  bool overwrites = false;        // Only a dry run tells this.
  bool is_left = false;           // The input is its own output, and needs no change.
  std::optional<Engine> decoder;  // Once the output is written.
  std::optional<Engine> encoder;  // Likewise, unless it is an array.
  std::string warning;
  std::vector<FrameOutcomes> frames;  // If the input proved to be a stream.
};

struct FrameOutcomes {
  std::vector<Task> tasks;
  std::vector<TaskResult> outcomes;
};

// What the workers of a conversion share. The budgets bound its memory, for any number of files.
struct Workshop {
  const ConversionPlan* plan;
  Context context;
  OutputWriter writer;
  Poll poll;  // What it throws ends a worker's call.
  Budget large_files{512 * kMiB};
  Budget pixels{1024 * kMiB};
};

constexpr size_t kMaxTasksAtOnce = 32;

class Worker {
 public:
  explicit Worker(Workshop& workshop);

  void convert(std::span<const Task> tasks, std::span<TaskResult> outcomes);

 private:
  // A file that has been read.
  struct Item {
    const Task* task;
    TaskResult* outcome;
    const Wishes* wishes = nullptr;
    Destination destination{};
    Bytes file{};
    Recipe recipe{};
    size_t pixel_bytes = 0;  // With its metadata, which may be larger.

    // Items that are equal in this can share the library's calls.
    [[nodiscard]] auto batch_key() const {
      return std::tuple(wishes->format, wishes->jpeg.lossless, recipe.decoded, recipe.dtype,
                        recipe.written, recipe.flatten, recipe.depth);
    }
  };

  // This returns what is known of a stream if the input proves to be one, and otherwise null.
  std::unique_ptr<Reading> read(Item& item);
  void inspect(Item& item, const JpegOutline& outline);
  void queue(Item item);
  void convert_stream(const Task& task, std::unique_ptr<Reading> reading, TaskResult& outcome);
  Bytes read_in(const std::string& path, size_t size);
  Bytes copy_in(Bytes file);
  u8* make_room(size_t bytes);
  void convert_items();
  // These take items whose recipes differ only in metadata.
  void convert_alike(std::span<Item* const> items, Engine engine);
  void write(std::span<Item* const> items, const Batch& batch, Engine engine);
  [[nodiscard]] EncodedBatch encode(std::span<Item* const> items, const ImageList& images,
                                    Engine engine) const;

  Workshop* workshop_;
  std::map<FileKind, Wishes> wishes_by_kind_;
  // Files are read into this, from where they go to the GPU without a copy.
  std::optional<PinnedBuffer> pinned_;
  std::vector<u8> pageable_;
  std::span<u8> tray_;
  size_t used_bytes_ = 0;
  Budget::Share large_share_;
  std::vector<u8> large_file_;  // One that is too large for the tray.
  std::vector<Item> items_;
  size_t pixel_bytes_ = 0;
};

}  // namespace pixrush::cli
