// The bindings of load, submit_load and Loader.
#include <nanobind/stl/unique_ptr.h>

#include "python/native/calls.hpp"
#include "python/native/operator_call.hpp"
#include "python/native/options.hpp"

namespace pixrush::python {
namespace loading {
namespace {

// The loaded rows, the raw bytes of the indices, crops, flips and failed sources, and the error to
// raise instead of returning the batch.
using BatchParts = Tuple<LoadResults, nb::bytearray, nb::bytearray, nb::bytearray, nb::bytearray,
                         std::optional<ErrorObject>>;

// A loader, and the sources that it reads.
class LoaderHandle {
 public:
  LoaderHandle(Context& context, const nb::list& items, LoaderOptions options)
      : sources_(items),
        loader_(std::make_unique<Loader>(context,
                                         std::vector(sources_.all().begin(), sources_.all().end()),
                                         std::move(options))) {}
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
      const std::optional<LoaderBatch> batch =
          interruptibly(InfoOptions{}, [&](const auto& with) { return loader_->next(with.poll); });
      return batch ? std::optional(parts_of(*batch, nullptr)) : std::nullopt;
    } catch (const LoaderError& error) {
      return parts_of(error.batch(), &error);
    }
  }

 private:
  [[nodiscard]] BatchParts parts_of(const LoaderBatch& batch, const Error* raised) const {
    std::vector<Source> sources(batch.errors.empty() ? 0 : batch.indices.size(),
                                Source::memory({}));
    for (size_t i = 0; i < batch.errors.size(); ++i) {
      sources[batch.errors[i].index().value_or(0)] = sources_.all()[batch.failed[i]];
    }
    static_assert(sizeof(Crop) == 4 * sizeof(std::int32_t) &&
                  sizeof(size_t) == sizeof(std::int64_t));
    return nb::make_tuple(
        results_of(batch, sources, nullptr), raw(batch.indices), raw(batch.crops),
        raw(std::vector<u8>(batch.flips.begin(), batch.flips.end())), raw(batch.failed),
        raised != nullptr ? nb::object(exception_for(*raised, sources)) : nb::none());
  }

  template <class T>
  static nb::bytearray raw(const std::vector<T>& values) {
    return nb::bytearray(static_cast<const void*>(values.data()), values.size() * sizeof(T));
  }

  Sources sources_;
  std::unique_ptr<Loader> loader_;
};

void make_load_options(LoadOptions* self, const Keywords& keywords, size_t num_images,
                       std::uintptr_t stream) {
  std::construct_at(self, read_options<LoadOptions>(keywords, num_images))->stream =
      stream_from_handle(stream);
}

void make_loader(LoaderHandle* self, Context& context, const AnyList& items,
                 const LoadOptions& load, std::optional<std::array<double, 4>> random_crop,
                 const Keywords& keywords) {
  auto options = read_options<LoaderOptions>(keywords);
  options.load = load;
  if (random_crop) {
    options.random_crop = std::make_from_tuple<RandomCrop>(*random_crop);
  }
  std::construct_at(self, context, items, std::move(options));
}

// The members of LoaderState, in their order.
using StateFields = std::array<u64, 9>;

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
          state.drop_last ? 1U : 0U};
}

void resume(const LoaderHandle& handle, const StateFields& all) {
  const GilRelease released;
  handle.loader().resume(
      {all[0], all[1], all[2], all[3], all[4], all[5], all[6], all[7] != 0, all[8] != 0});
}

}  // namespace
}  // namespace loading

void bind_loading(nb::module_& module) {
  using loading::LoaderHandle;
  nb::class_<LoadOptions>(module, "LoadOptions").def("__init__", loading::make_load_options);
  module.def("load", load, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("load_one", load_one);
  module.def(
      "submit_load",
      [](Context& context, const AnyList& items, const LoadOptions& options,
         const TensorArgument* out) {
        return std::make_unique<PendingCall>(context, items, options, out);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::keep_alive<0, 1>());
  nb::class_<LoaderHandle>(module, "Loader")
      .def("__init__", loading::make_loader)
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
