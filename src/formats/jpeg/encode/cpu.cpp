#include "formats/jpeg/encode/cpu.hpp"

#include <algorithm>
#include <array>

#include "core/views.hpp"
#include "formats/jpeg/libjpeg.hpp"
#include "formats/jpeg/metadata_segments.hpp"
#include "pixel/convert.hpp"

namespace pixrush::jpeg {
namespace {

// libjpeg's jpeg_mem_dest() leaks if encoding fails.
struct VectorDestination : jpeg_destination_mgr {
  std::vector<u8> bytes;

  VectorDestination() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr cinfo) { of(cinfo).grow(); };
    empty_output_buffer = [](j_compress_ptr cinfo) -> boolean {
      of(cinfo).grow();
      return TRUE;
    };
    term_destination = [](j_compress_ptr cinfo) {
      of(cinfo).bytes.resize(of(cinfo).bytes.size() - cinfo->dest->free_in_buffer);
      of(cinfo).bytes.shrink_to_fit();  // The caller may keep many small files.
    };
  }

  static VectorDestination& of(j_compress_ptr cinfo) {
    return *static_cast<VectorDestination*>(cinfo->dest);
  }

  void grow() {
    constexpr size_t kFirstBytes = 64 << 10;
    const size_t written = bytes.size();
    bytes.resize(2 * written + kFirstBytes);
    next_output_byte = bytes.data() + written;
    free_in_buffer = bytes.size() - written;
  }
};

// The passes of a progressive or optimised file run within one libjpeg call. libjpeg reports
// progress for each row of MCUs there, and for each call that gives it rows.
struct CancelMonitor : jpeg_progress_mgr {
  CancelToken* cancel;

  explicit CancelMonitor(CancelToken& token) : jpeg_progress_mgr{}, cancel(&token) {
    progress_monitor = [](j_common_ptr cinfo) {
      static_cast<CancelMonitor*>(cinfo->progress)->cancel->check();
    };
  }
};

void apply(const Settings& settings, const SourceImage& source, jpeg_compress_struct& cinfo) {
  constexpr int kUnscaledPercent = 100;
  jpeg_set_defaults(&cinfo);
  for (size_t slot = 0; slot < settings.quantizers.size(); ++slot) {
    std::array<unsigned, kBlockSamples> table{};
    std::ranges::copy(settings.quantizers[slot], table.begin());
    jpeg_add_quant_table(&cinfo, static_cast<int>(slot), table.data(), kUnscaledPercent, TRUE);
  }
  for (int c = 0; c < cinfo.num_components; ++c) {
    cinfo.comp_info[c].quant_tbl_no = settings.quantizer_slot(c, cinfo.num_components);
    const Sampling sampling = settings.sampling(source, c);
    cinfo.comp_info[c].h_samp_factor = sampling.across;
    cinfo.comp_info[c].v_samp_factor = sampling.down;
  }
  cinfo.raw_data_in = source.is_subsampled() ? TRUE : FALSE;
  cinfo.optimize_coding = settings.optimize ? TRUE : FALSE;
  cinfo.restart_interval = settings.restart_interval;
  if (settings.progressive) {
    jpeg_simple_progression(&cinfo);
  }
}

void write_metadata(const Metadata& metadata, jpeg_compress_struct& cinfo) {
  for_each_segment(metadata, [&](int code, std::string_view label, Bytes content) {
    const std::string payload = std::string(label).append(as_text(content));
    jpeg_write_marker(&cinfo, code, as_bytes(payload).data(), payload.size());
  });
}

void write_rows(const ImageView& view, jpeg_compress_struct& cinfo) {
  RowReader rows(view);
  for (int y = 0; y < view.height; ++y) {
    JSAMPROW row = rows.interleaved(y);
    jpeg_write_scanlines(&cinfo, &row, 1);
  }
}

template <int kColors>
void composite_row(const u8* from, int width, pixel::Background background, u32 opaque, u8* to) {
  for (const u8* end = from + std::ptrdiff_t{width} * (kColors + 1); from < end;
       from += kColors + 1, to += kColors) {
    const u32 alpha = from[kColors];
    for (int c = 0; c < kColors; ++c) {
      to[c] =
          alpha == opaque
              ? from[c]
              : static_cast<u8>(pixel::composite_over(background.rgb[c], from[c], alpha, opaque));
    }
  }
}

// Writes an image with alpha. Its channels are read in their logical order, whatever their strides.
void write_composited_rows(const pixel::Background& background, const SourceImage& source,
                           jpeg_compress_struct& cinfo) {
  const auto composite = source.components == 1 ? composite_row<1> : composite_row<3>;
  RowReader rows(source.with_alpha);
  std::vector<u8> composited(source.view.row_bytes());
  for (int y = 0; y < source.height; ++y) {
    JSAMPROW row = composited.data();
    composite(rows.interleaved(y), source.width, background, (1U << source.bits) - 1, row);
    jpeg_write_scanlines(&cinfo, &row, 1);
  }
}

// One component's part of a row of MCUs, in whole blocks. The plane's edges are replicated.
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

void write_planes(const SourceImage& source, jpeg_compress_struct& cinfo) {
  std::vector<Strip> strips;
  strips.reserve(source.components);
  for (int c = 0; c < source.components; ++c) {
    strips.emplace_back(source.plane(c), cinfo.comp_info[c]);
  }
  for (int row = 0; cinfo.next_scanline < cinfo.image_height; ++row) {
    std::array<JSAMPARRAY, kMaxComponents> planes{};
    std::ranges::transform(strips, planes.begin(), [row](Strip& strip) { return strip.fill(row); });
    jpeg_write_raw_data(&cinfo, planes.data(), cinfo.max_v_samp_factor * kBlockSide);
  }
}

}  // namespace

std::vector<u8> encode_on_cpu(const SourceImage& source, const Settings& settings,
                              const Metadata& metadata, CancelToken& cancel) {
  if (settings.is_lossless()) {
    return encoder::encode_lossless(source, settings, metadata, cancel);
  }
  VectorDestination destination;
  CancelMonitor progress(cancel);
  Compressor cinfo;
  cinfo->dest = &destination;
  cinfo->progress = &progress;
  cinfo->image_width = source.width;
  cinfo->image_height = source.height;
  cinfo->input_components = source.components;
  const pixel::Background background = settings.background_for(source);
  cinfo->in_color_space =
      source.blue_first && !background.is_set ? JCS_EXT_BGR : libjpeg_color_space(source.space);
  apply(settings, source, *cinfo.get());
  jpeg_start_compress(cinfo.get(), TRUE);
  write_metadata(metadata, *cinfo.get());
  if (source.is_subsampled()) {
    write_planes(source, *cinfo.get());
  } else if (background.is_set) {
    write_composited_rows(background, source, *cinfo.get());
  } else {
    write_rows(source.view, *cinfo.get());
  }
  jpeg_finish_compress(cinfo.get());
  return std::move(destination.bytes);
}

}  // namespace pixrush::jpeg
