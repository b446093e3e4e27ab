#include "formats/jpeg/encode/cpu.hpp"

#include <algorithm>
#include <array>

#include "core/views.hpp"
#include "formats/jpeg/encode/lossless_cpu.hpp"
#include "formats/jpeg/libjpeg.hpp"
#include "formats/jpeg/metadata_segments.hpp"
#include "pixel/convert.hpp"

namespace pixrush::jpeg {
namespace {

// The library's own memory destination leaks if encoding fails.
struct VectorDestination : jpeg_destination_mgr {
  std::vector<u8> bytes;

  VectorDestination() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr library) { of(library).grow(); };
    empty_output_buffer = [](j_compress_ptr library) -> boolean {
      of(library).grow();
      return TRUE;
    };
    term_destination = [](j_compress_ptr library) {
      of(library).bytes.resize(of(library).bytes.size() - library->dest->free_in_buffer);
      of(library).bytes.shrink_to_fit();  // The caller may keep many small files.
    };
  }

  static VectorDestination& of(j_compress_ptr library) {
    return *static_cast<VectorDestination*>(library->dest);
  }

  void grow() {
    constexpr size_t kFirstBytes = 64 << 10;
    const size_t written = bytes.size();
    bytes.resize(2 * written + kFirstBytes);
    next_output_byte = bytes.data() + written;
    free_in_buffer = bytes.size() - written;
  }
};

// The passes of a progressive or optimised file run within one call of the library, which reports
// its progress for each row of MCUs there, and for each call that gives it rows.
struct InterruptingProgress : jpeg_progress_mgr {
  CancelToken* cancel;

  explicit InterruptingProgress(CancelToken& call) : jpeg_progress_mgr{}, cancel(&call) {
    progress_monitor = [](j_common_ptr library) {
      static_cast<InterruptingProgress*>(library->progress)->cancel->check();
    };
  }
};

void apply(const Settings& settings, const Original& original, jpeg_compress_struct& library) {
  constexpr int kUnscaledPercent = 100;
  jpeg_set_defaults(&library);
  for (size_t slot = 0; slot < settings.quantizers.size(); ++slot) {
    std::array<unsigned, kBlockSamples> table{};
    std::ranges::copy(settings.quantizers[slot], table.begin());
    jpeg_add_quant_table(&library, static_cast<int>(slot), table.data(), kUnscaledPercent, TRUE);
  }
  for (int c = 0; c < library.num_components; ++c) {
    library.comp_info[c].quant_tbl_no = settings.quantizer_slot(c, library.num_components);
    const Sampling sampling = settings.sampling(original, c);
    library.comp_info[c].h_samp_factor = sampling.across;
    library.comp_info[c].v_samp_factor = sampling.down;
  }
  library.raw_data_in = original.is_subsampled() ? TRUE : FALSE;
  library.optimize_coding = settings.optimize ? TRUE : FALSE;
  library.restart_interval = settings.restart_interval;
  if (settings.progressive) {
    jpeg_simple_progression(&library);
  }
}

void write_metadata(const Metadata& metadata, jpeg_compress_struct& library) {
  for_each_segment(metadata, [&](int code, std::string_view label, Bytes content) {
    const std::string payload = std::string(label).append(as_text(content));
    jpeg_write_marker(&library, code, as_bytes(payload).data(), payload.size());
  });
}

void write_rows(const ImageView& view, jpeg_compress_struct& library) {
  RowReader rows(view);
  for (int y = 0; y < view.height; ++y) {
    JSAMPROW row = rows.interleaved(y);
    jpeg_write_scanlines(&library, &row, 1);
  }
}

template <int kColors>
void lay_row(const u8* from, int width, pixel::Background background, u32 opaque, u8* to) {
  for (const u8* end = from + std::ptrdiff_t{width} * (kColors + 1); from < end;
       from += kColors + 1, to += kColors) {
    const u32 alpha = from[kColors];
    for (int c = 0; c < kColors; ++c) {
      to[c] = alpha == opaque
                  ? from[c]
                  : static_cast<u8>(pixel::laid_on(background.rgb[c], from[c], alpha, opaque));
    }
  }
}

// For an image with alpha. Its channels are read in their own order, whatever their strides.
void write_rows_on(const pixel::Background& background, const Original& original,
                   jpeg_compress_struct& library) {
  RowReader rows(original.with_alpha);
  std::vector<u8> laid(original.view.row_bytes());
  for (int y = 0; y < original.height; ++y) {
    JSAMPROW row = laid.data();
    (original.components == 1 ? lay_row<1> : lay_row<3>)(rows.interleaved(y), original.width,
                                                         background, (1U << original.bits) - 1,
                                                         row);
    jpeg_write_scanlines(&library, &row, 1);
  }
}

// One component's share of a row of MCUs, in whole blocks. The plane's edges repeat.
class Strip {
 public:
  Strip(const ImageView& plane, const jpeg_component_info& component)
      : plane_(plane),
        reader_(plane),
        width_(component.width_in_blocks * kBlockSide),
        rows_(component.v_samp_factor * kBlockSide),
        samples_(width_ * rows_.size()) {}

  JSAMPARRAY fill(int mcu_row) {
    const int height = static_cast<int>(rows_.size());
    for (int y = 0; y < height; ++y) {
      const u8* from = reader_.interleaved(std::min(mcu_row * height + y, plane_.height - 1));
      u8* const to = rows_[y] = &samples_[y * width_];
      std::fill(std::copy_n(from, plane_.width, to), to + width_, from[plane_.width - 1]);
    }
    return rows_.data();
  }

 private:
  ImageView plane_;
  RowReader reader_;
  size_t width_;
  std::vector<JSAMPROW> rows_;
  std::vector<u8> samples_;
};

void write_planes(const Original& original, jpeg_compress_struct& library) {
  std::vector<Strip> strips;
  strips.reserve(original.components);
  for (int c = 0; c < original.components; ++c) {
    strips.emplace_back(original.plane(c), library.comp_info[c]);
  }
  for (int row = 0; library.next_scanline < library.image_height; ++row) {
    std::array<JSAMPARRAY, kMaxComponents> planes{};
    std::ranges::transform(strips, planes.begin(), [row](Strip& strip) { return strip.fill(row); });
    jpeg_write_raw_data(&library, planes.data(), library.max_v_samp_factor * kBlockSide);
  }
}

}  // namespace

std::vector<u8> encode_on_cpu(const Original& original, const Settings& settings,
                              const Metadata& metadata, CancelToken& cancel) {
  if (settings.is_lossless()) {
    return encoder::encode_lossless(original, settings, metadata, cancel);
  }
  VectorDestination destination;
  InterruptingProgress progress(cancel);
  Compressor library;
  library->dest = &destination;
  library->progress = &progress;
  library->image_width = original.width;
  library->image_height = original.height;
  library->input_components = original.components;
  const pixel::Background background = settings.background_for(original);
  library->in_color_space =
      original.blue_first && !background.is_set ? JCS_EXT_BGR : library_space(original.space);
  apply(settings, original, *library.get());
  jpeg_start_compress(library.get(), TRUE);
  write_metadata(metadata, *library.get());
  if (original.is_subsampled()) {
    write_planes(original, *library.get());
  } else if (background.is_set) {
    write_rows_on(background, original, *library.get());
  } else {
    write_rows(original.view, *library.get());
  }
  jpeg_finish_compress(library.get());
  return std::move(destination.bytes);
}

}  // namespace pixrush::jpeg
