// What the C interface's operators share, which is tensors, workspaces and run options, and the
// operators that have only one function.
#include "api/c/calls.hpp"

using namespace pixrush;
using namespace pixrush::c;

namespace pixrush::c {

static_assert(kHaveNoPadding<pixrush_tensor, pixrush_run_options, pixrush_resize_options,
                             pixrush_warp_options, pixrush_adjust_options>);

RunOptions run_options_of(const pixrush_run_options* run, Device context_device) {
  const pixrush_run_options c_struct = read_options(run);
  RunOptions result{.device = device_from_c(c_struct.device),
                    .engine = engine_from_c(c_struct.engine),
                    .stream = static_cast<Stream>(c_struct.stream),
                    .out = outputs_of(c_struct.out, c_struct.out_count, context_device)};
  for (const auto& tensor :
       read_array(c_struct.out_tensors, c_struct.out_tensor_count, "out_tensors")) {
    result.out_tensors.push_back(from_c(tensor, context_device));
  }
  if (c_struct.workspace != nullptr) {
    result.workspace = *c_struct.workspace;
  }
  return result;
}

}  // namespace pixrush::c

size_t pixrush_tensors_size(const pixrush_tensors* tensors) {
  return tensors != nullptr ? tensors->all.size() : 0;
}

pixrush_status pixrush_tensors_entries(const pixrush_tensors* tensors, pixrush_tensor* entries,
                                       size_t count, pixrush_error** error) {
  return guarded(error, [&] {
    check_entry_count(required(tensors, "tensors").all.size(), count);
    write_array(entries, count, "the entries", [&](size_t i) { return to_c(tensors->all[i]); });
  });
}

pixrush_status pixrush_tensors_read(const pixrush_tensors* tensors, size_t index, void* to,
                                    size_t bytes, void* stream, pixrush_error** error) {
  return guarded(error, [&] {
    if (index >= required(tensors, "tensors").all.size()) {
      fail(ErrorKind::invalid_argument, "there is no tensor ", index);
    }
    const Tensor& tensor = tensors->all[index];
    if (bytes != tensor.view().bytes()) {
      fail(ErrorKind::invalid_argument, "the tensor has ", tensor.view().bytes(),
           " bytes, and not ", bytes);
    }
    if (bytes > 0) {
      std::memcpy(&required(static_cast<char*>(to), "to"),
                  tensor.copy(Device::cpu(), static_cast<Stream>(stream)).data(), bytes);
    }
  });
}

void pixrush_tensors_free(pixrush_tensors* tensors) { destroy_handle(tensors); }

pixrush_status pixrush_workspace_create(pixrush_workspace** workspace, pixrush_error** error) {
  return create_handle(workspace, error, [] { return pixrush_workspace{}; });
}

size_t pixrush_workspace_bytes(const pixrush_workspace* workspace) {
  return workspace != nullptr ? workspace->bytes() : 0;
}

void pixrush_workspace_free(pixrush_workspace* workspace) { destroy_handle(workspace); }

pixrush_status pixrush_convert_color(pixrush_context* context, const pixrush_image* images,
                                     size_t count, pixrush_mode to, const pixrush_run_options* run,
                                     pixrush_batch** batch, pixrush_error** error) {
  return map_images(context, images, count, run, batch, error,
                    [&](const ImageList& list, const RunOptions& options) {
                      return context->convert_color(list, mode_from_c(to).value_or(Mode::rgb),
                                                    options);
                    });
}

pixrush_status pixrush_resize(pixrush_context* context, const pixrush_image* images, size_t count,
                              const pixrush_resize_options* options, const pixrush_run_options* run,
                              pixrush_batch** batch, pixrush_error** error) {
  return map_images(
      context, images, count, run, batch, error, [&](const auto& list, const auto& run_options) {
        const pixrush_resize_options c_struct = read_options(options);
        ResizeOptions resize{
            .width = c_struct.width,
            .height = c_struct.height,
            .fit = fit_from_c(c_struct.fit).value_or(Fit::stretch),
            .filter = resampling_from_c(c_struct.filter).value_or(Resampling::bicubic),
            .enlarge = c_struct.no_enlarge == 0,
            .fill = vector_of(c_struct.fill, c_struct.fill_count, "fill"),
            .order = order_from_c(c_struct.order),
            .crop = crops_of(c_struct.crops, c_struct.crop_count),
            .flip = flags_of(c_struct.flips, c_struct.flip_count, "flips")};
        const auto sides = span_of(c_struct.sizes, 2 * c_struct.size_count, "sizes");
        for (size_t i = 0; i < sides.size(); i += 2) {
          resize.sizes.push_back({sides[i], sides[i + 1]});
        }
        return context->resize(list, resize, run_options);
      });
}

pixrush_status pixrush_warp(pixrush_context* context, const pixrush_image* images, size_t count,
                            const pixrush_warp_matrix* matrices, size_t matrix_count,
                            const pixrush_warp_options* options, const pixrush_run_options* run,
                            pixrush_batch** batch, pixrush_error** error) {
  return map_images(
      context, images, count, run, batch, error, [&](const auto& list, const auto& run_options) {
        std::vector<WarpMatrix> all;
        for (const pixrush_warp_matrix& matrix : read_array(matrices, matrix_count, "matrices")) {
          check_reserved(matrix.reserved);
          all.push_back({std::to_array(matrix.coefficients), matrix.perspective != 0});
        }
        const pixrush_warp_options c_struct = read_options(options);
        WarpOptions warp{.filter = resampling_from_c(c_struct.filter).value_or(Resampling::nearest),
                         .fill = vector_of(c_struct.fill, c_struct.fill_count, "fill")};
        set_unless_zero(warp.width, c_struct.width);
        set_unless_zero(warp.height, c_struct.height);
        return context->warp(list, all, warp, run_options);
      });
}

pixrush_status pixrush_adjust(pixrush_context* context, const pixrush_image* images, size_t count,
                              const pixrush_adjust_options* options, const pixrush_run_options* run,
                              pixrush_batch** batch, pixrush_error** error) {
  return map_images(context, images, count, run, batch, error,
                    [&](const auto& list, const auto& run_options) {
                      const pixrush_adjust_options from = read_options(options);
                      const auto count_of = [&](const void* first) {
                        return first != nullptr ? std::max<size_t>(from.count, 1) : 0;
                      };
                      const auto values = [&](const auto* first) {
                        return vector_of(first, count_of(first), "");
                      };
                      const auto flags = [&](const uint8_t* first) {
                        return flags_of(first, count_of(first), "");
                      };
                      return context->adjust(
                          list,
                          {values(from.brightness), values(from.contrast), values(from.saturation),
                           values(from.hue), values(from.sharpness), values(from.posterize),
                           values(from.solarize), flags(from.autocontrast), flags(from.equalize),
                           flags(from.invert), rounding_from_c(from.rounding)},
                          run_options);
                    });
}
