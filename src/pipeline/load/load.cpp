#include "pipeline/load/load.hpp"

#include <atomic>
#include <cmath>

#include "core/checks.hpp"
#include "core/limits.hpp"
#include "core/views.hpp"
#include "ops/resize/operators.hpp"
#include "options/tables.hpp"
#include "pipeline/decode/decode.hpp"
#include "pipeline/load/gpu_load.hpp"
#include "pipeline/operate/operation.hpp"
#include "pixel/convert.hpp"

namespace pixrush::pipeline {
namespace {

using ops::resize::ResizeSpec;

// A round holds about this fraction of the workspace's bound in files, and as much in decoded
// pixels. All calls that a context has in flight then stay within that bound.
constexpr size_t kRoundsInWorkspace = 8;
constexpr size_t kMaxSourcesInRound = 1024;

TensorView shape_for(size_t rows, const LoadOptions& options) {
  const auto count = static_cast<std::int64_t>(rows);
  const int channels = pixel::channels_of(options.mode);
  return options.layout == Layout::chw
             ? TensorView{nullptr, {count, channels, options.height, options.width}, options.dtype}
             : TensorView{nullptr, {count, options.height, options.width, channels}, options.dtype};
}

// `limit` is above any value that suits samples from 0 to 1, and well under those for 0 to 255.
void check_per_channel(const char* name, const std::vector<float>& values, bool may_be_zero,
                       float limit, const LoadOptions& options) {
  if (!values.empty() && !is_floating(options.dtype)) {
    fail(ErrorKind::invalid_argument, "a ", name, " needs float16 or float32, and not ",
         to_string(options.dtype));
  }
  if (values.size() > 1 && std::ssize(values) != pixel::channels_of(options.mode)) {
    fail(ErrorKind::invalid_argument, "the ", name, " has ", values.size(),
         " values, which do not suit mode ", to_string(options.mode));
  }
  for (const float value : values) {
    if (!std::isfinite(value) || (value == 0 && !may_be_zero)) {
      fail(ErrorKind::invalid_argument, "the ", name, " cannot be ", value);
    }
    if (std::abs(value) > limit) {
      fail(ErrorKind::invalid_argument, "the ", name, " is ", value,
           ", and samples are scaled to 0 to 1 first; divide the mean and the standard deviation "
           "by 255");
    }
  }
}

void check_geometry(const LoadOptions& options, const Limits& limits) {
  ops::resize::check(ops::resize::resize_options_of(options));
  check_pixels(options.width, options.height, limits);
  if (options.fit == Fit::contain) {
    fail(ErrorKind::invalid_argument,
         "the rows of a load have one size, so its fit cannot be contain; use pad");
  }
  if (options.shorter_side) {
    check_range("the shorter side", *options.shorter_side, 1, std::numeric_limits<int>::max());
    if (options.fit != Fit::cover) {
      fail(ErrorKind::invalid_argument, "a shorter side needs the fit cover, and not ",
           to_string(options.fit));
    }
  }
}

// Runs one load in rounds, each of which decodes and resizes as many images as fit.
class LoadRun {
 public:
  LoadRun(const Runtime& runtime, std::span<const Source> sources, const LoadCall& call,
          CancelToken& cancel)
      : runtime_(&runtime),
        resources_(runtime.resources.get()),
        sources_(sources),
        call_(&call),
        options_(&call.options),
        cancel_(&cancel),
        round_bytes_(resources_->workspace.max_bytes() / kRoundsInWorkspace),
        result_(options_->out.value_or(shape_for(sources.size(), *options_))) {
    decoding_ = options::decode_options_of(*options_);
    decode_.order = call.order;
    decode_.decoders = formats::Decoders(decoding_);
    warnings_.resize(sources.size());
  }
  ~LoadRun() { drain_stream(); }

  Loaded operator()() {
    ImageView bytes = as_bytes(result_, "the result");
    std::vector<ImageView*> to_place;
    if (!options_->out && !sources_.empty()) {
      to_place.push_back(&bytes);
    }
    storage_ = place_together(runtime_->resources, to_place, call_->device, call_->fence);
    result_.data = bytes.data;
    for (; first_ < sources_.size(); first_ += items_.size()) {
      open_round();
      choose_devices();
      for (size_t done = 0; done < items_.size();) {
        done += work_from(done);
      }
    }
    discard(std::move(items_), resources_->helpers);
    std::vector<bool> valid(sources_.size(), true);
    for (const Error& error : errors_) {
      valid[error.index().value_or(0)] = false;
    }
    return {{result_, Image({bytes, Mode::gray, 8, call_->device, made_by_, {}}, storage_)},
            std::move(valid),
            std::move(errors_),
            std::move(warnings_)};
  }

 private:
  struct Row {
    std::optional<ResizeSpec> spec;  // A file that cannot be decoded has no spec.
    Crop source;                     // The region of the decoded pixels to resize.
  };

  [[nodiscard]] Engine engine() const { return decode_.on_gpu ? Engine::cuda : Engine::cpu; }
  [[nodiscard]] bool is_automatic() const { return options_->engine == Engine::automatic; }
  [[nodiscard]] bool may_use_gpu() const {
    return options_->engine != Engine::cpu && runtime_->may_use_gpu();
  }

  // Decides whether the round is resized on the GPU, and under `automatic` which engines decode it.
  void choose_devices() {
    decode_.on_gpu = may_use_gpu();
    if (!is_automatic() || !decode_.on_gpu) {
      return;
    }
    plan::PlanRequest request{
        {},
        {},
        {runtime_->threads(), call_->device.is_cuda(), call_->order != nullptr},
        options_->exact};
    const ImageView row{nullptr, options_->width, options_->height,
                        pixel::channels_of(options_->mode), options_->dtype};
    for (size_t i = 0; i < items_.size(); ++i) {
      if (!items_[i].error) {
        request.post_decode.add(ops::resize::load_row_work(
            ops::resize::cropped(items_[i].target.view, rows_[i].source), row, options_->filter));
      }
    }
    const Assignment assignment = assign_engines(*runtime_, items_, std::move(request));
    decode_.on_gpu = assignment.choice.ends_on_gpu;
    workers_ = assignment.runtime->has_gpu() ? assignment.runtime : workers_;
  }

  // Loads the items from `first` on that fit a round, and returns their number. Returns 0 if they
  // must be tried again: in a smaller round if the GPU is nearly full, or else on the CPU.
  size_t work_from(size_t first) {
    gpu::Resources& resources = *workers_->resources;
    const std::span<Item> left = std::span(items_).subspan(first);
    const std::vector<size_t> offsets = plan_round(left);
    const size_t count = offsets.size() - 1;
    const auto work = [&] {
      place_pixels(left, offsets);
      if (!decode_and_resize(first, count)) {
        resize_rows(first, count);
      }
      note_outcomes(first, count);
    };
    if (!decode_.on_gpu) {
      work();
      return count;
    }
    const auto start_over = [&] {
      drain_stream();
      pixels_.reset();
      for (size_t i = first; i < first + count; ++i) {
        if (rows_[i].spec) {  // The CPU may decode a file that the kernels refused.
          items_[i].error.reset();
        }
      }
    };
    bool has_shrunk = false;
    const bool ran = try_on_gpu(resources, is_automatic() && !call_->device.is_cuda(), [&] {
      const std::optional<Error> failure = failure_of(work);
      has_shrunk =
          failure && failure->kind() == ErrorKind::out_of_memory && count > 1 && offsets.back() > 0;
      if (failure && !has_shrunk) {
        throw Error(*failure);
      }
    });
    if (ran && !has_shrunk) {
      return count;
    }
    start_over();
    if (has_shrunk) {
      max_pixel_bytes_ = offsets.back() / 2;
    } else {
      decode_.on_gpu = false;
      for (Item& item : left) {
        item.engine = Engine::cpu;
      }
    }
    return 0;
  }

  void drain_stream() {
    if (owned_stream_ && std::exchange(is_busy_, false)) {
      gpu::release_on(workers_->resources->device, [this] { owned_stream_->drain(); });
    }
  }

  [[nodiscard]] Crop crop_of(size_t index, const pixel::StoredImage& stored) const {
    const ImageView whole = pixel::plan_target(stored, decoding_, {}).view;
    if (call_->choose_crop) {
      return call_->choose_crop(index, {whole.width, whole.height});
    }
    return options_->crop.empty() ? Crop{0, 0, whole.width, whole.height}
                                  : entry_for_image(options_->crop, index);
  }

  void plan_row(size_t index, Item& item, Row& row) const {
    const Crop crop = crop_of(index, item.stored());
    // Samples of 8 bits are resized as Pillow does it. Others keep their depth, if the rows can.
    const bool is_deep = options_->dtype != DType::uint8 && item.stored().bits != 8;
    DecodeOptions decoding = decoding_;
    decoding.dtype = is_deep ? DType::uint16 : DType::uint8;
    const ResizeSpec spec =
        ops::resize::spec_for({.view = pixel::plan_target(item.stored(), decoding, crop).view,
                               .mode = options_->mode,
                               .bits = is_deep ? item.stored().bits : 8,
                               .warning = {}},
                              *options_);
    const auto [left, top, right, bottom] = spec.source();
    row.source = {crop.left + left, crop.top + top, crop.left + right, crop.top + bottom};
    // Unless the kernels save time by a crop, decoding with one would be a further copy.
    if (may_use_gpu() && options_->engine != Engine::hardware && item.image->kind().kernels_crop) {
      decoding.crop = {std::exchange(row.source, {0, 0, right - left, bottom - top})};
    }
    prepare(decoding, 0, item);
    row.spec = spec;
  }

  // Opens the next sources, until their files fill a round.
  void open_round() {
    const std::span<const Source> some =
        sources_.subspan(first_, std::min(sources_.size() - first_, kMaxSourcesInRound));
    items_.clear();
    items_.resize(some.size());
    rows_.assign(some.size(), {});
    FileMemory files(*resources_, resources_->device_for(false), some.size());
    std::atomic<size_t> opened = 0;
    std::atomic<size_t> file_bytes = 0;
    for_each_source(some, resources_->helpers, *cancel_, [&](size_t /*position*/) {
      if (file_bytes > round_bytes_) {
        return;
      }
      const size_t i = opened++;
      items_[i].error = failure_of([&] {
        open(some[i], decode_.decoders, runtime_->limits, files, *cancel_, items_[i]);
        plan_row(first_ + i, items_[i], rows_[i]);
      });
      file_bytes += some[i].is_file() ? items_[i].bytes.size() : 0;
    });
    items_.resize(opened);
    for (const Item& item : items_) {
      decoded_bytes_ += item.error ? 0 : item.target.view.packed_bytes();
    }
    if (const auto limit = runtime_->limits.call_bytes; limit && decoded_bytes_ > *limit) {
      fail(ErrorKind::too_large, "the call would decode more than the limit of ", *limit, " bytes");
    }
  }

  // Returns the offset of the pixels of each item that fits the round, and then the end of the
  // last.
  [[nodiscard]] std::vector<size_t> plan_round(std::span<const Item> items) const {
    std::vector<size_t> offsets{0};
    for (const Item& item : items) {
      const size_t end =
          offsets.back() +
          (item.error ? 0 : round_up(item.target.view.packed_bytes(), gpu::Pool::kAlignment));
      if (offsets.size() > 1 && end > max_pixel_bytes_) {
        break;
      }
      offsets.push_back(end);
    }
    return offsets;
  }

  void place_pixels(std::span<Item> items, std::span<const size_t> offsets) {
    pixels_.reset();
    pixels_ = decode_.on_gpu ? workers_->resources->device_outputs.lease(offsets.back())
                             : ops::Host(resources_->helpers, resources_->host_outputs, *cancel_)
                                   .scratch(offsets.back());
    for (size_t i = 0; i + 1 < offsets.size(); ++i) {
      items[i].target.view.data = pixels_.get() + offsets[i];
    }
  }

  // Decodes the items, and returns whether it has resized them too.
  bool decode_and_resize(size_t first, size_t count) {
    const std::span<Item> items = std::span(items_).subspan(first, count);
    std::vector<Item*> valid = select(items, [](const Item& item) { return !item.error; });
    const auto is_for_kernels = [](const Item* item) { return item->engine == Engine::cuda; };
    if (!decode_.on_gpu || !call_->device.is_cuda() ||
        !std::ranges::all_of(valid, is_for_kernels)) {
      run_engines(*workers_, items, decoding_, decode_, *cancel_);
      return false;
    }
    load_on_gpu(*workers_, valid, decode_, resizing_of(first, count), call_->fence, *cancel_);
    std::erase_if(valid, [](const Item* item) { return !item->error; });
    if (is_automatic() && !valid.empty()) {
      decode_on_cpu(*workers_, valid, decode_, decoding_, *cancel_);
    }
    return valid.empty();
  }

  [[nodiscard]] Resizing resizing_of(size_t first, size_t count) const {
    std::vector<ImageView> sources(count);
    std::vector<std::optional<ResizeSpec>> specs(count);
    std::vector<bool> flips(count);
    for (size_t i = 0; i < count; ++i) {
      const Item& item = items_[first + i];
      const Row& row = rows_[first + i];
      if (item.error && item.error->kind() == ErrorKind::out_of_memory && decode_.on_gpu &&
          row.spec) {
        throw Error(*item.error);  // The file is not at fault, and a smaller round may fit.
      }
      if (!item.error) {
        specs[i] = row.spec;
        flips[i] =
            !options_->flip.empty() && options_->flip[(first_ + first + i) % options_->flip.size()];
        sources[i] = ops::resize::cropped(item.target.view, row.source);
      }
    }
    TensorView rows = shape_for(count, *options_);
    rows.data = static_cast<u8*>(result_.data) + shape_for(first_ + first, *options_).bytes();
    return {options_, std::move(specs), std::move(flips), std::move(sources), std::move(rows)};
  }

  void note_outcomes(size_t first, size_t count) {
    for (size_t i = first; i < first + count; ++i) {
      const size_t index = first_ + i;
      if (const Item& item = items_[i]; item.error) {
        errors_.emplace_back(*item.error, index, sources_[index].name());
      } else {
        made_by_ = std::max({made_by_, engine(), item.engine});
        warnings_[index] = item.warning;
      }
    }
  }

  // Resizes decoded pixels on either engine, and brings the rows to the result's device.
  void resize_rows(size_t first, size_t count) {
    auto [options, specs, flips, sources, rows] = resizing_of(first, count);
    ImageList images;
    for (const ImageView& source : sources) {
      if (source.data == nullptr) {
        images.add_missing();
      } else {
        images.add(source, options_->mode);
      }
    }
    const bool uses_stream = decode_.on_gpu || call_->device.is_cuda() || call_->fence.event;
    if (!owned_stream_ && uses_stream) {
      owned_stream_ = workers_->resources->streams.borrow();
    }
    const RunOptions run{.device = call_->device,
                         .engine = engine(),
                         .stream = uses_stream ? owned_stream_->get() : nullptr,
                         .out_tensors = {rows},
                         .poll = [this] { cancel_->check(); }};
    is_busy_ = true;
    if (call_->fence.event) {
      call_->fence.event->stream_wait(owned_stream_->get());
    }
    Operation operation(decode_.on_gpu ? *workers_ : *runtime_, run);
    operation.read(images);
    operation.write(rows.shape, rows.dtype);
    operation.run(ops::resize::TensorResizer(*options, std::move(specs), flips), {});
    if (uses_stream) {
      // No later call may come to this stream, so the memory that this one dropped is fenced now.
      (decode_.on_gpu ? workers_ : runtime_)
          ->resources->device_outputs.fence_pending_frees(owned_stream_->get());
      owned_stream_->record_done(wait_for(call_->order));
      owned_stream_->wait();
    }
    is_busy_ = false;
  }

  const Runtime* runtime_;
  // The runtime that does the work, which becomes that of a GPU once one is borrowed.
  const Runtime* workers_ = runtime_;
  gpu::Resources* resources_;
  std::span<const Source> sources_;
  const LoadCall* call_;
  const LoadOptions* options_;
  CancelToken* cancel_;
  size_t round_bytes_;
  // The bound on a round's pixels, which shrinks on a GPU that is nearly full.
  size_t max_pixel_bytes_ = round_bytes_;
  TensorView result_;
  DecodeOptions decoding_;
  Call decode_;
  std::shared_ptr<gpu::OwnedStream> owned_stream_;
  bool is_busy_ = false;  // Whether the stream may be using `storage_` and `pixels_`.
  std::shared_ptr<detail::Storage> storage_;
  gpu::Block pixels_;
  // The last enumerator among the engines that worked on any row, so that an inexact engine shows.
  Engine made_by_ = std::max(options_->engine, Engine::cpu);
  size_t first_ = 0;  // The index of the round's first source.
  std::vector<Item> items_;
  std::vector<Row> rows_;
  u64 decoded_bytes_ = 0;
  std::vector<Error> errors_;
  std::vector<std::string> warnings_;
};

}  // namespace

Device check_load(const Runtime& runtime, size_t source_count, const LoadOptions& options) {
  check_geometry(options, runtime.limits);
  if (options.mode > Mode::rgba) {
    fail(ErrorKind::invalid_argument, "a load gives rgb, bgr, gray or rgba, and not ",
         to_string(options.mode));
  }
  if (options.dtype > DType::uint16 && !is_floating(options.dtype)) {
    fail(ErrorKind::invalid_argument, "a load gives uint8, uint16, float16 or float32, and not ",
         to_string(options.dtype));
  }
  const bool is_wide = options.dtype == DType::uint16;
  ops::resize::check_fill(options.fill, {.view = {nullptr, 1, 1, pixel::channels_of(options.mode),
                                                  is_wide ? DType::uint16 : DType::uint8},
                                         .mode = options.mode,
                                         .bits = is_wide ? 16 : 8,
                                         .warning = {}});
  for (const double level : options.fill) {
    if (level > 0 && level < 1) {
      fail(ErrorKind::invalid_argument, "the fill is ", level,
           ", and is from 0 to 255, unlike the mean; multiply it by 255");
    }
  }
  check_per_channel("mean", options.mean, true, 1, options);
  check_per_channel("standard deviation", options.std, false, 2, options);
  pixel::check_background(options.background, options.mode);
  check_none_one_or_each("crops", options.crop.size(), source_count);
  check_none_one_or_each("flips", options.flip.size(), source_count);
  as_bytes(shape_for(1, options), "a row");
  require_engine(runtime, options.engine, true);
  return detail::resolve(
      options.device.value_or(runtime.has_gpu() ? Device::cuda() : Device::cpu()),
      *runtime.resources);
}

LoadCall begin_load(const Runtime& runtime, size_t source_count, LoadOptions options) {
  gpu::Resources& resources = *runtime.resources;
  const Device device = check_load(runtime, source_count, options);
  const int gpu = resources.device_for(device.is_cuda());
  const gpu::DeviceScope scope(gpu);
  if (const std::optional<TensorView>& out = options.out) {
    const TensorView wanted = shape_for(source_count, options);
    if (out->shape != wanted.shape || out->dtype != wanted.dtype) {
      fail(ErrorKind::invalid_argument, "the result is ", shape_of(wanted), ", and its output ",
           shape_of(*out));
    }
    const ImageView bytes = as_bytes(*out, "the output");
    locate_outputs(resources, {&bytes, 1}, 1, device.is_cuda());
  }
  LoadCall call{std::move(options), device};
  call.fence = fence_for_results(resources, gpu, device.is_cuda(), call.options.out.has_value(),
                                 call.options.stream);

  return call;
}

Loaded load(const Runtime& runtime, std::span<const Source> sources, const LoadCall& call) {
  const gpu::DeviceScope scope(runtime.resources->device_for(false));
  return CancelToken::watch(call.options.poll, [&](CancelToken& cancel) {
    return LoadRun(runtime, sources, call, cancel)();
  });
}

}  // namespace pixrush::pipeline
