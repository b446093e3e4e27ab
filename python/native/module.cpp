// pixrush._core, on which the package's Python is built. _core.pyi describes it.
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "cli/common/values.hpp"
#include "cli/run.hpp"
#include "core/bytes.hpp"
#include "core/fail.hpp"
#include "core/views.hpp"
#include "gpu/driver/devices.hpp"
#include "python/native/calls.hpp"
#include "python/native/dlpack.hpp"
#include "python/native/run.hpp"

namespace pixrush::python {
namespace {

ColorSpace colorspace_named(std::string_view name) {
  using enum ColorSpace;
  return choose("colorspace", name, {automatic, gray, ycbcr, rgb, cmyk, ycck});
}

void bind_images(nb::module_& module) {
  nb::class_<HeldImage>(module, "Image")
      .def_prop_ro("shape",
                   [](const HeldImage& held) {
                     const ImageView& view = held.image.view();
                     return nb::make_tuple(view.height, view.width, view.channels);
                   })
      .def_prop_ro("width", [](const HeldImage& held) { return held.image.width(); })
      .def_prop_ro("height", [](const HeldImage& held) { return held.image.height(); })
      .def(
          "planes",
          [](const HeldImage& held) {
            nb::list planes;
            while (planes.size() < held.image.planes().size()) {
              planes.append(HeldImage{held.image.plane(planes.size()), held.memory, held.borrowed});
            }
            return planes;
          })
      .def_prop_ro("dtype", [](const HeldImage& held) { return to_string(held.image.dtype()); })
      .def_prop_ro("mode", [](const HeldImage& held) { return to_string(held.image.mode()); })
      .def_prop_ro("bits", [](const HeldImage& held) { return held.image.bits(); })
      .def_prop_ro("gpu", [](const HeldImage& held) { return held.image.device().index(); })
      .def_prop_ro("engine", [](const HeldImage& held) { return to_string(held.image.engine()); })
      .def_prop_ro("warning", [](const HeldImage& held) { return text_of(held.image.warning()); })
      .def("copy", [](const HeldImage& held, Name device, std::uintptr_t stream) {
        held.memory->precede(stream_numbered(stream), false);
        const Unlocked unlocked;
        const Image copy = held.image.copy(device_named(device), stream_numbered(stream));
        return HeldImage{copy, Memory::of_complete(copy)};
      });

  nb::class_<Array>(module, "Array")
      .def_prop_ro("address",
                   [](const Array& array) { return std::bit_cast<std::uintptr_t>(array.data); })
      .def_ro("shape", &Array::shape)
      .def_ro("strides_bytes", &Array::strides_bytes)
      .def("precede",
           [](const Array& array, std::uintptr_t stream) {
             array.memory->precede(stream_numbered(stream), true);
           })
      .def("wait", [](const Array& array) { array.memory->wait(); })
      .def("to_dlpack", export_dlpack)
      .def("to_numpy", to_numpy);
  module.def("share_as_array", share_as_array);
  module.def("to_numpy", [](const nb::list& images) {
    nb::list arrays;
    for (const nb::handle image : images) {
      arrays.append(image.is_none() ? nb::none()
                                    : to_numpy(array_of(nb::cast<const HeldImage&>(image))));
    }
    return arrays;
  });

  nb::class_<Images::Reading>(module, "Reading")
      .def("__init__", [](Images::Reading* self, Name mode, bool channels_first, bool is_output,
                          std::optional<std::uintptr_t> stream) {
        std::construct_at(self, mode ? std::optional(mode_of_pixels(*mode)) : std::nullopt,
                          channels_first, is_output, stream_numbered(stream));
      });
  nb::class_<Images>(module, "Images")
      .def(nb::init<const nb::list&, const Images::Reading&>())
      .def_static(
          "of_array",
          [](nb::handle array, bool stacked, const Images::Reading& reading) {
            return Images(array, stacked, reading);
          },
          nb::arg().none(), nb::arg(), nb::arg())
      .def_prop_ro("count", &Images::size)
      .def_prop_ro(
          "library_stream",
          [](const Images& images) { return number_of(images.operand().library_stream()); })
      .def_prop_ro("single", &Images::is_single)
      .def_prop_ro("pinned", &Images::any_pinned)
      .def_prop_ro("bare", &Images::any_bare)
      .def_prop_ro("misdescribed", &Images::any_misdescribed)
      .def_prop_ro("device", [](const Images& images) { return to_string(images.device()); });
}

void bind_options(nb::module_& module) {
  nb::class_<DecodeOptions>(module, "DecodeOptions")
      .def("__init__",
           [](DecodeOptions* self, std::string_view mode, Name dtype, bool orient,
              const std::vector<std::array<int, 4>>& crops, std::string_view colorspace,
              const nb::bytes& tables, bool partial, bool exact, std::optional<Color> background,
              Name device, std::string_view engine, std::uintptr_t stream) {
             using enum Mode;
             const Bytes table_bytes = as_bytes({tables.c_str(), tables.size()});
             DecodeOptions options{
                 .mode = choose("mode", mode, {rgb, bgr, gray, rgba, native, luma, ycbcr, nv12}),
                 .orient = orient,
                 .crop = from_fields<Crop>(crops),
                 .colorspace = colorspace_named(colorspace),
                 .tables = {table_bytes.begin(), table_bytes.end()},
                 .partial = partial,
                 .exact = exact,
                 .background = background,
                 .device = device_named(device),
                 .engine = engine_named(engine),
                 .stream = stream_numbered(stream)};
             if (dtype) {
               options.dtype = choose("dtype", *dtype, {DType::uint8, DType::uint16});
             }
             std::construct_at(self, std::move(options));
           });

  nb::class_<Limits>(module, "Limits")
      .def(nb::init<>())
      .def_rw("pixels", &Limits::pixels)
      .def_rw("file_bytes", &Limits::file_bytes)
      .def_rw("scans", &Limits::scans)
      .def_rw("metadata_bytes", &Limits::metadata_bytes)
      .def_rw("call_bytes", &Limits::call_bytes)
      .def_rw("cpu_seconds", &Limits::cpu_seconds);
  module.attr("DEFAULT_WORKSPACE_BYTES") = ContextOptions().workspace_bytes;
}

int lend_file(PyObject* self, Py_buffer* buffer, int flags) {
  const Bytes bytes = nb::inst_ready(self) ? nb::inst_ptr<EncodedFile>(self)->bytes() : Bytes();
  return PyBuffer_FillInfo(buffer, self, const_cast<u8*>(bytes.data()), std::ssize(bytes), 1,
                           flags);
}

void bind_encoding(nb::module_& module) {
  static const std::array<PyType_Slot, 2> slots = {
      {{Py_bf_getbuffer, reinterpret_cast<void*>(lend_file)}, {0, nullptr}}};
  nb::class_<EncodedFile>(module, "File", nb::type_slots(slots.data()))
      .def(nb::init<const EncodedFile&>())
      .def_prop_ro("_engine", [](const EncodedFile& file) { return to_string(file.engine()); });

  using Metadata = std::vector<nb::bytes>;
  nb::class_<EncodeSettings>(module, "EncodeSettings")
      .def("__init__",
           [](EncodeSettings* self, std::string_view format, std::optional<int> quality,
              std::vector<QuantizationTable> tables, Name subsampling, bool optimize,
              bool progressive, int restart, bool lossless, std::optional<int> predictor,
              std::optional<int> bits, std::optional<Color> background, Name effort,
              const Metadata& exif, const Metadata& icc, const Metadata& xmp,
              std::string_view engine, std::uintptr_t stream) {
             using enum Subsampling;
             EncodeSettings settings{choose("format", format, {Format::jpeg, Format::png}),
                                     {.quality = quality,
                                      .tables = std::move(tables),
                                      .optimize = optimize,
                                      .progressive = progressive,
                                      .restart = restart,
                                      .lossless = lossless,
                                      .predictor = predictor,
                                      .bits = bits,
                                      .background = background,
                                      .engine = engine_named(engine),
                                      .stream = stream_numbered(stream)},
                                     {}};
             if (subsampling) {
               settings.options.subsampling =
                   choose("subsampling", *subsampling, {s444, s422, s420, s440});
             }
             if (effort) {
               settings.options.effort = choose("effort", *effort, {Effort::fast, Effort::small});
             }
             const auto hold = [&settings](const nb::bytes& bytes) {
               settings.metadata.push_back(bytes);
               return Bytes(static_cast<const u8*>(bytes.data()), bytes.size());
             };
             std::ranges::transform(exif, std::back_inserter(settings.options.exif), hold);
             std::ranges::transform(icc, std::back_inserter(settings.options.icc), hold);
             std::ranges::transform(xmp, std::back_inserter(settings.options.xmp), hold);
             std::construct_at(self, std::move(settings));
           });
}

void bind_context(nb::module_& module) {
  nb::class_<Context>(module, "Context")
      .def("__init__",
           [](Context* self, Name device, int threads, size_t workspace_bytes, const Limits& limits,
              bool borrow_gpu) {
             const Unlocked unlocked;
             std::construct_at(self, ContextOptions{device_named(device), threads, workspace_bytes,
                                                    limits, borrow_gpu});
           })
      .def_prop_ro("device", [](const Context& context) { return to_string(context.device()); })
      .def_prop_ro("threads", &Context::threads)
      .def_prop_ro("gpu_problem", &Context::gpu_problem)
      .def("memory_use",
           [](const Context& context) {
             const MemoryUse use = context.memory_use();
             return nb::make_tuple(use.workspace_bytes, use.pinned_bytes, use.output_bytes);
           })
      .def("release_memory",
           [](Context& context) {
             {
               const Unlocked unlocked;
               context.release_memory();
             }
             if (context.device().is_cuda()) {
               let_go_of_used_memory();
             }
           })
      .def("allocate_pinned",
           [](Context& context, size_t bytes) {
             const nb::object owner = nb::cast(context.allocate_pinned(bytes));
             return nb::ndarray<nb::numpy, u8>(nb::cast<PinnedBuffer&>(owner).bytes().data(),
                                               {bytes}, owner);
           })
      .def("decode", decode, nb::arg(), nb::arg(), nb::arg().none())
      .def("encode", encode)
      .def("info", info)
      .def(
          "transfer",
          [](Context& context, const Images& images, bool up, std::uintptr_t stream,
             const Images* out) {
            return transfer(context, images, up, stream_numbered(stream), out);
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  const nb::class_<PinnedBuffer> pinned(module, "PinnedBuffer");

  nb::class_<Submitted>(module, "Submitted")
      .def(nb::init<Context&, const nb::list&, DecodeOptions, const Images*>(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg().none(), nb::keep_alive<1, 2>())
      .def(nb::init<Context&, const Images&, const EncodeSettings&>(), nb::keep_alive<1, 2>())
      .def("wait", &Submitted::wait)
      .def("take", &Submitted::take);
}

nb::list files_of(const std::vector<MjpegFrame>& frames) {
  nb::list files;
  for (const MjpegFrame& frame : frames) {
    files.append(nb::bytes(frame.bytes.data(), frame.bytes.size()));
  }
  return files;
}

// It is fast enough to keep the interpreter's lock, which then guards it against other threads.
void bind_splitter(nb::module_& module) {
  using Piece = nb::ndarray<const u8, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  nb::class_<MjpegSplitter>(module, "MjpegSplitter")
      .def(nb::init<size_t>())
      .def("feed",
           [](MjpegSplitter& splitter, const Piece& piece) {
             return files_of(splitter.feed({piece.data(), piece.size()}));
           })
      .def("finish", [](MjpegSplitter& splitter) { return files_of(splitter.finish()); })
      .def_prop_ro("dropped", &MjpegSplitter::dropped);
  module.attr("DEFAULT_MAX_FRAME_BYTES") = MjpegSplitter::kDefaultMaxFrameBytes;
}

void bind_functions(nb::module_& module) {
  module.def("count_gpus", [] {
    const Unlocked unlocked;
    const GpuCensus census = find_gpus();
    return std::pair(census.count, census.problem);
  });
  // With its index. Only for a GPU does this start CUDA.
  module.def("resolve_device", [](std::string_view name) {
    const Device device = Device::parse(name);
    return to_string(device.is_cuda() ? Device::cuda(gpu::require_gpu(device)) : device);
  });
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
  bind_images(module);
  bind_options(module);
  bind_encoding(module);
  bind_context(module);
  bind_splitter(module);
  bind_functions(module);
  bind_tensors(module);
  bind_run(module);
  bind_color(module);
  bind_filters(module);
  bind_pyramids(module);
  bind_features(module);
  bind_resizing(module);
  bind_loading(module);
  bind_expecting(module);
}
