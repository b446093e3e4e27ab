#include "python/native/operator_call.hpp"

#include "core/fail.hpp"
#include "python/native/options.hpp"

namespace pixrush::python {
namespace {

template <class T, class... Arguments>
T converted(const char* converter, const Arguments&... arguments) {
  return nb::cast<T>(Package::converters[converter](arguments...));
}

// Returns the first of the arguments' values that is present.
template <class ValueOf>
auto first_among(const Run::Arguments& in, const Run::Arguments& out, const ValueOf& value_of) {
  decltype(value_of(*in.images[0])) value;
  for (const Run::Arguments* side : {&in, &out}) {
    for (const ImageArgument* images : side->images) {
      value = value ? value : value_of(*images);
    }
    for (const TensorArgument* tensor : side->tensors) {
      value = value ? value : value_of(*tensor);
    }
  }
  return value;
}

}  // namespace

OperatorCall::OperatorCall(const Keywords& options, nb::handle accepted) {
  static const nb::handle keys_name = interned("__optional_keys__");
  const nb::object known = nb::getattr(accepted, keys_name);
  for (const auto [key, value] : options) {
    if (PySet_Contains(known.ptr(), key.ptr()) != 1) {
      Package::converters["check_keywords"](options, known);
    }
    read_keyword(nb::cast<std::string_view>(key), value);
  }
}

void OperatorCall::read_keyword(std::string_view name, nb::handle value) {
  if (name == "out") {
    out_ = nb::borrow(value);
  } else if (name == "device") {
    device_ = converted<std::optional<std::string>>("device", value);
  } else if (name == "engine") {
    engine_ = converted<std::string>("text", name, value);
  } else if (name == "stream") {
    named_stream_ = stream_from_handle(converted<std::optional<std::uintptr_t>>("stream", value));
  } else if (name == "layout") {
    channels_first_ = converted<bool>("is_channels_first", value);
  } else if (name == "workspace" && !value.is_none()) {
    Package::converters["check_class"](name, value, Package::workspace);
    workspace_ = nb::cast<Workspace>(native_of(value));
  }
}

const ImageArgument& OperatorCall::add_input(nb::handle images, nb::handle mode) {
  const std::optional<Mode> named =
      mode.is_none()
          ? std::nullopt
          : std::optional(pixel_mode_named(converted<std::string>("text", "mode", mode)));
  const ImageArgument& argument = images_.emplace_back(
      images, false, ImageArgument::Description{named, channels_first_, false, named_stream_});
  if (inputs_.images.empty() && images.type().is(Package::batch)) {
    input_errors_ = images.attr("errors");
  }
  inputs_.images.push_back(&argument);
  return argument;
}

TensorArgument OperatorCall::tensor_argument(std::string_view name, nb::handle array,
                                             bool is_output, bool takes_channels_last) const {
  return {nb::isinstance(array, Package::tensor) ? native_of(array) : nb::borrow(array), name,
          is_output, named_stream_, takes_channels_last};
}

const TensorArgument& OperatorCall::add_input_tensor(std::string_view name, nb::handle array) {
  return *inputs_.tensors.emplace_back(&tensors_.emplace_back(tensor_argument(name, array, false)));
}

void OperatorCall::add_output(nb::handle out, size_t count, bool single) {
  if (out.is_none()) {
    return;
  }
  const ImageArgument& argument = images_.emplace_back(
      out, !single, ImageArgument::Description{{}, false, true, named_stream_});
  if (argument.size() != count) {
    fail(ErrorKind::invalid_argument, "there are ", argument.size(), " outputs for ", count,
         " images",
         argument.has_arrays() && !single ? "; the first axis of an array counts its images" : "");
  }
  outputs_.images.push_back(&argument);
}

void OperatorCall::add_output_tensors(size_t count) {
  if (out_.is_none()) {
    return;
  }
  const nb::object arrays =
      count == 1 ? nb::object(nb::make_tuple(out_)) : Package::converters["as_list"](out_);
  if (arrays.is_none() || nb::len(arrays) != count) {
    fail(ErrorKind::invalid_argument, "out must be a tuple of ", count, " arrays");
  }
  for (const nb::handle array : arrays) {
    outputs_.tensors.push_back(&tensors_.emplace_back(tensor_argument("out", array, true)));
  }
}

std::optional<std::string> OperatorCall::gpu() const {
  const std::optional<Device> found = first_among(inputs_, outputs_, [](const auto& argument) {
    return argument.device().is_cuda() ? std::optional(argument.device()) : std::nullopt;
  });
  if (found) {
    return to_string(*found);
  }
  if (device_.value_or("cpu") != "cpu") {
    return device_;
  }
  return engine_ == "cuda" || engine_ == "hardware" ? std::optional("cuda") : std::nullopt;
}

Stream OperatorCall::stream(const TensorArgument* other) const {
  const auto library_stream = [](const auto& argument) {
    return argument.operand().library_stream();
  };
  const std::optional<Stream> found =
      named_stream_ ? named_stream_ : first_among(inputs_, outputs_, library_stream);
  return found.value_or(other != nullptr ? library_stream(*other).value_or(nullptr) : nullptr);
}

bool OperatorCall::has_pinned() const {
  return std::ranges::any_of(images_, &ImageArgument::has_pinned);
}

void OperatorCall::start(nb::handle owner, bool takes_stacks) {
  static const nb::handle method_name = interned("_context_for");
  check_description(inputs_.images);
  context_ = owner.attr(method_name)(nb::find(this));
  run_.emplace(nb::cast<Context&>(context_),
               RunOptions{.device = device_named(device_),
                          .engine = engine_named(engine_),
                          .stream = stream(),
                          .workspace = workspace_},
               inputs_, outputs_, takes_stacks);
}

size_t OperatorCall::add_per_image(nb::handle images, nb::handle mode) {
  const ImageArgument& in = add_input(images, mode);
  add_output(out_, in.size(), in.is_single());
  return in.size();
}

void OperatorCall::start_per_image(nb::handle owner, nb::handle images, nb::handle mode,
                                   bool takes_stacks) {
  add_per_image(images, mode);
  start(owner, takes_stacks);
}

AnyObject OperatorCall::wrap(Batch batch) {
  std::optional<Device> device;
  for (size_t i = 0; !device && i < batch.size(); ++i) {
    device = batch.ok(i) ? std::optional(batch[i].device()) : std::nullopt;
  }
  ImageEntries entries = run().wrap(std::move(batch));
  if (device && inputs_.images[0]->is_single()) {
    return nb::borrow<AnyObject>(Package::image(entries.handle(0)));
  }
  if (!device) {
    device = device_ == "cpu" || !gpu() ? Device::cpu() : nb::cast<Context&>(context_).device();
  }
  const nb::list errors = input_errors_.is_valid() && nb::len(input_errors_) > 0
                              ? steal_or_throw<nb::list>(PySequence_List(input_errors_.ptr()))
                              : exceptions_for(entries.errors(), {});
  return nb::borrow<AnyObject>(Package::batch(std::move(entries), errors, to_string(*device)));
}

AnyList OperatorCall::wrap(Pyramid pyramid) {
  nb::list levels;
  for (Batch& level : pyramid) {
    levels.append(wrap(std::move(level)));
  }
  return levels;
}

ImageHandle OperatorCall::wrap(const Image& image) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): The one entry has an image.
  return run().wrap(Batch({image}, {})).handle(0).value();
}

void bind_operator_call(nb::module_& module) {
  nb::class_<Workspace>(module, "Workspace")
      .def(nb::init<>())
      .def_prop_ro("bytes", &Workspace::bytes);

  using Call = OperatorCall;
  const auto any = [] { return nb::arg().none(); };
  nb::class_<Call>(module, "Call")
      .def(nb::init<const Keywords&, nb::handle>())
      .def_rw("device", &Call::device_, nb::for_setter(any()))
      .def_ro("engine", &Call::engine_)
      .def_ro("out", &Call::out_)
      .def_rw("takes_any_gpu", &Call::takes_any_gpu_)
      .def_prop_ro("has_stream", [](const Call& call) { return call.named_stream_.has_value(); })
      .def("add_input", &Call::add_input, any(), any(), nb::rv_policy::reference_internal)
      .def("add_input_tensor", &Call::add_input_tensor, nb::arg(), any(),
           nb::rv_policy::reference_internal)
      .def("add_output", &Call::add_output, any(), nb::arg(), nb::arg())
      .def("add_output_tensors", &Call::add_output_tensors)
      .def("tensor_argument", &Call::tensor_argument, nb::arg(), any(), nb::arg(),
           nb::arg("takes_channels_last") = false)
      .def("gpu", &Call::gpu)
      .def("has_pinned", &Call::has_pinned)
      .def(
          "stream",
          [](const Call& call, const TensorArgument* other) {
            return std::bit_cast<std::uintptr_t>(call.stream(other));
          },
          any())
      .def(
          "start",
          [](Call& call, nb::handle owner, bool takes_stacks) {
            call.start(owner, takes_stacks);
            return &call;
          },
          nb::arg("owner"), nb::arg("takes_stacks") = false, nb::rv_policy::reference);
}

}  // namespace pixrush::python
