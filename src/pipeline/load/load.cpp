#include "pipeline/load/load.hpp"

#include <atomic>

#include "core/source_origin.hpp"
#include "core/views.hpp"
#include "ops/resize/operators.hpp"
#include "options/tables.hpp"
#include "pipeline/decode/colors.hpp"
#include "pipeline/decode/decode.hpp"
#include "pipeline/load/gpu_load.hpp"
#include "pipeline/load/pixel_source.hpp"
#include "pipeline/load/source_plan.hpp"
#include "pipeline/operate/operation.hpp"

namespace pixrush::pipeline {
namespace {

// A round holds about this fraction of the workspace's bound in files, and as much in decoded
// pixels. All calls that a context has in flight then stay within that bound.
constexpr size_t kRoundsInWorkspace = 8;
constexpr size_t kMaxSourcesInRound = 1024;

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
        views_(call.views.empty() ? std::span(&call.options, 1) : call.views),
        round_bytes_(resources_->workspace.max_bytes() / kRoundsInWorkspace) {
    decoding_ = options::decode_options_of(*options_);
    // The lists are moved out, since each source takes a copy of the other options.
    selecting_ = {.mode = decoding_.mode,
                  .frame = std::exchange(decoding_.frame, {}),
                  .level = std::exchange(decoding_.level, {})};
    decode_.order = call.order;
    decode_.max_running_bytes = call.budget ? call.budget->workspace_bytes : std::nullopt;
    decode_.decoders = formats::Decoders(decoding_);
    warnings_.resize(sources.size());
  }
  ~LoadRun() { drain_stream(); }

  LoadedViews operator()() {
    for (; first_ < sources_.size() || first_ == 0; first_ += std::max<size_t>(items_.size(), 1)) {
      open_round();
      choose_devices();
      decode_ahead();
      if (first_ == 0) {
        call_->budget ? wait_for_pixel_budget() : place_results();
      }
      for (size_t done = 0; done < items_.size();) {
        done += work_from(done);
      }
    }
    discard(std::move(items_), resources_->helpers);
    std::vector<bool> valid(sources_.size(), true);
    for (const Error& error : errors_) {
      valid[error.index().value_or(0)] = false;
    }
    LoadedViews loaded{{tensor_of(0), std::move(valid), std::move(errors_), std::move(warnings_)},
                       {}};
    for (size_t view = 1; view < views_.size(); ++view) {
      loaded.other_views.push_back(tensor_of(view));
    }
    return loaded;
  }

 private:
  struct Result {
    TensorView tensor;
    ImageView bytes;
  };

  void wait_for_pixel_budget() {
    // A batch with a long serial pass leaves the GPU idle unless several more are under way.
    size_t overlap = 1;
    size_t bytes = 0;
    for (const Item& item : items_) {
      if (!item.error && decode_.on_gpu) {
        bytes += item.target.view.packed_bytes();
        overlap = std::max(overlap, item.kind->sub_batch_scale);
      }
    }
    if (call_->budget) {
      GpuBudget::Share& share = *call_->budget->pixels;
      bytes = std::min(bytes, round_bytes_);
      share.take(bytes / overlap, *cancel_);
      all_batches_pixel_bytes_ =
          overlap > 1 ? std::numeric_limits<size_t>::max() : std::max(share.max_bytes(), 2 * bytes);
    }
  }

  void place_results() {
    if (call_->budget) {
      size_t bytes = 0;
      for (const LoadOptions& view : views_) {
        bytes += call_->device.is_cuda() ? shape_of_load(sources_.size(), view).bytes() : 0;
      }
      call_->budget->result->take(bytes, *cancel_);
      // A batch that another library has dropped is free once the GPU has done the work that it had
      // then.
      if (bytes > 0) {
        resources_->device_outputs.wait_to_reuse(bytes);
      }
    }
    results_.clear();
    results_.reserve(views_.size());
    std::vector<ImageView*> to_place;
    for (const LoadOptions& view : views_) {
      TensorView tensor = options_->out.value_or(shape_of_load(sources_.size(), view));
      const ImageView bytes = as_bytes(tensor, "the result");
      results_.push_back({std::move(tensor), bytes});
      if (!options_->out && !sources_.empty()) {
        to_place.push_back(&results_.back().bytes);
      }
    }
    storage_ = place_together(runtime_->resources, to_place, call_->device, call_->fence);
    for (Result& result : results_) {
      result.tensor.data = result.bytes.data;
    }
    is_placed_ = true;
  }

  // Returns where the rows of some items go. A loader's results are placed by the first call.
  TensorView rows_in_result(size_t view, size_t first, size_t count) {
    if (!is_placed_) {
      place_results();
    }
    TensorView rows = shape_of_load(count, views_[view]);
    rows.data = static_cast<u8*>(results_[view].tensor.data) +
                (first_ + first) * results_[view].bytes.row_bytes();
    return rows;
  }

  [[nodiscard]] Tensor tensor_of(size_t view) const {
    const auto& [tensor, bytes] = results_[view];
    return {tensor, Image({bytes, Mode::gray, 8, call_->device, made_by_, {}}, storage_)};
  }

  [[nodiscard]] std::span<RowPlan> rows_of(size_t item) {
    return std::span(rows_).subspan(item * views_.size(), views_.size());
  }
  // A file that the kernels refused was planned, and one that could not be opened was not.
  [[nodiscard]] static bool was_planned(const Item& item) { return item.kind != nullptr; }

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
    bool has_pixels = false;
    for (size_t i = 0; i < items_.size(); ++i) {
      for (size_t view = 0; view < views_.size() && !items_[i].error; ++view) {
        const LoadOptions& rows = views_[view];
        request.post_decode.add(ops::resize::load_row_work(
            ops::resize::cropped(items_[i].target.view, rows_of(i)[view].source),
            {nullptr, rows.width, rows.height, pixel::channels_of(rows.mode), rows.dtype},
            rows.filter));
        has_pixels = has_pixels || items_[i].codec == nullptr;
      }
    }
    const Assignment assignment = assign_engines(*runtime_, items_, std::move(request));
    // The planner knows only files. Decoded pixels are resized where their rows are to be.
    decode_.on_gpu = assignment.choice.ends_on_gpu || (has_pixels && call_->device.is_cuda());
    workers_ = assignment.runtime->has_gpu() ? assignment.runtime : workers_;
  }

  // A loader's batch would hold its GPU memory for as long as the CPU takes over its slowest file.
  // So the few files that need the CPU are decoded first, beside those of the other batches.
  void decode_ahead() {
    constexpr size_t kMaxBytes = 32 * kMiB;
    ahead_.reset();
    if (!call_->budget || !decode_.on_gpu) {
      return;
    }
    const std::vector<Item*> for_cpu = select(items_, [](const Item& item) {
      return !item.error && item.codec != nullptr && item.engine == Engine::cpu && !item.loses_bits;
    });
    if (!for_cpu.empty() && StagedPixels::bytes_for(for_cpu) <= kMaxBytes) {
      ahead_.emplace(*workers_, for_cpu).decode(decoding_, *cancel_);
    }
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
        make_rows(first, count);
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
        if (was_planned(items_[i])) {  // The CPU may decode a file that the kernels refused.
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

  // Opens the next sources, until their files fill a round.
  void open_round() {
    const std::span<const Source> some =
        sources_.subspan(first_, std::min(sources_.size() - first_, kMaxSourcesInRound));
    items_.clear();
    items_.resize(some.size());
    rows_.assign(some.size() * views_.size(), {});
    FileMemory files(*resources_, resources_->device_for(false), some.size());
    std::atomic<size_t> opened = 0;
    std::atomic<size_t> file_bytes = 0;
    for_each_source(some, resources_->helpers, *cancel_, [&](size_t /*position*/) {
      if (file_bytes > round_bytes_) {
        return;
      }
      const size_t i = opened++;
      items_[i].error = failure_of([&] {
        std::unique_ptr<codec::FileReader> reader;
        if (const auto* pixels = detail::SourceOrigin::find<Image>(some[i])) {
          items_[i].image = std::make_unique<PixelSource>(*pixels, *resources_, runtime_->limits);
        } else {
          reader = open(some[i], decode_.decoders, runtime_->limits, files, *cancel_, items_[i]);
        }
        select_image(selecting_, first_ + i, items_[i]);
        if (decoding_.to_srgb) {
          plan_colors(runtime_->limits, items_[i]);
        }
        plan_source(*call_, views_, decoding_,
                    may_use_gpu() && options_->engine != Engine::hardware, first_ + i, items_[i],
                    rows_of(i));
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

  [[nodiscard]] gpu::Block lease_pixels(size_t bytes) const {
    if (!decode_.on_gpu) {
      return ops::Host(resources_->helpers, resources_->host_outputs, *cancel_).scratch(bytes);
    }
    gpu::OutputPool& pool = workers_->resources->device_outputs;
    return call_->budget ? pool.lease_temporary(bytes, all_batches_pixel_bytes_)
                         : pool.lease(bytes);
  }

  void place_pixels(std::span<Item> items, std::span<const size_t> offsets) {
    pixels_.reset();
    pixels_ = lease_pixels(offsets.back());
    for (size_t i = 0; i + 1 < offsets.size(); ++i) {
      Item& item = items[i];
      std::optional<ImageView> own;
      if (!item.error && item.codec == nullptr) {
        own = static_cast<const PixelSource&>(*item.image).in_place_of(item.target, decode_.on_gpu);
      }
      item.is_in_place = own.has_value();
      item.target.view = own.value_or(packed_at(pixels_.get() + offsets[i], item.target.view));
    }
    if (ahead_ && decode_.on_gpu) {
      const Item* end = items.data() + offsets.size() - 1;
      ahead_->upload(
          [&](Item* item) {
            const bool is_in_round = item >= items.data() && item < end;
            item->is_in_place = item->is_in_place || is_in_round;
            return is_in_round;
          },
          nullptr, *cancel_);
    }
  }

  // Decodes the items, and returns whether it has resized them too.
  bool decode_and_resize(size_t first, size_t count) {
    const std::span<Item> items = std::span(items_).subspan(first, count);
    std::vector<Item*> valid =
        select(items, [](const Item& item) { return !item.error && !item.is_in_place; });
    const auto is_for_kernels = [](const Item* item) { return item->engine == Engine::cuda; };
    // The caller has not asked for 8 bits, so a deeper image that they would show as black fails.
    const bool checks_depths = call_->needs_bytes && options_->dtype != DType::uint8 &&
                               std::ranges::any_of(valid, &Item::loses_bits);
    if (!decode_.on_gpu || !call_->device.is_cuda() || checks_depths ||
        !std::ranges::all_of(valid, is_for_kernels)) {
      run_engines(*workers_, items, decoding_, decode_, *cancel_);
      if (checks_depths) {
        check_depths(*workers_, items, decoding_, decode_, *cancel_);
      }
      return false;
    }
    load_on_gpu(*workers_, valid, decode_, rounds_of(first, count), call_->fence, *cancel_);
    std::erase_if(valid, [](const Item* item) { return !item->error; });
    if (is_automatic() && !valid.empty()) {
      decode_on_cpu(*workers_, valid, decode_, decoding_, *cancel_);
    }
    return valid.empty();
  }

  [[nodiscard]] std::vector<ViewRound> rounds_of(size_t first, size_t count) {
    std::vector<ViewRound> rounds;
    rounds.reserve(views_.size());
    for (size_t view = 0; view < views_.size(); ++view) {
      ViewRound& round = rounds.emplace_back(
          &views_[view], std::vector<const ops::tensor::RowSpec*>(count),
          std::vector<ImageView>(count), [=, this] { return rows_in_result(view, first, count); });
      for (size_t i = 0; i < count; ++i) {
        const Item& item = items_[first + i];
        if (!item.error) {
          const RowPlan& row = rows_of(first + i)[view];
          round.specs[i] = &row.spec;
          round.sources[i] = ops::resize::cropped(item.target.view, row.source);
        } else if (item.error->kind() == ErrorKind::out_of_memory && decode_.on_gpu &&
                   was_planned(item)) {
          throw Error(*item.error);  // The file is not at fault, and a smaller round may fit.
        }
      }
    }
    return rounds;
  }

  void note_outcomes(size_t first, size_t count) {
    for (size_t i = first; i < first + count; ++i) {
      const size_t index = first_ + i;
      if (Item& item = items_[i]; item.error) {
        errors_.emplace_back(*item.error, index, sources_[index].name());
      } else {
        made_by_ = std::max({made_by_, engine(), item.engine});
        warnings_[index] = item.take_warnings();
      }
    }
  }

  // Makes rows of decoded pixels on either engine, and brings them to the result's device.
  void make_rows(size_t first, size_t count) {
    std::vector<ViewRound> rounds = rounds_of(first, count);
    const bool uses_stream = decode_.on_gpu || call_->device.is_cuda() || call_->fence.event;
    if (!owned_stream_ && uses_stream) {
      owned_stream_ = workers_->resources->streams.borrow();
    }
    is_busy_ = true;
    if (call_->fence.event) {
      call_->fence.event->stream_wait(owned_stream_->get());
    }
    for (auto& [options, specs, sources, place_rows] : rounds) {
      const TensorView rows = place_rows();
      ImageList images;
      for (const ImageView& source : sources) {
        source.data == nullptr ? images.add_missing() : images.add(source);
      }
      const RunOptions run{.device = call_->device,
                           .engine = engine(),
                           .stream = uses_stream ? owned_stream_->get() : nullptr,
                           .out_tensors = {rows},
                           .poll = [this] { cancel_->check(); }};
      Operation operation(decode_.on_gpu ? *workers_ : *runtime_, run);
      operation.read(images);
      operation.write(rows.shape, rows.dtype);
      operation.run(ops::tensor::RowMaker(*options, std::move(specs)), {});
    }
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
  std::span<const LoadOptions> views_;
  size_t round_bytes_;
  // The bound on a round's pixels, which shrinks on a GPU that is nearly full.
  size_t max_pixel_bytes_ = round_bytes_;
  size_t all_batches_pixel_bytes_ = 0;  // What the budget lets a loader hold in decoded pixels.
  std::vector<Result> results_;
  bool is_placed_ = false;
  DecodeOptions decoding_;
  DecodeOptions selecting_;
  Call decode_;
  std::shared_ptr<gpu::OwnedStream> owned_stream_;
  bool is_busy_ = false;  // Whether the stream may be using `storage_` and `pixels_`.
  std::shared_ptr<detail::Storage> storage_;
  gpu::Block pixels_;
  // The last enumerator among the engines that worked on any row, so that an inexact engine shows.
  Engine made_by_ = std::max(options_->engine, Engine::cpu);
  size_t first_ = 0;  // The index of the round's first source.
  std::vector<Item> items_;
  std::optional<StagedPixels> ahead_;
  std::vector<RowPlan> rows_;  // Each item has a row for each view.
  u64 decoded_bytes_ = 0;
  std::vector<Error> errors_;
  std::vector<std::string> warnings_;
};

}  // namespace

LoadedViews load(const Runtime& runtime, std::span<const Source> sources, const LoadCall& call) {
  const gpu::DeviceScope scope(runtime.resources->device_for(false));
  return CancelToken::watch(call.options.poll, [&](CancelToken& cancel) {
    return LoadRun(runtime, sources, call, cancel)();
  });
}

}  // namespace pixrush::pipeline
