#include "ops/filters/filter.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pixrush::ops::filters {

Filter::Filter(const ImageList& images, bool has_one_kernel, const SpecFor& spec_for)
    : spec_indices_(images.size()) {
  // This limit keeps twice an image's side plus a kernel's side within an int.
  constexpr size_t kMaxImageSide = 1'000'000'000;
  for (const size_t i : present_indices(images)) {
    const ImageView& image = images.at(i).view();
    if (image.width > 0 && image.height > 0 &&
        std::max<size_t>(image.row_bytes(), image.height) > kMaxImageSide) {
      fail(ErrorKind::too_large, "image ", i, " has ", image.height, " rows of ", image.row_bytes(),
           " bytes, and a filter takes at most ", kMaxImageSide, " of either");
    }
    const auto matches = [&](const FilterSpec& spec) {
      return spec.params.from == image.dtype && spec.params.channels == image.channels;
    };
    spec_indices_[i] =
        has_one_kernel ? std::ranges::find_if(specs_, matches) - specs_.begin() : specs_.size();
    if (spec_indices_[i] == specs_.size()) {
      specs_.push_back(spec_for(i, image));
    }
  }
}

void Filter::run_on_cpu(const Operands& operands, const Host& host) const {
  int min_rows = 1;
  for (const FilterSpec& spec : specs_) {
    min_rows = std::max(min_rows, min_band_rows(spec.params.height, spec.params.is_separable));
  }
  host.for_each_band(operands.in, min_rows, [&](const Band& band) {
    filter_band(spec_of(band.image), rows_of(operands.in[band.image]),
                rows_of(operands.out[band.image]), band, host);
  });
}

}  // namespace pixrush::ops::filters
