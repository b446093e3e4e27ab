// pixrush._core, the native module under the Python package. Streams cross it as CUDA's handles,
// and devices as their names. The build generates _core.pyi from these bindings.
#include <nanobind/ndarray.h>

#include <algorithm>

#include "cli/common/values.hpp"
#include "cli/run.hpp"
#include "core/bytes.hpp"
#include "core/fail.hpp"
#include "core/views.hpp"
#include "formats/registry.hpp"
#include "gpu/driver/devices.hpp"
#include "python/native/arrow.hpp"
#include "python/native/calls.hpp"
#include "python/native/dlpack.hpp"
#include "python/native/operator_call.hpp"
#include "python/native/options.hpp"

namespace pixrush::python {
namespace {

void bind_images(nb::module_& module) {
  nb::class_<ImageHandle>(module, "Image")
      .def_prop_ro("shape",
                   [](const ImageHandle& handle) {
                     const ImageView& view = handle.image.view();
                     return std::tuple(view.height, view.width, view.channels);
                   })
      .def_prop_ro("width", [](const ImageHandle& handle) { return handle.image.width(); })
      .def_prop_ro("height", [](const ImageHandle& handle) { return handle.image.height(); })
      .def("planes",
           [](const ImageHandle& handle) {
             List<ImageHandle> planes;
             while (planes.size() < handle.image.planes().size()) {
               planes.append(
                   ImageHandle{handle.image.plane(planes.size()), handle.memory, handle.borrowed});
             }
             return planes;
           })
      .def_prop_ro("dtype",
                   [](const ImageHandle& handle) { return to_string(handle.image.dtype()); })
      .def_prop_ro("mode", [](const ImageHandle& handle) { return to_string(handle.image.mode()); })
      .def_prop_ro("bits", [](const ImageHandle& handle) { return handle.image.bits(); })
      .def_prop_ro("gpu", [](const ImageHandle& handle) { return handle.image.device().index(); })
      .def_prop_ro("engine",
                   [](const ImageHandle& handle) { return to_string(handle.image.engine()); })
      .def_prop_ro("warning",
                   [](const ImageHandle& handle) { return text_of(handle.image.warning()); })
      .def("copy", [](const ImageHandle& handle, OptionalName device, std::uintptr_t stream) {
        handle.memory->stream_wait(stream_from_handle(stream), false);
        const GilRelease released;
        const Image copy = handle.image.copy(device_named(device), stream_from_handle(stream));
        return ImageHandle{copy, Memory::of_completed(copy)};
      });

  nb::class_<ImageEntries>(module, "ImageEntries")
      .def("__len__", &ImageEntries::size)
      .def("list", &ImageEntries::list)
      .def("share", &ImageEntries::share);

  nb::class_<Array>(module, "Array")
      .def_prop_ro("address",
                   [](const Array& array) { return std::bit_cast<std::uintptr_t>(array.data); })
      .def_ro("shape", &Array::shape)
      .def_ro("strides_bytes", &Array::strides_bytes)
      .def("stream_wait",
           [](const Array& array, std::uintptr_t stream) {
             array.memory->stream_wait(stream_from_handle(stream), true);
           })
      .def("wait", [](const Array& array) { array.memory->wait(); })
      .def("to_dlpack", export_dlpack)
      .def("to_numpy", to_numpy);
  module.def("share_as_array", share_as_array);
  module.def("to_numpy", [](const List<std::optional<ImageHandle>>& images) {
    List<std::optional<NumpyArray>> arrays;
    for (const nb::handle image : images) {
      image.is_none() ? arrays.append(image)
                      : arrays.append(to_numpy(array_of(nb::cast<const ImageHandle&>(image))));
    }
    return arrays;
  });

  nb::class_<ImageArgument::Description>(module, "ImageDescription")
      .def("__init__", [](ImageArgument::Description* self, OptionalName mode, bool channels_first,
                          bool is_output, std::optional<std::uintptr_t> stream) {
        std::construct_at(self, mode ? std::optional(pixel_mode_named(*mode)) : std::nullopt,
                          channels_first, is_output, stream_from_handle(stream));
      });
  nb::class_<ImageArgument>(module, "ImageArgument")
      .def(nb::init<nb::handle, bool, const ImageArgument::Description&>(), nb::arg().none(),
           nb::arg(), nb::arg())
      .def_prop_ro("count", &ImageArgument::size)
      .def_prop_ro("library_stream",
                   [](const ImageArgument& images) {
                     return handle_of_stream(images.operand().library_stream());
                   })
      .def_prop_ro("single", &ImageArgument::is_single)
      .def_prop_ro("has_pinned", &ImageArgument::has_pinned)
      .def("check_description",
           [](const ImageArgument* images) { check_description({&images, 1}); })
      .def_prop_ro("device",
                   [](const ImageArgument& images) { return to_string(images.device()); });
}

void bind_package(nb::module_& module) {
  module.def(
      "set_converters", [](nb::kwargs by_name) { Package::converters = by_name.release(); },
      nb::sig("def set_converters(**converters: collections.abc.Callable[..., object]) -> None"));
  module.def("set_result_classes",
             [](nb::type_object info, nb::type_object level, nb::type_object file) {
               Package::level = level.release();
               Package::info = info.release();
               Package::file = file.release();
             });
  module.def("set_operand_classes", [](nb::type_object image, nb::type_object batch,
                                       nb::type_object tensor, nb::type_object workspace) {
    Package::image = image.release();
    Package::batch = batch.release();
    Package::tensor = tensor.release();
    Package::workspace = workspace.release();
  });
}

void bind_options(nb::module_& module) {
  nb::class_<DecodeOptions>(module, "DecodeOptions")
      .def("__init__", [](DecodeOptions* self, const Keywords& keywords, size_t num_images,
                          std::uintptr_t stream) {
        std::construct_at(self, read_options<DecodeOptions>(keywords, num_images))->stream =
            stream_from_handle(stream);
      });

  nb::class_<Limits> limits(module, "Limits");
  limits.def("__init__", [](Limits* self, const Keywords& keywords) {
    std::construct_at(self, read_options<Limits>(keywords));
  });
  options::for_each_field<Limits>(
      [&](const auto& field) { limits.def_ro(std::string(field.name).c_str(), field.member); });
  module.attr("DEFAULT_WORKSPACE_BYTES") = ContextOptions().workspace_bytes;
}

int get_file_buffer(PyObject* self, Py_buffer* buffer, int flags) {
  const Bytes bytes = nb::inst_ready(self) ? nb::inst_ptr<EncodedFile>(self)->bytes() : Bytes();
  return PyBuffer_FillInfo(buffer, self, const_cast<u8*>(bytes.data()), std::ssize(bytes), 1,
                           flags);
}

void bind_encoding(nb::module_& module) {
  static const std::array<PyType_Slot, 2> slots = {
      {{Py_bf_getbuffer, reinterpret_cast<void*>(get_file_buffer)}, {0, nullptr}}};
  nb::class_<EncodedFile>(module, "File", nb::type_slots(slots.data()))
      .def_prop_ro(
          "engine", [](const EncodedFile& file) { return to_string(file.engine()); },
          "The engine that made the file: `cuda` or `cpu`.");

  nb::class_<EncodeRequest>(module, "EncodeRequest")
      .def("__init__", [](EncodeRequest* self, std::string_view format, const Keywords& keywords,
                          size_t num_images, std::uintptr_t stream) {
        const Format named = formats::format_named(format);
        OptionReader reader(num_images);
        auto options = reader.read<EncodeOptions>(keywords);
        options.stream = stream_from_handle(stream);
        std::construct_at(self, named, std::move(options), reader.take_buffers());
      });
}

void bind_context(nb::module_& module) {
  nb::class_<Context>(module, "Context")
      .def("__init__",
           [](Context* self, const Keywords& keywords, const Limits& limits) {
             auto options = read_options<ContextOptions>(keywords);
             options.limits = limits;
             const GilRelease released;
             std::construct_at(self, options);
           })
      .def_prop_ro("device", [](const Context& context) { return to_string(context.device()); })
      .def_prop_ro("threads", &Context::threads)
      .def_prop_ro("gpu_problem", &Context::gpu_problem)
      .def("memory_use",
           [](const Context& context) {
             const MemoryUse use = context.memory_use();
             return std::tuple(use.workspace_bytes, use.pinned_bytes, use.output_bytes);
           })
      .def("release_memory",
           [](Context& context) {
             {
               const GilRelease released;
               context.release_memory();
             }
             if (context.device().is_cuda()) {
               reclaim_memory();
             }
           })
      .def("allocate_pinned",
           [](Context& context, size_t bytes) {
             const nb::object owner = nb::cast(context.allocate_pinned(bytes));
             return nb::ndarray<nb::numpy, u8>(nb::cast<PinnedBuffer&>(owner).bytes().data(),
                                               {bytes}, owner);
           })
      .def("decode", decode, nb::arg(), nb::arg(), nb::arg().none())
      .def("decode_one", decode_one)
      .def("encode", encode)
      .def("info", info)
      .def(
          "transfer",
          [](Context& context, const ImageArgument& images, bool is_upload, std::uintptr_t stream,
             const ImageArgument* out) {
            return transfer(context, images, is_upload, stream_from_handle(stream), out);
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  const nb::class_<PinnedBuffer> pinned(module, "PinnedBuffer");

  nb::class_<PendingCall>(module, "PendingCall")
      .def(nb::init<Context&, const AnyList&, DecodeOptions, const ImageArgument*>(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg().none(), nb::keep_alive<1, 2>())
      .def(nb::init<Context&, const ImageArgument&, const EncodeRequest&>(), nb::keep_alive<1, 2>())
      .def("wait", &PendingCall::wait)
      .def("take", &PendingCall::take);
}

List<nb::bytes> files_of(const std::vector<MjpegFrame>& frames) {
  nb::list files;
  for (const MjpegFrame& frame : frames) {
    files.append(nb::bytes(frame.bytes.data(), frame.bytes.size()));
  }
  return files;
}

// The splitter is fast enough to keep the GIL, which then guards it against other threads.
void bind_splitter(nb::module_& module) {
  using Chunk = nb::ndarray<const u8, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  nb::class_<MjpegSplitter>(module, "MjpegSplitter")
      .def(nb::init<size_t>())
      .def(
          "feed",
          [](MjpegSplitter& splitter, const Chunk& chunk) {
            return files_of(splitter.feed({chunk.data(), chunk.size()}));
          },
          nb::sig("def feed(self, chunk: memoryview, /) -> list[bytes]"))
      .def("finish", [](MjpegSplitter& splitter) { return files_of(splitter.finish()); })
      .def_prop_ro("dropped", &MjpegSplitter::dropped);
  module.attr("DEFAULT_MAX_FRAME_BYTES") = MjpegSplitter::kDefaultMaxFrameBytes;
}

void bind_functions(nb::module_& module) {
  module.def("count_gpus", [] {
    const GilRelease released;
    const GpuCensus census = find_gpus();
    return std::pair(census.count, census.problem);
  });
  // Returns the device's name with its index. This starts CUDA only if the device is a GPU.
  module.def("resolve_device", [](std::string_view name) {
    const Device device = Device::parse(name);
    return to_string(device.is_cuda() ? Device::cuda(gpu::require_gpu(device)) : device);
  });
  module.def("current_gpu", gpu::driver::current_device);
  module.def("has_started", [](std::string_view gpu) {
    return (gpu::driver::started_gpus() >> Device::parse(gpu).index() & 1) != 0;
  });
  module.def(
      "is_buffer", [](nb::handle object) { return PyObject_CheckBuffer(object.ptr()) != 0; },
      nb::arg().none());
  module.def("parse_color", cli::parse_color);
  module.def("run_command", [](const std::vector<nb::bytes>& arguments) {
    std::vector<const char*> argv(arguments.size() + 1);
    std::ranges::transform(arguments, argv.begin(), &nb::bytes::c_str);
    return cli::run(static_cast<int>(arguments.size()), argv.data());
  });
}

void raise_as_python_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object exception = exception_for(error);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

}  // namespace
}  // namespace pixrush::python

NB_MODULE(_core, module) {  // NOLINT
  using namespace pixrush::python;
  nb::set_leak_warnings(false);  // Other libraries hold exported images past the end.
  nb::register_exception_translator(raise_as_python_error);
  module.attr("VERSION") = pixrush::version();
  bind_package(module);
  bind_images(module);
  bind_options(module);
  bind_encoding(module);
  bind_context(module);
  bind_splitter(module);
  bind_functions(module);
  bind_tensors(module);
  bind_operator_call(module);
  bind_operators(module);
  bind_loading(module);
  bind_loader(module);
  bind_arrow(module);
  bind_expecting(module);
}
