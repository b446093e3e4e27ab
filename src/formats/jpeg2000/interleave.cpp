#include "formats/jpeg2000/interleave.hpp"

#include "core/views.hpp"

namespace pixrush::jpeg2000 {
namespace {

// Returns the index of the sample at or before a pixel, or else that of the first sample.
size_t sample_at(u64 pixel, u32 pixels_per_sample, Interval samples) {
  return std::clamp(pixel / pixels_per_sample, samples.first, samples.end - 1) - samples.first;
}

// Gives one channel's rows, at the image's resolution.
class ChannelRows {
 public:
  // The samples are scaled to the depth `wanted`.
  ChannelRows(const Plane& plane, const Component& component, const Channel& channel,
              const Layout& layout, Interval x, Depth wanted)
      : plane_(plane),
        channel_(channel),
        wanted_(wanted),
        rows_per_sample_(component.step_y / layout.step_y),
        row_(x.size()) {
    const u32 columns_per_sample = component.step_x / layout.step_x;
    first_column_ = sample_at(x.first, columns_per_sample, plane.x);
    for (u64 pixel = x.first; columns_per_sample > 1 && pixel < x.end; ++pixel) {
      columns_.push_back(sample_at(pixel, columns_per_sample, plane.x));
    }
  }

  void read(u64 y) {
    const int* in = plane_.samples + sample_at(y, rows_per_sample_, plane_.y) * plane_.x.size();
    if (columns_.empty()) {
      std::copy_n(in + first_column_, row_.size(), row_.begin());
    } else {
      std::ranges::transform(columns_, row_.begin(), [&](size_t column) { return in[column]; });
    }
    if (channel_.column != nullptr) {
      const std::vector<int>& entries = channel_.column->entries;
      for (int& sample : row_) {
        sample = entries[clamp_to(sample, static_cast<int>(entries.size()) - 1)];
      }
    }
    if (const Depth own = channel_.depth; own != wanted_) {
      for (int& sample : row_) {
        const i64 level = (sample - own.smallest()) * wanted_.range() + own.range() / 2;
        sample = static_cast<int>(level / own.range() + wanted_.smallest());
      }
    }
  }

  [[nodiscard]] std::span<int> row() { return row_; }

 private:
  Plane plane_;
  Channel channel_;
  Depth wanted_;
  u32 rows_per_sample_;
  size_t first_column_ = 0;
  std::vector<size_t> columns_;  // This is empty unless the channel is subsampled across.
  std::vector<int> row_;
};

// The factors and the rounding towards zero are those of OpenJPEG's tools and of imagecodecs. They
// are within one level of sYCC's exact values.
void convert_to_rgb(std::span<int> first, std::span<int> second, std::span<int> third,
                    Depth depth) {
  const auto smallest = static_cast<double>(depth.smallest());
  const double largest = smallest + static_cast<double>(depth.range());
  const int center = depth.is_signed ? 0 : 1 << (depth.bits - 1);
  for (size_t x = 0; x < first.size(); ++x) {
    const double luma = first[x];
    const int cb = second[x] - center;
    const int cr = third[x] - center;
    const auto primary = [&](double difference) {
      return static_cast<int>(std::clamp(luma + static_cast<int>(difference), smallest, largest));
    };
    first[x] = primary(1.402 * cr);
    second[x] = primary(-(0.344 * cb + 0.714 * cr));
    third[x] = primary(1.772 * cb);
  }
}

template <class Sample>
void store_row(std::span<ChannelRows> channels, void* row) {
  const size_t stride = channels.size();
  for (size_t c = 0; c < stride; ++c) {
    const std::span<const int> in = channels[c].row();
    Sample* out = static_cast<Sample*>(row) + c;
    for (size_t x = 0; x < in.size(); ++x) {
      out[x * stride] = static_cast<Sample>(in[x]);
    }
  }
}

}  // namespace

void interleave(std::span<const Plane> planes, const Grid& grid, const Layout& layout,
                pixel::Form form, u64 first_x, u64 first_y, const ImageView& out) {
  const Depth common{layout.format.bits, layout.format.number == pixel::Number::signed_integer};
  std::vector<Depth> depths;
  std::vector<ChannelRows> rows;
  for (const Channel& channel : layout.channels) {
    const Depth stored =
        layout.channels[layout.is_ycbcr && rows.size() < 3 ? 0 : rows.size()].depth;
    depths.push_back(form == pixel::Form::picture ? common : stored);
    rows.emplace_back(planes[channel.component], grid.components[channel.component], channel,
                      layout, Interval{first_x, first_x + out.width}, depths.back());
  }
  const auto store_words = out.dtype == DType::int32 ? store_row<int> : store_row<u16>;
  const auto store = out.dtype == DType::uint8 ? store_row<u8> : store_words;
  const size_t inks = layout.format.mode == Mode::cmyk ? 4 : 0;
  for (int y = 0; y < out.height; ++y) {
    for (ChannelRows& channel : rows) {
      channel.read(first_y + y);
    }
    if (layout.is_ycbcr) {
      convert_to_rgb(rows[0].row(), rows[1].row(), rows[2].row(), depths[0]);
    }
    // In the file 0 is no ink, and in mode `cmyk` the largest value is.
    for (size_t c = 0; c < inks; ++c) {
      const int sum = static_cast<int>(2 * depths[c].smallest() + depths[c].range());
      std::ranges::for_each(rows[c].row(), [&](int& sample) { sample = sum - sample; });
    }
    store(rows, moved_by(out, y * out.pitch_bytes).data);
  }
}

}  // namespace pixrush::jpeg2000
