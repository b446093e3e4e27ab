// One thread of a conversion, which takes a few files at a time from disk to disk.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/budget.hpp"
#include "cli/output_file.hpp"
#include "cli/tasks.hpp"
#include "pixrush/context.hpp"

namespace pixrush::cli {

// What became of a task that was open.
struct Outcome {
  std::optional<Error> error;
  std::optional<Engine> decoder;  // Once the output is written.
  std::optional<Engine> encoder;  // Likewise, unless it is an array.
  std::string warning;
};

// What the workers of a conversion share. The budgets bound its memory, for any number of files.
struct Workshop {
  Context context;
  Wishes wishes;
  OutputWriter writer;
  Poll poll;  // What it throws ends a worker's call.
  Budget large_files{512 * kMiB};
  Budget pixels{1024 * kMiB};
};

class Worker {
 public:
  explicit Worker(Workshop& workshop);

  void convert(std::span<const Task> tasks, std::span<Outcome> outcomes);

 private:
  // A file that has been read.
  struct Item {
    const Task* task;
    Outcome* outcome;
    Bytes file{};
    Recipe recipe{};
    size_t pixel_bytes = 0;  // With its metadata, which may be larger.
  };

  void read(Item& item);
  Bytes read_in(const std::string& path);
  Bytes copy_in(Bytes file);
  u8* make_room(size_t bytes);
  void convert_items();
  // These take items whose recipes differ only in metadata.
  void convert_alike(std::span<Item* const> items, Engine engine);
  void write(std::span<Item* const> items, const Batch& batch, Engine engine);
  [[nodiscard]] EncodedBatch encode(std::span<Item* const> items, const ImageList& images,
                                    Engine engine) const;

  Workshop* workshop_;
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
