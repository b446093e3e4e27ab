#include "jpeg/encode/cpu.hpp"

#include <algorithm>
#include <array>

#include "core/views.hpp"
#include "jpeg/libjpeg.hpp"

namespace pixrush::jpeg {
namespace {

J_COLOR_SPACE space_of(const Original& original) {
  if (original.view.channels == 3) {
    return original.blue_first ? JCS_EXT_BGR : JCS_RGB;
  }
  return original.view.channels == 1 ? JCS_GRAYSCALE : JCS_CMYK;
}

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

void apply(const Settings& settings, jpeg_compress_struct& library) {
  constexpr int kUnscaledPercent = 100;
  jpeg_set_defaults(&library);
  for (size_t slot = 0; slot < settings.quantizers.size(); ++slot) {
    std::array<unsigned, kBlockSamples> table{};
    std::ranges::copy(settings.quantizers[slot], table.begin());
    jpeg_add_quant_table(&library, static_cast<int>(slot), table.data(), kUnscaledPercent, TRUE);
  }
  for (int c = 0; c < library.num_components; ++c) {
    library.comp_info[c].quant_tbl_no = settings.quantizer_slot(c, library.num_components);
  }
  const Sampling sampling = settings.sampling(library.num_components);
  library.comp_info[0].h_samp_factor = sampling.across;
  library.comp_info[0].v_samp_factor = sampling.down;
  library.optimize_coding = settings.optimize ? TRUE : FALSE;
  library.restart_interval = settings.restart_interval;
  if (settings.progressive) {
    jpeg_simple_progression(&library);
  }
}

void write_metadata(const Metadata& metadata, jpeg_compress_struct& library) {
  if (!metadata.exif.empty()) {
    std::vector<u8> payload(kExifLabel.begin(), kExifLabel.end());
    payload.insert(payload.end(), metadata.exif.begin(), metadata.exif.end());
    jpeg_write_marker(&library, JPEG_APP0 + 1, payload.data(), payload.size());
  }
  if (!metadata.icc.empty()) {
    jpeg_write_icc_profile(&library, metadata.icc.data(), metadata.icc.size());
  }
}

}  // namespace

std::vector<u8> encode_on_cpu(const Original& original, const Settings& settings,
                              const Metadata& metadata, Interruption& interruption) {
  const ImageView& view = original.view;
  VectorDestination destination;
  Compressor library;
  library->dest = &destination;
  library->image_width = view.width;
  library->image_height = view.height;
  library->input_components = view.channels;
  library->in_color_space = space_of(original);
  apply(settings, *library.get());
  jpeg_start_compress(library.get(), TRUE);
  write_metadata(metadata, *library.get());
  RowReader rows(view);
  for (int y = 0; y < view.height; ++y) {
    interruption.check();
    JSAMPROW row = rows.interleaved(y);
    jpeg_write_scanlines(library.get(), &row, 1);
  }
  jpeg_finish_compress(library.get());
  return std::move(destination.bytes);
}

}  // namespace pixrush::jpeg
