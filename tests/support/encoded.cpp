#include "support/encoded.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/views.hpp"
#include "pixel/convert.hpp"

namespace pixrush::test {
namespace {

void choose_settings(const EncodeOptions& options, jpeg_compress_struct& library) {
  if (options.quality) {
    jpeg_set_quality(&library, *options.quality, TRUE);
  }
  for (int slot = 0; slot < std::ssize(options.tables); ++slot) {
    const std::vector<unsigned> table(options.tables[slot].begin(), options.tables[slot].end());
    jpeg_add_quant_table(&library, slot, table.data(), 100, TRUE);
    for (int c = slot; c < library.num_components; ++c) {
      library.comp_info[c].quant_tbl_no = slot;
    }
  }
  if (const std::optional<Subsampling> requested = options.subsampling) {
    using enum Subsampling;
    library.comp_info[0].h_samp_factor = requested == s422 || requested == s420 ? 2 : 1;
    library.comp_info[0].v_samp_factor = requested == s440 || requested == s420 ? 2 : 1;
  }
  library.optimize_coding = options.optimize ? TRUE : FALSE;
  library.restart_interval = options.restart;
  if (options.progressive) {
    jpeg_simple_progression(&library);
  }
}

}  // namespace

File reference_jpeg(const bench::Canvas& canvas, const EncodeOptions& options) {
  const auto choose = [&](jpeg_compress_struct& library) { choose_settings(options, library); };
  return libjpeg_file(canvas, choose, [&](jpeg_compress_struct& library) {
    if (!options.exif.empty() && !options.exif[0].empty()) {
      const std::string payload = std::string("Exif\0\0", 6).append(as_text(options.exif[0]));
      jpeg_write_marker(&library, JPEG_APP0 + 1, as_bytes(payload).data(), payload.size());
    }
    if (!options.xmp.empty()) {
      const std::string payload =
          std::string("http://ns.adobe.com/xap/1.0/\0", 29).append(as_text(options.xmp[0]));
      jpeg_write_marker(&library, JPEG_APP0 + 1, as_bytes(payload).data(), payload.size());
    }
    if (!options.icc.empty() && !options.icc[0].empty()) {
      jpeg_write_icc_profile(&library, options.icc[0].data(), options.icc[0].size());
    }
  });
}

testing::AssertionResult has_bytes(const EncodedBatch& batch, size_t index, const File& expected) {
  if (!batch.ok(index)) {
    return testing::AssertionFailure() << batch.error(index).what();
  }
  const Bytes actual = batch[index].bytes();
  if (std::ranges::equal(actual, expected)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "file " << index << " has " << actual.size() << " bytes for " << expected.size()
         << ", and differs from byte "
         << std::ranges::mismatch(actual, expected).in1 - actual.begin();
}

testing::AssertionResult failed_with(const EncodedBatch& batch, size_t index, ErrorKind kind,
                                     std::string_view cause) {
  return failed_with(Batch(std::vector<std::optional<Image>>(batch.size()), batch.errors()), index,
                     kind, cause);
}

MemoryLayout random_memory_layout(Random& random) {
  using enum gpu::MemoryKind;
  return {.memory = random.among({device, device, device, pinned, pageable}),
          .planar = random.one_in(3),
          .alpha = random.one_in(4),
          .blue_first = random.one_in(3),
          .first_byte = random.one_in(2) ? 0 : random.between(1, 9),
          .row_gap_samples = random.one_in(2) ? 0 : random.between(1, 16),
          .pixel_gap_samples = random.one_in(8) ? random.between(1, 2) : 0,
          .flip_rows = random.one_in(8),
          .flip_pixels = random.one_in(12),
          .flip_channels = random.one_in(8)};
}

StridedImage::StridedImage(const bench::Canvas& canvas, const MemoryLayout& layout) {
  const bool alpha = layout.alpha && canvas.channels != 4;
  const bool blue_first = layout.blue_first && canvas.channels == 3 && !alpha;
  view_ = {nullptr, canvas.width, canvas.height, canvas.channels + (alpha ? 1 : 0)};
  mode_ = blue_first ? Mode::bgr : pixel::default_mode(view_.channels);
  mode_ = canvas.channels == 4 ? Mode::cmyk : mode_;
  Pixels pixels{canvas.width, canvas.height, view_.channels, {}};
  for (size_t i = 0; i < canvas.samples.size(); ++i) {
    pixels.samples.push_back(canvas.samples[i]);
    if (alpha && (i + 1) % canvas.channels == 0) {
      pixels.samples.push_back(255);
    }
  }
  lay_out(pixels, layout);
}

StridedImage::StridedImage(const Pixels& pixels, DType dtype, Mode mode, const MemoryLayout& layout)
    : view_{nullptr, pixels.width, pixels.height, pixels.channels, dtype}, mode_(mode) {
  lay_out(pixels, layout);
}

void StridedImage::lay_out(const Pixels& pixels, const MemoryLayout& layout) {
  const auto size = static_cast<std::ptrdiff_t>(size_of(view_.dtype));
  view_.pixel_stride_bytes =
      ((layout.planar ? 1 : view_.channels) + layout.pixel_gap_samples) * size;
  view_.pitch_bytes = view_.width * view_.pixel_stride_bytes + layout.row_gap_samples * size;
  view_.channel_stride_bytes = layout.planar ? view_.height * view_.pitch_bytes : size;

  std::ptrdiff_t origin = layout.first_byte * (layout.memory == gpu::MemoryKind::device ? size : 1);
  File content(origin + extent_of(view_).bytes, 0x5C);
  const auto flip = [&](bool wanted, std::ptrdiff_t& stride, int count) {
    origin += wanted ? (count - 1) * stride : 0;
    stride = wanted ? -stride : stride;
  };
  flip(layout.flip_rows, view_.pitch_bytes, view_.height);
  flip(layout.flip_pixels, view_.pixel_stride_bytes, view_.width);
  flip(layout.flip_channels, view_.channel_stride_bytes, view_.channels);
  const u16* sample = pixels.samples.data();
  for (int y = 0; y < pixels.height; ++y) {
    for (int x = 0; x < pixels.width; ++x) {
      for (int c = 0; c < pixels.channels; ++c, ++sample) {
        u8& to = content.at(origin + y * view_.pitch_bytes + x * view_.pixel_stride_bytes +
                            (mode_ == Mode::bgr ? 2 - c : c) * view_.channel_stride_bytes);
        if (size == 1) {
          to = *sample;
        } else {
          std::memcpy(&to, sample, sizeof *sample);
        }
      }
    }
  }
  buffer_ = std::make_unique<Buffer>(layout.memory, content);
  view_.data = buffer_->data() + origin;
}

}  // namespace pixrush::test
