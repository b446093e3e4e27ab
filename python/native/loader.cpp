// The bindings of Loader.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/unique_ptr.h>

#include "python/native/calls.hpp"
#include "python/native/operator_call.hpp"
#include "python/native/options.hpp"
#include "python/native/sample_stream.hpp"

namespace pixrush::python {
namespace loading {
namespace {

// Returns the raw bytes of value_of(entry) for each entry, which NumPy then reads.
template <class Entries, class ValueOf = std::identity>
nb::bytearray raw(const Entries& entries, ValueOf value_of = {}) {
  using Value = std::decay_t<std::invoke_result_t<ValueOf, typename Entries::value_type>>;
  nb::bytearray bytes;
  bytes.resize(entries.size() * sizeof(Value));
  std::transform(entries.begin(), entries.end(), static_cast<Value*>(bytes.data()),
                 [&](const auto& entry) -> Value { return std::invoke(value_of, entry); });
  return bytes;
}

TensorHandle handle_of(const Tensor& tensor) { return {tensor, Memory::of_completed(tensor)}; }

using Steps = std::vector<std::pair<std::string_view, double>>;

// What was drawn for one view's rows. It holds no tensors.
struct Records {
  std::vector<RowRecord> rows;

  [[nodiscard]] std::vector<Steps> steps() const {
    std::vector<Steps> all(rows.size());
    for (size_t row = 0; row < rows.size(); ++row) {
      for (const auto [kind, value] : rows[row].steps) {
        all[row].emplace_back(to_string(kind), value);
      }
    }
    return all;
  }
};

using ViewParts = std::tuple<TensorHandle, std::optional<TensorHandle>, Records>;

// One batch as Python's objects.
struct BatchParts {
  LoadResults results;
  std::vector<ViewParts> views{};
  nb::bytearray indices;
  nb::bytearray repeated;
  nb::bytearray failed;
  nb::bytearray labels;
  AnyList stream_labels{};
  List<nb::str> keys{};
  List<List<std::optional<nb::bytes>>> members{};  // Each member has a list of the rows.
  std::optional<ErrorObject> error{};  // The error to raise instead of returning the batch.
};

BatchParts parts_of(LoaderBatch batch, const Error* raised) {
  std::vector<Source> sources(batch.errors.empty() ? 0 : batch.indices.size(), Source::memory({}));
  for (size_t i = 0; i < batch.errors.size(); ++i) {
    sources[batch.errors[i].index().value_or(0)] = batch.failed_sources[i];
  }
  static_assert(sizeof(size_t) == sizeof(std::int64_t));
  BatchParts parts{.results = results_of(batch, sources, nullptr),
                   .indices = raw(batch.indices),
                   .repeated = raw(batch.repeated, [](bool is_repeated) { return is_repeated; }),
                   .failed = raw(batch.failed),
                   .labels = raw(batch.labels)};
  for (ViewBatch& view : batch.views) {
    parts.views.emplace_back(handle_of(view.tensor),
                             view.masks ? std::optional(handle_of(*view.masks)) : std::nullopt,
                             Records{std::move(view.rows)});
  }
  for (const std::shared_ptr<const void>& owner : batch.owners) {
    parts.stream_labels.append(IterableStream::label_of(owner));
  }
  for (const std::string& key : batch.keys) {
    parts.keys.append(text_of(key));
  }
  for (size_t member = 0; !batch.members.empty() && member < batch.members[0].size(); ++member) {
    nb::list rows;
    for (const auto& row : batch.members) {
      const std::optional<std::vector<u8>>& bytes = row[member];
      rows.append(bytes ? nb::object(nb::bytes(bytes->data(), bytes->size())) : nb::none());
    }
    parts.members.append(rows);
  }
  if (raised != nullptr) {
    parts.error = exception_for(*raised, sources);
  }
  return parts;
}

// A loader, and the Python objects that it reads.
class LoaderHandle {
 public:
  LoaderHandle(Context& context, const AnyList& items, const AnyList& masks, LoaderOptions options)
      : sources_(std::in_place, items, Sources::Use{Sources::Role::load, &context, 0}),
        masks_(std::in_place, masks, Sources::Use{Sources::Role::mask, &context, 0}) {
    options.masks.assign(masks_->all().begin(), masks_->all().end());
    loader_ = std::make_unique<Loader>(
        context, std::vector(sources_->all().begin(), sources_->all().end()), std::move(options));
  }
  LoaderHandle(Context& context, nb::object open, LoaderOptions options)
      : stream_(std::make_shared<IterableStream>(context, std::move(open))),
        loader_(std::make_unique<Loader>(Loader::stream(context, stream_, std::move(options)))) {}
  LoaderHandle(Context& context, const std::vector<std::filesystem::path>& paths,
               ShardOptions shards, const LoaderOptions& options)
      : loader_(interruptibly(std::move(shards), [&](const ShardOptions& with) {
          return std::make_unique<Loader>(Loader::shards(context, paths, with, options));
        })) {}
  LoaderHandle(const LoaderHandle&) = delete;
  LoaderHandle& operator=(const LoaderHandle&) = delete;
  ~LoaderHandle() {
    const GilRelease released;
    loader_.reset();
  }

  [[nodiscard]] Loader& loader() const { return *loader_; }

  // Returns nothing at the end of an epoch.
  [[nodiscard]] std::optional<BatchParts> next() const {
    try {
      std::optional<LoaderBatch> batch =
          interruptibly(InfoOptions{}, [&](const auto& with) { return loader_->next(with.poll); });
      if (stream_) {
        stream_->free_released();
      }
      return batch ? std::optional(parts_of(std::move(*batch), nullptr)) : std::nullopt;
    } catch (const LoaderError& error) {
      return parts_of(error.batch(), &error);
    }
  }

 private:
  std::optional<Sources> sources_;
  std::optional<Sources> masks_;
  std::shared_ptr<IterableStream> stream_;
  std::unique_ptr<Loader> loader_;
};

void make_loader_options(LoaderOptions* self, const LoadOptions& load, const Keywords& keywords) {
  std::construct_at(self, read_options<LoaderOptions>(keywords))->load = load;
}

// The members of LoaderState, in their order.
using StateFields = std::array<u64, 10>;

StateFields state_of(const LoaderHandle& handle) {
  const GilRelease released;
  const LoaderState state = handle.loader().state();
  return {state.version,
          state.epoch,
          state.batch,
          state.sources,
          state.batch_size,
          state.world_size,
          state.seed,
          state.shuffle ? 1U : 0U,
          state.drop_last ? 1U : 0U,
          state.shuffle_buffer};
}

void resume(const LoaderHandle& handle, const StateFields& all) {
  const GilRelease released;
  handle.loader().resume(
      {all[0], all[1], all[2], all[3], all[4], all[5], all[6], all[7] != 0, all[8] != 0, all[9]});
}

void bind_batches(nb::module_& module) {
  static_assert(sizeof(Crop) == 4 * sizeof(std::int32_t));
  const auto field = [](auto member) {
    return [member](const Records& records) { return raw(records.rows, member); };
  };
  nb::class_<Records>(module, "Records")
      .def("crops", field(&RowRecord::crop))
      .def("flips", field(&RowRecord::flip))
      .def("erased", field(&RowRecord::erased))
      .def("transforms", field(&RowRecord::transform))
      .def("steps", &Records::steps);
  nb::class_<BatchParts>(module, "BatchParts")
      .def_ro("results", &BatchParts::results)
      .def("take_views", [](BatchParts& parts) { return std::move(parts.views); })
      .def_ro("indices", &BatchParts::indices)
      .def_ro("repeated", &BatchParts::repeated)
      .def_ro("failed", &BatchParts::failed)
      .def_ro("labels", &BatchParts::labels)
      .def_ro("stream_labels", &BatchParts::stream_labels)
      .def_ro("keys", &BatchParts::keys)
      .def_ro("members", &BatchParts::members)
      .def_ro("error", &BatchParts::error);
}

}  // namespace
}  // namespace loading

void bind_loader(nb::module_& module) {
  using loading::LoaderHandle;
  loading::bind_batches(module);
  nb::class_<LoaderOptions>(module, "LoaderOptions").def("__init__", loading::make_loader_options);
  nb::class_<LoaderHandle>(module, "Loader")
      .def(nb::init<Context&, const AnyList&, const AnyList&, LoaderOptions>())
      .def_static(
          "stream",
          [](Context& context, nb::object open, LoaderOptions options) {
            return std::make_unique<LoaderHandle>(context, std::move(open), std::move(options));
          },
          nb::keep_alive<0, 1>())
      .def_static(
          "shards",
          [](Context& context, const std::vector<std::filesystem::path>& paths, std::string image,
             std::string mask, std::vector<std::string> members, const LoaderOptions& options) {
            return std::make_unique<LoaderHandle>(
                context, paths, ShardOptions{std::move(image), std::move(mask), std::move(members)},
                options);
          })
      .def("size", [](const LoaderHandle& handle) { return handle.loader().size(); })
      .def("next", &LoaderHandle::next)
      .def("set_epoch",
           [](const LoaderHandle& handle, u64 epoch) {
             const GilRelease released;
             handle.loader().set_epoch(epoch);
           })
      .def("state", loading::state_of)
      .def("resume", loading::resume);
}

}  // namespace pixrush::python
