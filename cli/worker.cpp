#include "cli/worker.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "cli/alpha.hpp"
#include "cli/npy.hpp"
#include "core/exif.hpp"
#include "core/fail.hpp"
#include "core/file.hpp"
#include "core/limits.hpp"
#include "pixel/convert.hpp"

namespace pixrush::cli {
namespace {

// Pinning memory is slow, and with this much the GPU's fixed costs are small already.
constexpr size_t kTrayBytes = 4 * kMiB;
constexpr size_t kAmplePixelBytes = 48 * kMiB;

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

void Worker::convert(std::span<const Task> tasks, std::span<Outcome> outcomes) {
  for (size_t i = 0; i < tasks.size(); ++i) {
    workshop_->poll();
    if (!tasks[i].is_open()) {
      continue;
    }
    Item item{&tasks[i], &outcomes[i]};
    outcomes[i].error = failure_of([&] { read(item); });
    if (!outcomes[i].error) {
      pixel_bytes_ += item.pixel_bytes;
      items_.push_back(std::move(item));
    }
    if (large_share_ || pixel_bytes_ >= kAmplePixelBytes) {
      convert_items();
    }
  }
  convert_items();
}

void Worker::read(Item& item) {
  workshop_->writer.check(item.task->output);
  const MjpegFrame* frame = item.task->frame.get();
  item.file = frame != nullptr ? copy_in(frame->bytes) : read_in(item.task->input);
  const Source source = Source::memory(item.file);
  const Results<ImageInfo> infos = workshop_->context.info({&source, 1});
  const ImageInfo& info = infos[0];
  item.recipe = choose_recipe(info, workshop_->wishes);
  const Mode written = item.recipe.written;
  const int channels = std::max(pixel::channels_of(written), colors_of(written));
  const Edits& edits = workshop_->wishes.edits;
  // A picture that is both resized and filtered is there three times.
  const size_t pixels = static_cast<size_t>(info.width) * info.height +
                        (edits.any() ? 2 * edits.most_pixels(info.width, info.height) : 0);
  item.pixel_bytes = pixels * channels * size_of(item.recipe.dtype) + item.recipe.exif.capacity() +
                     item.recipe.icc.capacity();
}

// Making room may write files or wait for others to, so it must not happen while the input is open.
Bytes Worker::read_in(const std::string& path) {
  std::error_code unknown;
  const size_t size = std::filesystem::file_size(path, unknown);
  u8* room = nullptr;
  if (!unknown) {
    check_file_bytes(size, {});
    room = make_room(size);
  }
  std::vector<u8> unforeseen;  // For a pipe, or a file that has grown.
  const Bytes file = Interruption::watch(workshop_->poll, [&](Interruption& interruption) {
    return read_file(path, {}, interruption, [&](size_t bytes) {
      unforeseen.resize(room != nullptr && bytes <= size ? 0 : bytes);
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

// A call has one mode and type, so the items are grouped by those.
void Worker::convert_items() {
  std::map<std::tuple<Mode, DType, Mode, bool, int>, std::vector<Item*>> groups;
  for (Item& item : items_) {
    const Recipe& recipe = item.recipe;
    groups[{recipe.decoded, recipe.dtype, recipe.written, recipe.flatten, recipe.depth}].push_back(
        &item);
  }
  if (!groups.empty()) {
    const Budget::Share share = workshop_->pixels.take(pixel_bytes_);
    for (const auto& [key, alike] : groups) {
      convert_alike(alike, workshop_->wishes.engine);
    }
  }
  items_.clear();
  used_bytes_ = pixel_bytes_ = 0;
  large_file_ = std::vector<u8>();
  large_share_.reset();
}

void Worker::convert_alike(std::span<Item* const> items, Engine engine) {
  const Wishes& wishes = workshop_->wishes;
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
  const Wishes& wishes = workshop_->wishes;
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
    const std::string& output = items[i]->task->output;
    Outcome& outcome = *items[i]->outcome;
    outcome.error = failure_of([&] {
      const Image& image = batch[i];
      if (is_array) {
        write_array(images.at(i).view(), output, workshop_->writer);
      } else {
        workshop_->writer.write(output, {files[i].bytes()});
        outcome.encoder = files[i].engine();
      }
      outcome.decoder = image.engine();
      outcome.warning = both(image.warning(), items[i]->recipe.warning);
      if (is_array) {
        outcome.warning = both(outcome.warning, planes_beyond_shape(image));
      }
    });
  }
}

EncodedBatch Worker::encode(std::span<Item* const> items, const ImageList& images,
                            Engine engine) const {
  const Wishes& wishes = workshop_->wishes;
  EncodeOptions options = encode_options(wishes, items[0]->recipe.written, items[0]->recipe.bits);
  options.engine = engine;
  options.poll = workshop_->poll;
  for (size_t i = 0; i < items.size(); ++i) {
    Recipe& recipe = items[i]->recipe;
    if (wishes.edits.box && images.ok(i)) {
      set_size(recipe.exif, images.at(i).width(), images.at(i).height());
    }
    options.exif.emplace_back(recipe.exif);
    options.icc.emplace_back(recipe.icc);
  }
  return workshop_->context.encode(images, wishes.codec(), options);
}

}  // namespace pixrush::cli
