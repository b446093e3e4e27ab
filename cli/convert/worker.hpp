// One thread of a conversion, which reads, converts and writes a few files at a time.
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

struct FrameResults;

// The result of a pending task.
struct TaskResult {
  std::optional<Error> error;
  bool succeeded = false;   // The output was written, or would be without --dry-run.
  bool overwrites = false;  // Set only in a dry run.
  // The input is its own output, and is left untouched.
  bool needs_no_change = false;
  std::optional<Engine> decoder;  // Set once the output is written.
  std::optional<Engine> encoder;  // Set once an encoded output is written.
  std::string warning;
  // The results of the frames, if the input was found to be a stream.
  std::vector<FrameResults> frames;
};

struct FrameResults {
  std::vector<Task> tasks;
  std::vector<TaskResult> results;
};

// The state that the workers of a conversion share. The budgets bound the memory use for any number
// of files.
struct SharedState {
  const ConversionPlan* plan;
  Context context;
  OutputWriter writer;
  Poll poll;  // An exception from this function cancels a worker's call.
  MemoryBudget large_files{512 * kMiB};
  MemoryBudget pixels{1024 * kMiB};
};

constexpr size_t kMaxBatchTasks = 32;

class Worker {
 public:
  explicit Worker(SharedState& shared);

  void convert(std::span<const Task> tasks, std::span<TaskResult> results);

 private:
  // A file whose headers have been read.
  struct Item {
    const Task* task;
    TaskResult* result;
    const OutputSettings* settings = nullptr;
    Destination destination{};
    Bytes file{};
    bool is_read_in_parts = false;  // If so, the library gets the path, and `file` is empty.
    ImagePlan plan{};
    size_t pixel_bytes = 0;  // Includes the metadata, which may be larger than the pixels.

    [[nodiscard]] Source source() const {
      return is_read_in_parts ? Source::file(task->input) : Source::memory(file);
    }
    // Items with equal keys can share the library's calls.
    [[nodiscard]] auto batch_key() const {
      return std::tuple(settings->kind, settings->is_lossy, plan.decoded, plan.dtype, plan.written,
                        plan.flatten, plan.depth, plan.to_srgb, plan.keeps_samples);
    }
  };

  // Returns the data read so far if the input is found to be a stream, and otherwise null.
  std::unique_ptr<InputData> read(Item& item);
  void plan_item(Item& item, const Container& container, InputImage input);
  void queue(Item item);
  void convert_stream(const Task& task, std::unique_ptr<InputData> data, TaskResult& result);
  Bytes read_to_buffer(const std::string& path, size_t size);
  Bytes copy_to_buffer(Bytes file);
  u8* allocate(size_t bytes);
  void flush();
  // The next three methods take items whose plans differ only in metadata.
  void convert_batch(std::span<Item* const> items, Engine engine);
  void write(std::span<Item* const> items, const Batch& batch, Engine engine);
  [[nodiscard]] EncodedBatch encode(std::span<Item* const> items, const ImageList& images,
                                    const FormatHandler& handler, Engine engine) const;

  SharedState* shared_;
  Inspector inspector_;
  std::map<InputKind, OutputSettings> settings_by_kind_;
  // Files are read into input_buffer_, which is pinned if a GPU is used, so that they are uploaded
  // without a staging copy.
  std::optional<PinnedBuffer> pinned_;
  std::vector<u8> pageable_;
  std::span<u8> input_buffer_;
  size_t used_bytes_ = 0;
  MemoryBudget::Reservation large_reservation_;
  std::vector<u8> large_file_;  // Holds a file that does not fit in input_buffer_.
  std::vector<Item> items_;
  size_t pixel_bytes_ = 0;
};

}  // namespace pixrush::cli
