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

// Pinning memory is slow, and with this much the GPU's fixed costs are small already.
constexpr size_t kTrayBytes = 4 * kMiB;
constexpr size_t kAmplePixelBytes = 48 * kMiB;

void refuse_loss(const Destination& destination, const std::string& loss) {
  if (destination.original && !destination.allows_loss && !loss.empty()) {
    fail(ErrorKind::invalid_argument,
         "the file is left as it is, since converting it in place loses data: ", loss,
         "; write to another file, or give --allow-loss");
  }
}

}  // namespace

Worker::Worker(Workshop& workshop) : workshop_(&workshop) {
  const auto pin = [&] {
    tray_ = pinned_.emplace(workshop.context.allocate_pinned(kTrayBytes)).bytes();
  };
  if (!workshop.context.device().is_cuda() || failure_of(pin)) {
    pageable_.resize(kTrayBytes);
    tray_ = pageable_;
  }
}

void Worker::convert(std::span<const Task> tasks, std::span<TaskResult> outcomes) {
  for (size_t i = 0; i < tasks.size(); ++i) {
    workshop_->poll();
    if (!tasks[i].is_open()) {
      continue;
    }
    Item item{&tasks[i], &outcomes[i]};
    std::unique_ptr<Reading> stream;
    outcomes[i].error = failure_of([&] { stream = read(item); });
    if (stream) {
      convert_items();
      convert_stream(tasks[i], std::move(stream), outcomes[i]);
    } else if (!outcomes[i].error && !outcomes[i].is_left) {
      queue(std::move(item));
    }
    if (large_share_ || pixel_bytes_ >= kAmplePixelBytes) {
      convert_items();
    }
  }
  convert_items();
}

std::unique_ptr<Reading> Worker::read(Item& item) {
  const Task& task = *item.task;
  workshop_->writer.check(task.output);
  const std::optional<struct stat> status = status_of(task.input);
  const ConvertArguments& arguments = workshop_->plan->arguments();
  item.destination = {.path = task.output, .allows_loss = arguments.output.wishes.allow_loss};
  item.destination.readers.limit_to(task.input, status);
  if (status && arguments.output.force && replaces_input(task.input, *status, task.output)) {
    item.destination.original = status;
  }

  if (task.frame || task.reading) {
    item.file = copy_in(task.frame ? task.frame->bytes : task.reading->bytes);
  } else if (task.input == kStandardStream || !status || !S_ISREG(status->st_mode)) {
    auto reading = std::make_unique<Reading>(read_picture_or_stream(task.input, workshop_->poll));
    if (reading->is_stream) {
      return reading;
    }
    item.file = copy_in(reading->bytes);
  } else if (std::cmp_greater(status->st_size, kDecidingBytes) && is_stream(task.input)) {
    return std::make_unique<Reading>();
  } else {
    item.file = read_in(task.input, status->st_size);
  }
  const JpegOutline outline = first_jpeg_of(item.file);
  if (!task.frame && task.output != arguments.output.path && has_next_frame(outline)) {
    return std::make_unique<Reading>();
  }
  inspect(item, outline);
  return nullptr;
}

void Worker::inspect(Item& item, const JpegOutline& outline) {
  const Source source = Source::memory(item.file);
  const Results<ImageInfo> infos = workshop_->context.info({&source, 1});
  const ImageInfo& info = infos[0];
  if (!wishes_by_kind_.contains(info.kind)) {
    wishes_by_kind_.emplace(info.kind, wishes_for(info.kind, workshop_->plan->wishes()));
  }
  const Wishes& wishes = wishes_by_kind_.at(info.kind);
  const std::string& output = item.task->output;
  const bool is_in_place = item.destination.original.has_value();
  if (output == workshop_->plan->arguments().output.path && !is_in_place &&
      format_named_by(output).value_or(wishes.format) != wishes.format) {
    fail(ErrorKind::invalid_argument, "its format is ", to_string(wishes.format),
         ", so --to same contradicts the name ", output);
  }
  if (is_in_place && has_nothing_to_change(info, wishes)) {
    item.outcome->is_left = true;
    return;
  }
  item.wishes = &wishes;
  item.recipe = choose_recipe(item.file, outline, info, wishes, is_in_place);
  refuse_loss(item.destination, item.recipe.remarks.loss);
  const Mode written = item.recipe.written;
  const int channels = std::max(pixel::channels_of(written), colors_of(written));
  const Edits& edits = wishes.edits;
  // A picture that is both resized and filtered is there three times.
  const size_t pixels = static_cast<size_t>(info.width) * info.height +
                        (edits.any() ? 2 * edits.max_pixels(info.width, info.height) : 0);
  item.pixel_bytes = pixels * channels * size_of(item.recipe.dtype) + item.recipe.metadata.bytes();
}

void Worker::queue(Item item) {
  if (workshop_->plan->arguments().dry_run) {
    item.outcome->succeeded = true;
    item.outcome->overwrites = item.task->output != kStandardStream && is_taken(item.task->output);
    item.outcome->warning = item.recipe.remarks.warning;
    return;
  }
  pixel_bytes_ += item.pixel_bytes;
  items_.push_back(std::move(item));
}

// This worker converts all the frames, so that they keep their input's place in the report.
void Worker::convert_stream(const Task& task, std::unique_ptr<Reading> reading,
                            TaskResult& outcome) {
  Task stream;
  outcome.error = failure_of([&] { stream = workshop_->plan->as_stream(task); });
  if (outcome.error) {
    return;
  }
  stream.reading = std::move(reading);
  FrameReader reader(stream, workshop_->plan->arguments().skip_existing);
  for (std::vector<Task> frames;
       !(frames = reader.take(kMaxTasksAtOnce, workshop_->poll)).empty();) {
    FrameOutcomes& done = outcome.frames.emplace_back(std::exchange(frames, {}));
    done.outcomes.resize(done.tasks.size());
    convert(done.tasks, done.outcomes);
    release_frames(done.tasks);
  }
}

// Making room may write files or wait for others to, so it must not happen while the input is open.
Bytes Worker::read_in(const std::string& path, size_t size) {
  check_file_bytes(size, {});
  u8* room = make_room(size);
  std::vector<u8> unforeseen;  // For a file that has grown.
  const Bytes file = CancelToken::watch(workshop_->poll, [&](CancelToken& cancel) {
    return read_file(path, {}, cancel, [&](size_t bytes) {
      unforeseen.resize(bytes <= size ? 0 : bytes);
      return unforeseen.empty() ? room : unforeseen.data();
    });
  });
  return unforeseen.empty() ? file : copy_in(file);
}

Bytes Worker::copy_in(Bytes file) {
  u8* room = make_room(file.size());
  return {room, std::ranges::copy(file, room).out};
}

u8* Worker::make_room(size_t bytes) {
  if (bytes > tray_.size()) {
    large_share_.reset();
    large_share_ = workshop_->large_files.take(bytes);
    large_file_.resize(bytes);
    return large_file_.data();
  }
  if (bytes > tray_.size() - used_bytes_) {
    convert_items();
  }
  return tray_.data() + std::exchange(used_bytes_, used_bytes_ + bytes);
}

// A call has one mode and type, so the items are grouped by those. Frames that go to standard
// output must keep their order, so there only neighbours are.
void Worker::convert_items() {
  std::vector<Item*> ordered;
  ordered.reserve(items_.size());
  for (Item& item : items_) {
    ordered.push_back(&item);
  }
  if (workshop_->plan->arguments().output.path != kStandardStream) {
    std::ranges::sort(ordered, {},
                      [](const Item* item) { return std::pair(item->batch_key(), item); });
  }
  const Budget::Share share =
      ordered.empty() ? Budget::Share() : workshop_->pixels.take(pixel_bytes_);
  for (auto first = ordered.begin(), end = first; first != ordered.end(); first = end) {
    end = std::find_if(first, ordered.end(), [&](const Item* item) {
      return item->batch_key() != (*first)->batch_key();
    });
    convert_alike({first, end}, workshop_->plan->wishes().engine);
  }
  items_.clear();
  used_bytes_ = pixel_bytes_ = 0;
  large_file_ = std::vector<u8>();
  large_share_.reset();
}

void Worker::convert_alike(std::span<Item* const> items, Engine engine) {
  const Wishes& wishes = *items[0]->wishes;
  const Recipe& recipe = items[0]->recipe;
  const bool may_use_gpu = engine != Engine::cpu && workshop_->context.device().is_cuda();
  const bool on_gpu = may_use_gpu && wishes.suits_kernels();
  std::vector<Source> sources;
  for (const Item* item : items) {
    sources.push_back(Source::memory(item->file));
  }
  const std::optional<Error> failure = failure_of([&] {
    write(items,
          workshop_->context.decode(
              sources,
              {.mode = recipe.decoded,
               .dtype = wishes.dtype_to_name(recipe.dtype),
               .orient = !wishes.no_orient,
               .colorspace = wishes.colorspace,
               .partial = wishes.partial,
               .background = recipe.flatten ? std::optional(wishes.background) : std::nullopt,
               .device = on_gpu ? Device::cuda() : Device::cpu(),
               .engine = engine,
               .poll = workshop_->poll}),
          after_decoding(engine));
  });
  // Such a failure comes before any file is written.
  const bool lacks_room = failure && (failure->kind() == ErrorKind::out_of_memory ||
                                      failure->kind() == ErrorKind::too_large);
  if (lacks_room && items.size() > 1) {
    convert_alike(items.first(items.size() / 2), engine);
    convert_alike(items.subspan(items.size() / 2), engine);
  } else if (lacks_room && may_use_gpu && engine == Engine::automatic) {
    convert_alike(items, Engine::cpu);
  } else if (failure) {
    for (const Item* item : items) {
      item->outcome->error = failure;
    }
  }
}

void Worker::write(std::span<Item* const> items, const Batch& batch, Engine engine) {
  const Wishes& wishes = *items[0]->wishes;
  const Recipe& recipe = items[0]->recipe;

  ImageList images;
  for (size_t i = 0; i < items.size(); ++i) {
    if (batch.ok(i)) {
      images.add(batch[i].view(), recipe.written, batch[i].bits(), batch[i].geometry());
    } else {
      images.add_missing();
    }
  }
  images = apply(wishes.edits, wishes.background, std::move(images), recipe.written, recipe.depth,
                 workshop_->context, {.engine = engine, .poll = workshop_->poll});
  const bool is_array = wishes.format == FileFormat::npy;
  const EncodedBatch files = is_array ? EncodedBatch() : encode(items, images, engine);
  for (size_t i = 0; i < items.size(); ++i) {
    workshop_->poll();
    const Item& item = *items[i];
    TaskResult& outcome = *item.outcome;
    outcome.error = failure_of([&] {
      const Image& image = batch[i];
      if (item.recipe.is_spoilt_by_warning) {
        refuse_loss(item.destination, image.warning());
      }
      if (is_array) {
        write_array(images.at(i).view(), item.destination, workshop_->writer);
      } else {
        workshop_->writer.write(
            item.destination,
            SplicedFile(files[i].bytes(), wishes.codec(), item.recipe.metadata).parts());
        outcome.encoder = files[i].engine();
      }
      outcome.succeeded = true;
      outcome.decoder = image.engine();
      outcome.warning = both(image.warning(), item.recipe.remarks.warning);
      if (is_array) {
        outcome.warning = both(outcome.warning, planes_beyond_shape(image));
      }
    });
  }
}

EncodedBatch Worker::encode(std::span<Item* const> items, const ImageList& images,
                            Engine engine) const {
  const Wishes& wishes = *items[0]->wishes;
  EncodeOptions options = encode_options(wishes, items[0]->recipe.written, items[0]->recipe.bits);
  options.engine = engine;
  options.poll = workshop_->poll;
  for (size_t i = 0; i < items.size(); ++i) {
    FileMetadata& metadata = items[i]->recipe.metadata;
    if (wishes.edits.box && images.ok(i)) {
      set_size(metadata, images.at(i).width(), images.at(i).height());
    }
    add_to_options(metadata, options);
  }
  return workshop_->context.encode(images, wishes.codec(), options);
}

}  // namespace pixrush::cli
