#include "pipeline/operate/operation.hpp"

#include <algorithm>

#include "core/checks.hpp"
#include "core/limits.hpp"
#include "core/views.hpp"
#include "gpu/transfer/transfer.hpp"
#include "pixel/plane_views.hpp"

namespace pixrush::pipeline {

Image::Facts resized(const Image& image, int width, int height) {
  Image::Facts facts;
  facts.view = {nullptr, width, height, image.channels(), image.dtype()};
  facts.mode = image.mode();
  facts.bits = image.bits();
  if (!image.warning().empty()) {
    facts.warning = image.warning();
  }
  return facts;
}

Image::Facts retyped(const Image& image, DType dtype) {
  if (dtype > DType::float32) {
    fail(ErrorKind::invalid_argument, "only a tensor can be of ", to_string(dtype));
  }
  Image::Facts facts = resized(image, image.width(), image.height());
  facts.view.dtype = dtype;
  facts.bits = dtype == image.dtype() ? image.bits() : static_cast<int>(8 * size_of(dtype));
  return facts;
}

// Holds the inputs or the outputs as an engine needs them, and makes the copies that this takes.
class Operation::StagedOperands {
 public:
  // takes_planes(index) says whether the engine takes that image with a plane for each channel.
  template <class TakesPlanes>
  StagedOperands(const OperandList& side, bool on_gpu, const TakesPlanes& takes_planes)
      : side_(&side), on_gpu_(on_gpu) {
    for (size_t i = 0; const ImageView& view : side.views) {
      const bool crosses = (side.kinds[i] == MemoryKind::device) != on_gpu;
      const bool has_suitable_rows =
          has_interleaved_rows(view) ||
          (on_gpu && i < side.images && has_planar_rows(view) && takes_planes(i));
      if (view.data != nullptr && (crosses || !has_suitable_rows || !is_aligned(view))) {
        moved_.push_back(i);
        waits_ = waits_ || crosses || !on_gpu;
      }
      ++i;
    }
    if (!moved_.empty()) {
      views_ = side.views;
    }
  }

  [[nodiscard]] std::span<const ImageView> images() const { return views().first(side_->images); }
  [[nodiscard]] std::span<const ImageView> tensors() const {
    return views().subspan(side_->images);
  }
  [[nodiscard]] std::vector<std::ptrdiff_t> stack_strides_bytes() const {
    std::vector<std::ptrdiff_t> strides = side_->stack_strides_bytes;
    for (const size_t i : strides.empty() ? std::span<const size_t>() : moved_) {
      strides[i] = static_cast<std::ptrdiff_t>(views_[i].packed_bytes());
    }
    return strides;
  }
  // Whether the host takes part in the copies.
  [[nodiscard]] bool waits() const { return waits_; }

  void add_views_to(std::vector<ImageView*>& to_place) {
    for (const size_t i : moved_) {
      to_place.push_back(&views_[i]);
    }
  }

  void copy(bool inward, gpu::Resources& resources, const StreamRunner* runner,
            CancelToken& cancel) const {
    if (moved_.empty()) {
      return;
    }
    const MemoryKind own = on_gpu_ ? MemoryKind::device : MemoryKind::pageable;
    std::vector<PixelCopy> on_stream;
    gpu::Transfer transfer;
    const std::vector<std::ptrdiff_t> strides_bytes = stack_strides_bytes();
    for (size_t k = 0; k < moved_.size() * side_->stack_count; ++k) {
      const size_t i = moved_[k / side_->stack_count];
      ImageView original = side_->views[i];
      ImageView staged = views_[i];
      if (const auto repeat = static_cast<std::ptrdiff_t>(k % side_->stack_count); repeat > 0) {
        original = moved_by(original, repeat * side_->stack_strides_bytes[i]);
        staged = moved_by(staged, repeat * strides_bytes[i]);
      }
      const PixelCopy pixel_copy =
          inward ? PixelCopy{staged, original} : PixelCopy{original, staged};
      if (waits_) {
        transfer.add(pixel_copy, inward ? own : side_->kinds[i], inward ? side_->kinds[i] : own);
      } else {
        on_stream.push_back(pixel_copy);
      }
    }
    if (waits_) {
      const gpu::Fence fence =
          runner != nullptr ? resources.device_outputs.place_fence(runner->stream()) : gpu::Fence{};
      transfer.run(resources, fence.event.get(), cancel);
    } else {
      runner->copy(on_stream);
    }
  }

 private:
  [[nodiscard]] std::span<const ImageView> views() const {
    return moved_.empty() ? side_->views : views_;
  }

  const OperandList* side_;
  std::vector<ImageView> views_;  // The list is empty unless some views are copied.
  bool on_gpu_;
  std::vector<size_t> moved_;
  bool waits_ = false;
};

Operation::Operation(const Runtime& runtime, const RunOptions& options)
    : runtime_(&runtime),
      options_(&options),
      gpu_(runtime.resources->device_for(options.engine == Engine::cuda ||
                                         options.device.value_or(Device::cpu()).is_cuda())),
      scope_(gpu_),
      locate_(*runtime.resources) {
  require_engine(runtime, options.engine, false);
  in_.stack_count = out_.stack_count = options.stack.count;
  in_.stack_strides_bytes = options.stack.in_strides_bytes;
  out_.stack_strides_bytes = options.stack.out_strides_bytes;
}

void Operation::read(const ImageList& images, std::string_view role, Planes planes) {
  const size_t count = in_.views.size() + images.size();
  in_.views.reserve(count);
  in_.kinds.reserve(count);
  for (size_t i = 0; i < images.size(); ++i) {
    if (!images.ok(i)) {
      in_.views.emplace_back();
      in_.kinds.push_back(MemoryKind::pageable);
      continue;
    }
    const Image& image = images.at(i);
    check_is_picture(image);
    if (image.is_planar() && planes == Planes::refused) {
      fail(ErrorKind::invalid_argument, role, " ", i, " is a buffer of planes in mode ",
           to_string(image.mode()), "; give one of its planes, or convert its colour");
    }
    if (image.device().is_cuda()) {
      detail::resolve(image.device(), *runtime_->resources);
      // The images of one batch are adjacent and share their storage, so the first is enough.
      if (read_images_.empty() || !detail::Storage::is_shared(*read_images_.back(), image)) {
        read_images_.push_back(&image);
      }
    }
    in_.kinds.push_back(locate_(image.view(), role, i));
    in_.views.push_back(image.view());
  }
  first_images_ = in_.images == 0 ? in_.views.size() : first_images_;
  in_.images = in_.views.size();
}

void Operation::read(const TensorView& tensor, std::string_view role) {
  const ImageView view = as_bytes(tensor, role);
  read_tensors_.emplace_back(view, tensor.bytes() == 0
                                       ? MemoryKind::pageable
                                       : locate_(view, "tensor", read_tensors_.size()));
}

void Operation::write(Image::Facts image) {
  check_pixels(image.view.width, image.view.height, runtime_->limits);
  write_no_image();
  out_.views.back() = packed_at(nullptr, image.view);
  made_images_.back().emplace(std::move(image), nullptr);
}

void Operation::write_no_image() {
  // Most operators make one image of each input.
  if (made_images_.empty()) {
    out_.views.reserve(in_.images);
    made_images_.reserve(in_.images);
  }
  out_.views.emplace_back();
  out_.images = out_.views.size();
  made_images_.emplace_back();
}

void Operation::write(std::vector<std::int64_t> shape, DType dtype) {
  made_tensors_.push_back({nullptr, std::move(shape), dtype});
}

void Operation::gather_tensors() {
  for (const auto& [view, kind] : read_tensors_) {
    in_.views.push_back(view);
    in_.kinds.push_back(kind);
  }
  for (const TensorView& tensor : made_tensors_) {
    out_.views.push_back(as_bytes(tensor, "the result"));
  }
}

void Operation::take_callers_outputs() {
  const std::vector<ImageView>& images = options_->out;
  const std::vector<TensorView>& tensors = options_->out_tensors;
  if (!images.empty() && images.size() != made_images_.size()) {
    fail(ErrorKind::invalid_argument, "there are ", images.size(), " outputs for ",
         made_images_.size(), " images");
  }
  if (!tensors.empty() && tensors.size() != made_tensors_.size()) {
    fail(ErrorKind::invalid_argument, "there are ", tensors.size(), " outputs for ",
         made_tensors_.size(), " tensors");
  }
  for (size_t i = 0; i < images.size(); ++i) {
    const std::optional<Image>& made = made_images_[i];
    if (!made) {
      continue;
    }
    if (const auto mismatch = failure_of([&] {
          check_output_shape(made->view(), images[i]);
          pixel::check_plane_strides(images[i], made->mode());
        })) {
      const size_t index = i * out_.stack_count;
      throw Error(*mismatch, index, concat("output ", index));
    }
    out_.views[i] = images[i];
  }
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].shape != made_tensors_[i].shape || tensors[i].dtype != made_tensors_[i].dtype) {
      fail(ErrorKind::invalid_argument, "tensor ", i, " is ", shape_of(made_tensors_[i]),
           ", and its output ", shape_of(tensors[i]));
    }
    out_.views[out_.images + i] = as_bytes(tensors[i], "an output");
  }
}

Device Operation::choose_device() const {
  const gpu::Resources& resources = *runtime_->resources;
  if (options_->device) {
    return detail::resolve(*options_->device, resources);
  }
  const auto given =
      std::ranges::find_if(out_.views, [](const ImageView& view) { return view.data != nullptr; });
  const bool on_gpu = given != out_.views.end()
                          ? ViewLocator(resources)(*given, "output", given - out_.views.begin()) ==
                                MemoryKind::device
                          : std::ranges::count(in_.kinds, MemoryKind::device) > 0;
  return on_gpu ? Device::cuda(resources.device) : Device::cpu();
}

Assignment Operation::choose_engine(bool to_gpu, const Describe& describe) const {
  const bool reads_gpu = std::ranges::count(in_.kinds, MemoryKind::device) > 0;
  if (options_->engine != Engine::automatic || reads_gpu || !runtime_->may_use_gpu()) {
    const Engine unasked = reads_gpu ? Engine::cuda : Engine::cpu;
    return {{{options_->engine == Engine::automatic ? unasked : options_->engine}}, runtime_};
  }
  plan::PlanRequest request{{}, {}, {runtime_->threads(), to_gpu, to_gpu}};
  for (size_t i = 0; i < first_images_; ++i) {
    if (in_.views[i].data != nullptr) {
      Work work = describe(in_.views[i], i);
      work.memory = in_.kinds[i];
      request.buckets.add(work);
    }
  }
  return request.buckets.all().empty() ? Assignment{{{Engine::cpu}}, runtime_}
                                       : runtime_->dispatcher->assign(*runtime_, request);
}

std::shared_ptr<detail::Storage> Operation::place_results(Device device,
                                                          const StreamRunner* runner) {
  const std::shared_ptr<gpu::Resources>& resources = runtime_->resources;
  std::vector<ImageView> given = out_.views;
  std::vector<ImageView*> to_place;
  to_place.reserve(given.size());
  for (size_t i = 0; i < given.size(); ++i) {
    const bool is_given =
        !(i < out_.images ? options_->out.empty() : options_->out_tensors.empty());
    if (!is_given && given[i].packed_bytes() > 0) {
      given[i] = {};
      to_place.push_back(&out_.views[i]);
    }
  }
  out_.kinds = locate_outputs(*resources, given, given.size(), device.is_cuda());
  if (to_place.size() < given.size()) {
    check_disjoint(in_.views, given);
  }

  for (size_t i = 0; out_.stack_count > 1 && i < to_place.size(); ++i) {
    out_.stack_strides_bytes.push_back(static_cast<std::ptrdiff_t>(to_place[i]->packed_bytes()));
  }
  auto storage = device.is_cuda() ? runner->place(to_place, out_.stack_count)
                                  : place_together(resources, to_place, device, {});
  for (const ImageView* view : to_place) {
    out_.kinds[view - out_.views.data()] =
        device.is_cuda() ? MemoryKind::device : MemoryKind::pageable;
  }
  return storage;
}

Outputs Operation::run(const ops::Operator& op, const Describe& describe) {
  gather_tensors();
  take_callers_outputs();
  const Device device = choose_device();
  std::optional<StreamRunner> own_runner;
  const StreamRunner* runner =
      gpu_ < 0 ? nullptr
               : &own_runner.emplace(runtime_->resources, options_->stream, options_->workspace);
  const auto storage = place_results(device, runner);
  const Assignment assignment = choose_engine(device.is_cuda(), describe);
  Engine engine = assignment.choice.engines.front();
  CancelToken::watch(options_->poll, [&](CancelToken& cancel) {
    if (engine == Engine::cuda && options_->engine == Engine::automatic &&
        std::ranges::count(in_.kinds, MemoryKind::device) == 0) {
      if (try_gpu(op, *assignment.runtime, runner, cancel)) {
        return;
      }
      engine = Engine::cpu;
    }
    run_engine(op, *runtime_, runner, engine, cancel);
  });
  return make_outputs(device, engine, storage);
}

// Streams do not order pageable memory, so work on it alone need not wait for the caller's stream.
bool Operation::try_gpu(const ops::Operator& op, const Runtime& runtime, const StreamRunner* runner,
                        CancelToken& cancel) const {
  const auto is_pageable = [](MemoryKind kind) { return kind == MemoryKind::pageable; };
  return try_on_gpu(*runtime.resources, true, [&] {
    if (runner != nullptr && (keeps_to_stream_ || runner->is_capturing() ||
                              !std::ranges::all_of(in_.kinds, is_pageable) ||
                              !std::ranges::all_of(out_.kinds, is_pageable))) {
      run_engine(op, runtime, runner, Engine::cuda, cancel);
      return;
    }
    const std::shared_ptr<gpu::OwnedStream> owned_stream = runtime.resources->streams.borrow();
    const StreamRunner separate(runtime.resources, owned_stream->get(), {});
    run_engine(op, runtime, &separate, Engine::cuda, cancel);
    // No later call may come to this stream, so the memory that this one dropped is fenced now.
    runtime.resources->device_outputs.fence_pending_frees(owned_stream->get());
  });
}

Outputs Operation::make_outputs(Device device, Engine engine,
                                const std::shared_ptr<detail::Storage>& storage) {
  Outputs made{std::move(made_images_), {}};
  for (size_t i = 0; i < out_.images; ++i) {
    if (std::optional<Image>& image = made.images[i]) {
      Image::Facts& facts = detail::Storage::facts_of(*image);
      facts.view = out_.views[i];
      facts.device = device;
      facts.engine = engine;
      detail::Storage::give(*image, storage);
    }
  }
  for (TensorView& tensor : made_tensors_) {
    const ImageView& bytes = out_.views[out_.images + made.tensors.size()];
    tensor.data = bytes.data;
    made.tensors.emplace_back(std::move(tensor),
                              Image({bytes, Mode::gray, 8, device, engine, {}}, storage));
  }
  return made;
}

void Operation::run_engine(const ops::Operator& op, const Runtime& runtime,
                           const StreamRunner* runner, Engine engine, CancelToken& cancel) const {
  gpu::Resources& resources = *runtime.resources;
  const bool on_gpu = engine == Engine::cuda;
  StagedOperands in(in_, on_gpu, [&](size_t index) { return op.takes_planes(index, false); });
  StagedOperands out(out_, on_gpu, [&](size_t index) { return op.takes_planes(index, true); });
  if (runner != nullptr && runner->is_capturing() && (!on_gpu || in.waits() || out.waits())) {
    fail(ErrorKind::invalid_argument,
         "an operator that is captured in a graph needs its inputs, results and engine on the GPU");
  }
  std::vector<ImageView*> to_place;
  in.add_views_to(to_place);
  out.add_views_to(to_place);
  const auto temporary = on_gpu ? runner->place_temporarily(to_place, in_.stack_count)
                                : place_together(runtime.resources, to_place, Device::cpu(), {});
  const ops::Operands operands{
      in.images(),
      out.images(),
      in.tensors(),
      out.tensors(),
      {in_.stack_count, in.stack_strides_bytes(), out.stack_strides_bytes()}};

  if (on_gpu) {
    try {
      in.copy(true, resources, runner, cancel);
      runner->run(op, operands);
    } catch (...) {
      runner->note_reads(read_images_);  // Some of the work may be on the stream already.
      throw;
    }
    runner->note_reads(read_images_);
  } else {
    in.copy(true, resources, runner, cancel);
    if (std::ranges::count(in_.kinds, MemoryKind::pinned) +
            std::ranges::count(out_.kinds, MemoryKind::pinned) >
        0) {
      // The stream may still be copying into that memory, or from it.
      resources.device_outputs.place_fence(options_->stream).event->wait();
    }
    op.run_on_cpu(operands, ops::Host(resources.helpers, resources.host_outputs, cancel));
  }
  out.copy(false, resources, runner, cancel);
}

}  // namespace pixrush::pipeline
