#include "python/native/dlpack.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>

#include "core/fail.hpp"
#include "core/samples.hpp"

namespace pixrush::python {
namespace {

using DlpackTensor = nb::dlpack::dltensor;

// The two structs that a capsule may hold, laid out as DLPack 1.0 says. The consumer renames the
// capsule, and calls the deleter later.
struct Unversioned {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kConsumedName = "used_dltensor";

  DlpackTensor tensor;
  void* manager = nullptr;
  void (*deleter)(Unversioned*) = nullptr;
};

struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kConsumedName = "used_dltensor_versioned";
  static constexpr std::uint64_t kReadOnly = 1;
  static constexpr std::uint64_t kIsCopied = 2;

  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* manager = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  std::uint64_t flags = 0;
  DlpackTensor tensor;
};

// The start of DLPack 1.3's DLPackExchangeAPI. Its functions return 0, or else set Python's error.
struct ExchangeApi {
  std::uint32_t major;
  std::uint32_t minor;
  const ExchangeApi* previous;
  void* allocate;
  int (*export_without_sync)(void* object, Versioned** out);
  void* import_without_sync;
  void* view_without_sync;
  int (*current_stream)(int device_type, std::int32_t device_id, void** out);
};

// A subclass may change what its instances mean, so only a type's own attribute counts.
const ExchangeApi* find_exchange_api(nb::handle type) {
  const nb::object capsule = type.attr("__dict__").attr("get")("__dlpack_c_exchange_api__");
  constexpr const char* kName = "dlpack_exchange_api";
  const auto* api = static_cast<const ExchangeApi*>(PyCapsule_IsValid(capsule.ptr(), kName) != 0
                                                        ? PyCapsule_GetPointer(capsule.ptr(), kName)
                                                        : nullptr);
  while (api != nullptr && api->major != 1) {
    api = api->previous;
  }
  return api;
}

const ExchangeApi* exchange_api_of(nb::handle object) {
  // A call's arrays have few types. Each entry keeps its type alive.
  static std::array<std::pair<nb::handle, const ExchangeApi*>, 4> recent;
  const nb::handle type = object.type();
  for (const auto& [known, api] : recent) {
    if (known.is(type)) {
      return api;
    }
  }
  const ExchangeApi* api = find_exchange_api(type);
  const nb::object dropped = nb::steal(recent.back().first);
  std::ranges::rotate(recent, recent.end() - 1);
  recent.front() = {type.inc_ref(), api};
  return api;
}

// DLPack's types in the order of DType. The codes are 0 for signed, 1 for unsigned, 2 for floating
// point and 4 for bfloat.
constexpr std::array<nb::dlpack::dtype, 9> kDlpackTypes = {{{1, 8, 1},
                                                            {1, 16, 1},
                                                            {0, 16, 1},
                                                            {2, 16, 1},
                                                            {2, 32, 1},
                                                            {0, 32, 1},
                                                            {0, 64, 1},
                                                            {2, 64, 1},
                                                            {4, 16, 1}}};

bool is_on_gpu(int device_type) {
  return device_type == nb::device::cuda::value || device_type == nb::device::cuda_managed::value;
}

std::vector<std::int64_t> strides_in_samples(const Array& array) {
  std::vector<std::int64_t> strides = array.strides_bytes;
  for (std::int64_t& stride : strides) {
    stride /= static_cast<std::int64_t>(size_of(array.dtype));
  }
  return strides;
}

template <class Managed>
Array consume(Managed* managed, nb::handle object) {
  Array array;
  array.owner = keep(managed, [](Managed* kept) {
    if (kept->deleter != nullptr) {
      kept->deleter(kept);
    }
  });
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (managed->major != 1) {
      throw nb::buffer_error(
          concat("the array is in DLPack ", managed->major, ", and pixrush reads 1").c_str());
    }
    // A copy counts as read-only, since whatever is written to it is lost.
    array.read_only = (managed->flags & (Versioned::kReadOnly | Versioned::kIsCopied)) != 0;
  }
  const DlpackTensor& tensor = managed->tensor;
  const auto* type = std::ranges::find(kDlpackTypes, tensor.dtype);
  if (type == kDlpackTypes.end()) {
    throw_bad_dtype(nb::str(nb::getattr(object, "dtype", nb::str("another type"))).c_str());
  }
  array.dtype = static_cast<DType>(type - kDlpackTypes.begin());
  array.data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  array.shape.assign(tensor.shape, tensor.shape + tensor.ndim);
  array.strides_bytes.assign(tensor.strides,
                             tensor.strides + (tensor.strides != nullptr ? tensor.ndim : 0));
  for (std::int64_t& stride : array.strides_bytes) {
    stride *= tensor.dtype.bits / 8;
  }
  if (is_on_gpu(tensor.device.device_type)) {
    array.device = Device::cuda(tensor.device.device_id);
  }
  return array;
}

template <class Managed>
Array consume_capsule(nb::handle capsule, nb::handle object) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  if (managed == nullptr || PyCapsule_SetName(capsule.ptr(), Managed::kConsumedName) != 0) {
    throw nb::python_error();
  }
  return consume(managed, object);
}

template <class Managed>
nb::object make_capsule(Array array, Managed managed) {
  struct Export {
    Managed managed;
    Array array;
    std::vector<std::int64_t> strides{};
  };
  auto owned = std::make_unique<Export>(managed, std::move(array));
  const Array& source = owned->array;
  owned->strides = strides_in_samples(source);
  owned->managed.tensor = {source.data,
                           source.device.is_cuda()
                               ? nb::dlpack::device{nb::device::cuda::value, source.device.index()}
                               : nb::dlpack::device{nb::device::cpu::value, 0},
                           static_cast<std::int32_t>(source.shape.size()),
                           kDlpackTypes.at(static_cast<size_t>(source.dtype)),
                           owned->array.shape.data(),
                           owned->strides.data(),
                           0};
  owned->managed.manager = owned.get();
  owned->managed.deleter = [](Managed* self) {
    const std::unique_ptr<Export> exported(static_cast<Export*>(self->manager));
  };
  nb::object capsule =
      steal_or_throw(PyCapsule_New(&owned->managed, Managed::kName, [](PyObject* self) {
        if (PyCapsule_IsValid(self, Managed::kName) != 0) {  // Nobody consumed the capsule.
          auto* unconsumed = static_cast<Managed*>(PyCapsule_GetPointer(self, Managed::kName));
          unconsumed->deleter(unconsumed);
        }
      }));
  std::ignore = owned.release();
  return capsule;
}

}  // namespace

bool has_exchange_api(nb::handle object) { return exchange_api_of(object) != nullptr; }

std::optional<Array> import_by_exchange(nb::handle object, Operand& operand) {
  const ExchangeApi* api = exchange_api_of(object);
  Versioned* managed = nullptr;
  if (api == nullptr) {
    return std::nullopt;
  }
  if (api->export_without_sync(object.ptr(), &managed) != 0) {
    PyErr_Clear();  // `__dlpack__` gives the better message.
    return std::nullopt;
  }
  const nb::dlpack::device device = managed->tensor.device;
  Array array = consume(managed, object);
  // Only `__dlpack_device__` tells pinned memory, and only `__dlpack__` refuses a tensor whose
  // gradient PyTorch tracks.
  if (!array.device.is_cuda() ||
      (is_floating(array.dtype) && nb::getattr(object, "requires_grad", nb::none()).is(Py_True))) {
    return std::nullopt;
  }
  void* handle = nullptr;
  if (api->current_stream(device.device_type, device.device_id, &handle) != 0) {
    throw nb::python_error();
  }
  Stream stream = stream_from_handle(std::bit_cast<std::uintptr_t>(handle));
  operand.add_producer(device.device_id, stream);
  operand.prefer(stream);
  return array;
}

Array import_dlpack(nb::handle object, Operand& operand) {
  const nb::object device = object.attr("__dlpack_device__")();
  const int device_type = nb::cast<int>(nb::int_(device[0]));
  const bool pinned = device_type == nb::device::cuda_host::value;
  if (!is_on_gpu(device_type) && !pinned && device_type != nb::device::cpu::value) {
    throw nb::buffer_error(concat("the array is on DLPack's device type ", device_type,
                                  ", and pixrush reads the host and CUDA")
                               .c_str());
  }
  const int index = is_on_gpu(device_type) ? nb::cast<int>(nb::int_(device[1])) : -1;
  const std::optional<Stream> current =
      index >= 0 || pinned ? operand.library_stream_of(object, index) : std::nullopt;
  nb::dict arguments;
  if (index >= 0 && current) {
    arguments["stream"] = -1;  // The operand orders the streams, so the producer need not.
    operand.add_producer(index, *current);
    operand.prefer(*current);
  } else if (index >= 0) {
    Stream stream = operand.handshake_stream();
    arguments["stream"] = stream == nullptr ? 1 : std::bit_cast<std::uintptr_t>(stream);
    operand.add_producer(index, stream);
  } else if (current) {
    operand.add_producer(gpu::driver::current_device(), *current);
  }
  // PyTorch exports only what is on the current GPU.
  const gpu::DeviceScope scope(current ? index : -1);
  const nb::object capsule = [&] {
    try {
      return object.attr("__dlpack__")(nb::arg("max_version") = nb::make_tuple(1, 0), **arguments);
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_TypeError)) {
        throw;
      }
    }
    return object.attr("__dlpack__")(**arguments);  // The producer predates versioned DLPack.
  }();
  Array array = PyCapsule_IsValid(capsule.ptr(), Versioned::kName) != 0
                    ? consume_capsule<Versioned>(capsule, object)
                    : consume_capsule<Unversioned>(capsule, object);
  array.pinned = pinned;
  return array;
}

nb::object export_dlpack(Array array, bool versioned, bool copied) {
  if (!versioned) {
    return make_capsule(std::move(array), Unversioned{});
  }
  Versioned managed;
  managed.flags = copied ? Versioned::kIsCopied : 0;
  return make_capsule(std::move(array), managed);
}

NumpyArray to_numpy(const Array& array) {
  if (array.dtype == DType::bfloat16) {
    throw nb::type_error(
        "NumPy has no bfloat16; take the tensor with PyTorch's or JAX's from_dlpack");
  }
  const std::vector<size_t> shape(array.shape.begin(), array.shape.end());
  const nb::object owner = nb::cast(array);
  return nb::borrow<NumpyArray>(nb::cast(nb::ndarray<nb::numpy>(
      array.data, shape.size(), shape.data(), owner, strides_in_samples(array).data(),
      kDlpackTypes.at(static_cast<size_t>(array.dtype)))));
}

}  // namespace pixrush::python
