// load, submit_load and Loader.
#include <nanobind/stl/unique_ptr.h>

#include "python/native/calls.hpp"
#include "python/native/dlpack.hpp"
#include "python/native/run.hpp"

namespace pixrush::python {
namespace loading {
namespace {

// A loader, and the sources that it reads.
class HeldLoader {
 public:
  HeldLoader(Context& context, const nb::list& items, LoaderOptions options)
      : sources_(items),
        loader_(std::make_unique<Loader>(context,
                                         std::vector(sources_.all().begin(), sources_.all().end()),
                                         std::move(options))) {}
  HeldLoader(const HeldLoader&) = delete;
  HeldLoader& operator=(const HeldLoader&) = delete;
  ~HeldLoader() {
    const Unlocked unlocked;
    loader_.reset();
  }

  [[nodiscard]] Loader& loader() const { return *loader_; }

  // The parts of the batch, and the error if it is not to be given. None at an epoch's end.
  [[nodiscard]] nb::object next() const {
    try {
      const std::optional<LoaderBatch> batch =
          interruptibly(InfoOptions{}, [&](const auto& with) { return loader_->next(with.poll); });
      return batch ? parts_of(*batch, nullptr) : nb::none();
    } catch (const LoaderError& error) {
      return parts_of(error.batch(), &error);
    }
  }

 private:
  [[nodiscard]] nb::object parts_of(const LoaderBatch& batch, const Error* raised) const {
    std::vector<Source> sources(batch.errors.empty() ? 0 : batch.indices.size(),
                                Source::memory({}));
    for (size_t i = 0; i < batch.errors.size(); ++i) {
      sources[batch.errors[i].index().value_or(0)] = sources_.all()[batch.failed[i]];
    }
    static_assert(sizeof(Crop) == 4 * sizeof(std::int32_t) &&
                  sizeof(size_t) == sizeof(std::int64_t));
    return nb::make_tuple(results_of(batch, sources, nullptr), raw(batch.indices), raw(batch.crops),
                          raw(std::vector<u8>(batch.flips.begin(), batch.flips.end())),
                          raw(batch.failed),
                          raised != nullptr ? exception_for(*raised, sources) : nb::none());
  }

  template <class T>
  static nb::bytearray raw(const std::vector<T>& values) {
    return nb::bytearray(static_cast<const void*>(values.data()), values.size() * sizeof(T));
  }

  Sources sources_;
  std::unique_ptr<Loader> loader_;
};

void make_options(LoadOptions* self, int width, int height, std::string_view fit,
                  std::string_view filter, std::string_view order, std::optional<int> shorter_side,
                  std::vector<double> fill, const std::vector<std::array<int, 4>>& crops,
                  std::vector<bool> flips, std::string_view mode, bool channels_last,
                  std::string_view dtype, std::vector<float> mean, std::vector<float> std,
                  bool orient, bool partial, bool exact, std::optional<Color> background,
                  Name device, std::string_view engine, std::uintptr_t stream) {
  LoadOptions options{
      .width = width,
      .height = height,
      .fit = fit_named(fit),
      .filter = resampling_named(filter),
      .order = order_named(order),
      .shorter_side = shorter_side,
      .fill = std::move(fill),
      .crop = from_fields<Crop>(crops),
      .flip = std::move(flips),
      .mode = choose("mode", mode, {Mode::rgb, Mode::bgr, Mode::gray, Mode::rgba}),
      .layout = channels_last ? Layout::hwc : Layout::chw,
      .dtype =
          choose("dtype", dtype, {DType::uint8, DType::uint16, DType::float16, DType::float32}),
      .mean = std::move(mean),
      .std = std::move(std),
      .orient = orient,
      .partial = partial,
      .exact = exact,
      .background = background,
      .device = device_named(device),
      .engine = engine_named(engine),
      .stream = stream_numbered(stream)};
  std::construct_at(self, std::move(options));
}

void make_loader(HeldLoader* self, Context& context, const nb::list& items, const LoadOptions& load,
                 size_t batch_size, bool shuffle, u64 seed,
                 std::optional<std::array<double, 4>> crop, double flip, int rank, int world_size,
                 bool drop_last, int prefetch, std::string_view on_error) {
  LoaderOptions options{
      batch_size, load,
      {},         shuffle,
      seed,       {},
      flip,       rank,
      world_size, drop_last,
      prefetch,   choose("on_error", on_error, {OnError::raise, OnError::keep, OnError::replace})};
  if (crop) {
    options.random_crop = std::make_from_tuple<RandomCrop>(*crop);
  }
  std::construct_at(self, context, items, std::move(options));
}

// In the order of LoaderState's.
using StateFields = std::array<u64, 9>;

StateFields state_of(const HeldLoader& held) {
  const Unlocked unlocked;
  const LoaderState state = held.loader().state();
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

void resume(const HeldLoader& held, const StateFields& all) {
  const Unlocked unlocked;
  held.loader().resume(
      {all[0], all[1], all[2], all[3], all[4], all[5], all[6], all[7] != 0, all[8] != 0});
}

}  // namespace
}  // namespace loading

void bind_loading(nb::module_& module) {
  using loading::HeldLoader;
  nb::class_<LoadOptions>(module, "LoadOptions").def("__init__", loading::make_options);
  module.def("load", load, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def(
      "submit_load",
      [](Context& context, const nb::list& items, const LoadOptions& options, const Numbers* out) {
        return std::make_unique<Submitted>(context, items, options, out);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::keep_alive<0, 1>());
  nb::class_<HeldLoader>(module, "Loader")
      .def("__init__", loading::make_loader)
      .def("size", [](const HeldLoader& held) { return held.loader().size(); })
      .def("next", &HeldLoader::next)
      .def("set_epoch",
           [](const HeldLoader& held, u64 epoch) {
             const Unlocked unlocked;
             held.loader().set_epoch(epoch);
           })
      .def("state", loading::state_of)
      .def("resume", loading::resume);
}

}  // namespace pixrush::python
