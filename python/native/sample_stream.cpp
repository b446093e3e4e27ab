#include "python/native/sample_stream.hpp"

#include "core/fail.hpp"
#include "python/native/package.hpp"

namespace pixrush::python {

void IterableStream::start(std::uint64_t epoch) {
  const nb::gil_scoped_acquire locked;
  iterator_ = open_(epoch);
  position_ = 0;
}

void IterableStream::read(std::size_t count, std::vector<LoaderSample>& samples) {
  const nb::gil_scoped_acquire locked;
  free_released();
  if (PyErr_CheckSignals() != 0) {
    throw nb::python_error();
  }
  for (size_t i = 0; i < count; ++i) {
    const nb::object item = nb::steal(PyIter_Next(iterator_.ptr()));
    if (item.is_valid()) {
      samples.push_back(sample_of(item));
    } else if (PyErr_Occurred() != nullptr) {
      throw nb::python_error();
    } else {
      return;
    }
  }
}

LoaderSample IterableStream::sample_of(nb::handle item) {
  const size_t position = position_++;
  if (nb::isinstance<nb::dict>(item)) {
    throw nb::type_error(concat("sample ", position,
                                " is a dict; yield (sample['image'], sample['label']) or the like")
                             .c_str());
  }
  const bool has_parts = nb::isinstance<nb::tuple>(item) || nb::isinstance<nb::list>(item);
  const nb::tuple parts = has_parts ? nb::tuple(item) : nb::make_tuple(item);
  if (parts.empty() || parts.size() > 3) {
    throw nb::type_error(
        concat("sample ", position, " has ", parts.size(),
               " parts, and is not a source, (source, label) or (source, label, mask)")
            .c_str());
  }
  const auto part = [&](size_t index) -> nb::object {
    const nb::object value = parts[index];
    const bool is_immutable = PyBytes_CheckExact(value.ptr()) ||
                              PyUnicode_CheckExact(value.ptr()) || PyLong_CheckExact(value.ptr());
    return is_immutable ? value : Package::converters["snapshot"](value);
  };
  auto kept = std::make_unique<Item>(
      Sources(nb::make_tuple(part(0)), {Sources::Role::load, context_, position}), std::nullopt,
      parts.size() > 1 ? part(1) : nb::none());
  LoaderSample sample{kept->sources.all()[0]};
  if (parts.size() > 2) {
    sample.mask =
        kept->mask
            .emplace(nb::make_tuple(part(2)), Sources::Use{Sources::Role::mask, context_, position})
            .all()[0];
  }
  // Any thread may release a sample, and taking the GIL for each would slow them all.
  sample.owner = std::shared_ptr<const Item>(kept.release(), [this](const Item* released) {
    const std::lock_guard lock(mutex_);
    released_.emplace_back(released);
  });
  return sample;
}

nb::handle IterableStream::label_of(const std::shared_ptr<const void>& owner) {
  return static_cast<const Item*>(owner.get())->label;
}

void IterableStream::free_released() {
  std::vector<std::unique_ptr<const Item>> items;
  const std::lock_guard lock(mutex_);
  items.swap(released_);
}

}  // namespace pixrush::python
