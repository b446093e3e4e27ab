// A file's planes in host memory, for the CPU engine.
#pragma once

#include "core/cancel_token.hpp"
#include "formats/jpeg/decode/planes.hpp"
#include "formats/jpeg/parse/header.hpp"
#include "gpu/memory/pool.hpp"
#include "pixrush/operators.hpp"

namespace pixrush::jpeg {

class HostPlanes {
 public:
  // The planes are padded to whole MCUs.
  HostPlanes(const Header& header, Mode mode);

  template <class Sample>
  [[nodiscard]] Sample* row(int component, int y) const {
    return planes_.of[component].row<Sample>({memory_.get()}, y);
  }
  [[nodiscard]] int shift_of(int component) const { return planes_.of[component].shift; }
  // Returns the size without the padding.
  [[nodiscard]] Size size_of(int component) const {
    return {planes_.of[component].last_x + 1, planes_.of[component].last_y + 1};
  }

  void fill(const pixel::Target& target, CancelToken& cancel) const;

 private:
  template <class Out>
  void make_pixels(const ImageView& view, CancelToken& cancel) const;

  pixel::StoredImage stored_;
  Planes planes_;
  gpu::Allocation memory_;
};

}  // namespace pixrush::jpeg
