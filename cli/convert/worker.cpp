#include "cli/convert/worker.hpp"

#include <algorithm>
#include <utility>

#include "cli/common/channels.hpp"
#include "cli/io/frame_reader.hpp"
#include "cli/io/npy.hpp"
#include "core/fail.hpp"
#include "core/file.hpp"
#include "core/limits.hpp"
#include "pixel/convert.hpp"

namespace pixrush::cli {
namespace {

// Pinning memory is slow, and a batch of this size already amortises the GPU's fixed costs.
constexpr size_t kInputBufferBytes = 4 * kMiB;
constexpr size_t kBatchPixelBytes = 48 * kMiB;

void check_in_place_loss(const Destination& destination, const std::string& loss) {
  if (destination.original && !destination.allows_loss && !loss.empty()) {
    fail(ErrorKind::invalid_argument,
         "the file is left as it is, since converting it in place loses data: ", loss,
         "; write to another file, or give --allow-loss");
  }
}

}  // namespace

Worker::Worker(SharedState& shared)
    : shared_(&shared), inspector_(shared.plan->settings().decode, shared.plan->settings().limits) {
  const auto pin = [&] {
    input_buffer_ = pinned_.emplace(shared.context.allocate_pinned(kInputBufferBytes)).bytes();
  };
  if (!shared.context.device().is_cuda() || failure_of(pin)) {
    pageable_.resize(kInputBufferBytes);
    input_buffer_ = pageable_;
  }
}

void Worker::convert(std::span<const Task> tasks, std::span<TaskResult> results) {
  for (size_t i = 0; i < tasks.size(); ++i) {
    shared_->poll();
    if (!tasks[i].is_pending()) {
      continue;
    }
    Item item{&tasks[i], &results[i]};
    std::unique_ptr<InputData> stream;
    results[i].error = failure_of([&] { stream = read(item); });
    if (stream) {
      flush();
      convert_stream(tasks[i], std::move(stream), results[i]);
    } else if (!results[i].error && !results[i].needs_no_change) {
      queue(std::move(item));
    }
    if (large_reservation_ || pixel_bytes_ >= kBatchPixelBytes) {
      flush();
    }
  }
  flush();
}

std::unique_ptr<InputData> Worker::read(Item& item) {
  const Task& task = *item.task;
  shared_->writer.check(task.output);
  const std::optional<struct stat> status = status_of(task.input);
  const ConvertArguments& arguments = shared_->plan->arguments();
  item.destination = {.path = task.output, .allows_loss = arguments.output.settings.allow_loss};
  item.destination.read_access.restrict_to(task.input, status);
  if (status && arguments.output.force && replaces_input(task.input, *status, task.output)) {
    item.destination.original = status;
  }

  if (task.frame || task.data) {
    item.file = copy_to_buffer(task.frame ? task.frame->bytes : task.data->bytes);
  } else if (task.input == kStandardStream || !status || !S_ISREG(status->st_mode)) {
    auto data = std::make_unique<InputData>(read_picture_or_stream(task.input, shared_->poll));
    if (data->is_stream) {
      return data;
    }
    item.file = copy_to_buffer(data->bytes);
  } else if (std::cmp_greater(status->st_size, kInputBufferBytes) && is_read_in_parts(task.input)) {
    item.is_read_in_parts = true;
    const InputImage input = inspector_.inspect(item.source(), shared_->poll);
    plan_item(item, *input.container, input);
    return nullptr;
  } else if (std::cmp_greater(status->st_size, kMaxProbeBytes) && is_stream(task.input)) {
    return std::make_unique<InputData>();
  } else {
    item.file = read_to_buffer(task.input, status->st_size);
  }
  const std::unique_ptr<Container> container = open_container(item.file);
  if (!task.frame && task.output != arguments.output.path && container->has_next_frame()) {
    return std::make_unique<InputData>();
  }
  plan_item(item, *container, inspector_.inspect(item.source(), shared_->poll));
  return nullptr;
}

void Worker::plan_item(Item& item, const Container& container, InputImage input) {
  const ImageInfo& info = input.info;
  const InputKind kind = kind_of_input(info.kind, container);
  if (!settings_by_kind_.contains(kind)) {
    settings_by_kind_.emplace(kind, settings_for_kind(kind, shared_->plan->settings()));
  }
  const OutputSettings& settings = settings_by_kind_.at(kind);
  const std::string& output = item.task->output;
  const bool is_in_place = item.destination.original.has_value();
  if (output == shared_->plan->arguments().output.path && !is_in_place &&
      format_named_by(output).value_or(settings.format) != settings.format) {
    fail(ErrorKind::invalid_argument, "its format is ", to_string(settings.format),
         ", so --to same contradicts the name ", output);
  }
  if (is_in_place && has_nothing_to_change(info, settings)) {
    item.result->needs_no_change = true;
    return;
  }
  item.settings = &settings;
  const int bands = input.samples ? input.samples->channels() : 0;
  item.plan = plan_image(container, std::move(input), settings, is_in_place);
  check_in_place_loss(item.destination, item.plan.warnings.loss);
  const Mode written = item.plan.written;
  const int channels = std::max({pixel::channels_of(written), color_channels_of(written), bands});
  const auto [width, height] = item.plan.size;
  const Edits& edits = settings.edits;
  // A picture that is both resized and filtered is in memory three times.
  const size_t pixels =
      static_cast<size_t>(width) * height + (edits.any() ? 2 * edits.max_pixels(width, height) : 0);
  item.pixel_bytes = pixels * channels * size_of(item.plan.dtype) + item.plan.metadata.bytes();
}

void Worker::queue(Item item) {
  if (shared_->plan->arguments().dry_run) {
    item.result->succeeded = true;
    item.result->overwrites =
        item.task->output != kStandardStream && name_exists(item.task->output);
    item.result->warning = item.plan.warnings.text;
    return;
  }
  pixel_bytes_ += item.pixel_bytes;
  items_.push_back(std::move(item));
}

// This worker converts all the frames, so that they are reported at their input's position.
void Worker::convert_stream(const Task& task, std::unique_ptr<InputData> data, TaskResult& result) {
  Task stream;
  result.error = failure_of([&] { stream = shared_->plan->as_stream(task); });
  if (result.error) {
    return;
  }
  stream.data = std::move(data);
  FrameReader reader(stream, shared_->plan->arguments().skip_existing);
  for (std::vector<Task> frames; !(frames = reader.take(kMaxBatchTasks, shared_->poll)).empty();) {
    FrameResults& done = result.frames.emplace_back(std::exchange(frames, {}));
    done.results.resize(done.tasks.size());
    convert(done.tasks, done.results);
    release_frames(done.tasks);
  }
}

// allocate() may write files or wait for other threads, so it must not run while the input is open.
Bytes Worker::read_to_buffer(const std::string& path, size_t size) {
  check_file_bytes(size, {});
  u8* buffer = allocate(size);
  std::vector<u8> overflow;  // Used if the file has grown since stat().
  const Bytes file = CancelToken::watch(shared_->poll, [&](CancelToken& cancel) {
    return read_file(path, {}, cancel, [&](size_t bytes) {
      overflow.resize(bytes <= size ? 0 : bytes);
      return ReadTarget{overflow.empty() ? buffer : overflow.data()};
    });
  });
  return overflow.empty() ? file : copy_to_buffer(file);
}

Bytes Worker::copy_to_buffer(Bytes file) {
  u8* buffer = allocate(file.size());
  return {buffer, std::ranges::copy(file, buffer).out};
}

u8* Worker::allocate(size_t bytes) {
  if (bytes > input_buffer_.size()) {
    large_reservation_.reset();
    large_reservation_ = shared_->large_files.reserve(bytes);
    large_file_.resize(bytes);
    return large_file_.data();
  }
  if (bytes > input_buffer_.size() - used_bytes_) {
    flush();
  }
  return input_buffer_.data() + std::exchange(used_bytes_, used_bytes_ + bytes);
}

// A library call has one mode and type, so the items are grouped by those. Frames that go to
// standard output must keep their order, so only adjacent frames are grouped.
void Worker::flush() {
  std::vector<Item*> ordered;
  ordered.reserve(items_.size());
  for (Item& item : items_) {
    ordered.push_back(&item);
  }
  if (shared_->plan->arguments().output.path != kStandardStream) {
    std::ranges::sort(ordered, {},
                      [](const Item* item) { return std::pair(item->batch_key(), item); });
  }
  const MemoryBudget::Reservation reservation =
      ordered.empty() ? MemoryBudget::Reservation() : shared_->pixels.reserve(pixel_bytes_);
  for (auto first = ordered.begin(), end = first; first != ordered.end(); first = end) {
    end = std::find_if(first, ordered.end(), [&](const Item* item) {
      return item->batch_key() != (*first)->batch_key();
    });
    convert_batch({first, end}, shared_->plan->settings().engine);
  }
  items_.clear();
  used_bytes_ = pixel_bytes_ = 0;
  large_file_ = std::vector<u8>();
  large_reservation_.reset();
}

void Worker::convert_batch(std::span<Item* const> items, Engine engine) {
  const OutputSettings& settings = *items[0]->settings;
  const ImagePlan& plan = items[0]->plan;
  const bool may_use_gpu = engine != Engine::cpu && shared_->context.device().is_cuda();
  const bool on_gpu = may_use_gpu && settings.gpu_can_encode();
  std::vector<Source> sources;
  for (const Item* item : items) {
    sources.push_back(item->source());
  }
  DecodeOptions options = settings.decode;
  options.mode = plan.decoded;
  options.dtype = settings.decode_dtype(plan.dtype);
  options.to_srgb = plan.to_srgb;
  options.background = plan.flatten ? std::optional(settings.background) : std::nullopt;
  options.device = on_gpu ? Device::cuda() : Device::cpu();
  options.engine = engine;
  options.poll = shared_->poll;
  const std::optional<Error> failure = failure_of([&] {
    write(items, shared_->context.decode(sources, options), engine_after_decode(engine));
  });
  // These errors occur before any file is written, so the batch can be retried.
  const bool is_out_of_memory = failure && (failure->kind() == ErrorKind::out_of_memory ||
                                            failure->kind() == ErrorKind::too_large);
  if (is_out_of_memory && items.size() > 1) {
    convert_batch(items.first(items.size() / 2), engine);
    convert_batch(items.subspan(items.size() / 2), engine);
  } else if (is_out_of_memory && may_use_gpu && engine == Engine::automatic) {
    convert_batch(items, Engine::cpu);
  } else if (failure) {
    for (const Item* item : items) {
      item->result->error = failure;
    }
  }
}

void Worker::write(std::span<Item* const> items, const Batch& batch, Engine engine) {
  const OutputSettings& settings = *items[0]->settings;
  const ImagePlan& plan = items[0]->plan;

  ImageList images;
  for (size_t i = 0; i < items.size(); ++i) {
    if (!batch.ok(i)) {
      images.add_missing();
    } else if (plan.keeps_samples) {
      images.add(batch[i]);
    } else {
      const int bits = plan.decoded == Mode::index ? plan.depth : batch[i].bits();
      images.add(batch[i].view(), plan.written, bits, batch[i].geometry());
    }
  }
  // A margin around indices is 0, since a colour means nothing there.
  images = apply(settings.edits, plan.decoded == Mode::index ? Color{} : settings.background,
                 std::move(images), plan.written, plan.depth, shared_->context,
                 {.engine = engine, .poll = shared_->poll});
  const FormatHandler* handler = settings.handler();
  const bool is_array = handler == nullptr;
  const EncodedBatch files = is_array ? EncodedBatch() : encode(items, images, *handler, engine);
  for (size_t i = 0; i < items.size(); ++i) {
    shared_->poll();
    const Item& item = *items[i];
    TaskResult& result = *item.result;
    result.error = failure_of([&] {
      const Image& image = batch[i];
      if (item.plan.warning_means_loss) {
        check_in_place_loss(item.destination, image.warning());
      }
      if (is_array) {
        write_array(images.at(i).view(), item.destination, shared_->writer);
      } else {
        shared_->writer.write(
            item.destination,
            SplicedFile(files[i].bytes(), handler->format, item.plan.metadata).parts());
        result.encoder = files[i].engine();
      }
      result.succeeded = true;
      result.decoder = image.engine();
      result.warning = join_messages(image.warning(), item.plan.warnings.text);
      if (is_array) {
        result.warning = join_messages(result.warning, plane_shape_warning(image));
      }
    });
  }
}

EncodedBatch Worker::encode(std::span<Item* const> items, const ImageList& images,
                            const FormatHandler& handler, Engine engine) const {
  const OutputSettings& settings = *items[0]->settings;
  EncodeOptions options =
      encode_options(settings, handler, items[0]->plan.written, items[0]->plan.depth);
  options.engine = engine;
  options.poll = shared_->poll;
  for (size_t i = 0; i < items.size(); ++i) {
    FileMetadata& metadata = items[i]->plan.metadata;
    if (settings.edits.box && images.ok(i)) {
      set_size(metadata, images.at(i).width(), images.at(i).height());
    }
    add_to_options(metadata, options);
  }
  return shared_->context.encode(images, handler.format, options);
}

}  // namespace pixrush::cli
