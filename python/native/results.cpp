#include "python/native/results.hpp"

#include "python/native/package.hpp"

namespace pixrush::python {
namespace {

template <class Bytes>
nb::bytes bytes_of(const Bytes& bytes) {
  return nb::bytes(static_cast<const void*>(bytes.data()), bytes.size());
}

// Makes pixrush.ImageInfo objects. The constructor of a frozen dataclass would take several times
// as long as parsing a file's headers.
class InfoMaker {
 public:
  InfoObject operator()(const ImageInfo& info) {
    if (last_ == nullptr || info.kind != last_->kind || info.mode != last_->mode ||
        info.dtype != last_->dtype || info.sampling != last_->sampling) {
      describe_format(info);
    }
    last_ = &info;
    // The order is that of the class's fields.
    const std::array<nb::object, 14> values = {kind_,
                                               nb::int_(info.width),
                                               nb::int_(info.height),
                                               mode_,
                                               nb::int_(info.channels),
                                               nb::int_(info.bits),
                                               sampling_,
                                               nb::int_(info.orientation),
                                               bytes_of(info.exif),
                                               bytes_of(info.icc),
                                               bytes_of(info.xmp),
                                               dtype_,
                                               nb::int_(info.frames),
                                               sizes_of(info.levels)};
    const nb::object object = make_(type_);
    for (size_t i = 0; i < values.size(); ++i) {
      if (PyObject_GenericSetAttr(object.ptr(), fields_[i].ptr(), values[i].ptr()) != 0) {
        throw nb::python_error();
      }
    }
    return nb::borrow<InfoObject>(object);
  }

 private:
  void describe_format(const ImageInfo& info) {
    nb::list sampling;
    for (const Sampling& factors : info.sampling) {
      sampling.append(nb::make_tuple(factors.across, factors.down));
    }
    sampling_ = nb::tuple(sampling);
    kind_ = nb::cast(to_string(info.kind));
    mode_ = nb::cast(to_string(info.mode));
    dtype_ = nb::cast(to_string(info.dtype));
  }

  // Makes each pixrush.Level as tuple.__new__() does, without its constructor in Python.
  [[nodiscard]] nb::tuple sizes_of(const std::vector<PyramidLevel>& levels) const {
    nb::list all;
    for (const auto& [width, height, tile_width, tile_height] : levels) {
      all.append(
          make_tuple_(Package::level, nb::make_tuple(width, height, tile_width, tile_height)));
    }
    return nb::tuple(all);
  }

  nb::handle type_ = Package::info;
  nb::object make_ = type_.attr("__new__");
  nb::tuple fields_{nb::object(type_.attr("__match_args__"))};
  nb::object make_tuple_ = nb::handle(reinterpret_cast<PyObject*>(&PyTuple_Type)).attr("__new__");
  // Files of the same format as the last one share these objects with it.
  const ImageInfo* last_ = nullptr;
  nb::object kind_;
  nb::object mode_;
  nb::object dtype_;
  nb::object sampling_;
};

}  // namespace

nb::str text_of(std::string_view bytes) {
  return steal_or_throw<nb::str>(
      PyUnicode_DecodeFSDefaultAndSize(bytes.data(), static_cast<Py_ssize_t>(bytes.size())));
}

ErrorObject exception_for(const Error& error, std::span<const Source> sources) {
  const size_t index = error.index().value_or(sources.size());
  const bool is_file =
      index < sources.size() && (sources[index].is_file() || !sources[index].name().empty());
  const nb::object make_error = nb::module_::import_("pixrush._errors").attr("make_error");
  return nb::borrow<ErrorObject>(make_error(
      to_string(error.kind()), text_of(error.what()), error.index(),
      is_file ? nb::object(text_of(sources[index].name())) : nb::none(), error.error_number()));
}

List<ErrorObject> exceptions_for(std::span<const Error> errors, std::span<const Source> sources) {
  nb::list exceptions;
  for (const Error& error : errors) {
    exceptions.append(exception_for(error, sources));
  }
  return exceptions;
}

BatchResults results_of(Batch batch, std::span<const Source> sources, const ImageArgument* out) {
  const nb::list errors = exceptions_for(batch.errors(), sources);
  return nb::make_tuple(ImageEntries(std::move(batch), out), errors);
}

ValuesAndErrors<FileObject> results_of(const EncodedBatch& files) {
  return values_and_errors(files, {}, [&](const EncodedFile& file, size_t /*index*/) {
    const nb::object object = nb::inst_alloc(Package::file);
    std::construct_at(nb::inst_ptr<EncodedFile>(object), file);
    nb::inst_mark_ready(object);
    return nb::borrow<FileObject>(object);
  });
}

ValuesAndErrors<InfoObject> results_of(const Results<ImageInfo>& infos,
                                       std::span<const Source> sources) {
  InfoMaker make_info;
  return values_and_errors(
      infos, sources, [&](const ImageInfo& info, size_t /*index*/) { return make_info(info); });
}

}  // namespace pixrush::python
