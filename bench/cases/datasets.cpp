#include "bench/cases/datasets.hpp"

#include <algorithm>
#include <cstdlib>

#include "bench/images/synthetic.hpp"
#include "core/fail.hpp"
#include "core/file.hpp"
#include "formats/jpeg/libjpeg.hpp"
#include "formats/jpeg/parse/header.hpp"

namespace pixrush::bench {

Files read_folder(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths(std::filesystem::directory_iterator(folder), {});
  std::ranges::sort(paths);
  Files files;
  for (const std::filesystem::path& path : paths) {
    files.push_back(read_file(path));
  }
  if (files.empty()) {
    fail(ErrorKind::io, folder.string(), " is empty");
  }
  return files;
}

Files flat_images() {
  constexpr int kWidth = 3840;
  constexpr int kHeight = 2160;
  return {as_jpeg(black(kWidth, kHeight)), as_jpeg(letterboxed(kWidth, kHeight)),
          as_jpeg(logo_on_flat(kWidth, kHeight))};
}

Files as_progressive(const Files& files) {
  Files transcoded;
  for (const std::vector<u8>& file : files) {
    jpeg::Decompressor reader;
    jpeg_mem_src(reader.get(), file.data(), file.size());
    jpeg_read_header(reader.get(), TRUE);
    jvirt_barray_ptr* coefficients = jpeg_read_coefficients(reader.get());
    unsigned char* written = nullptr;
    unsigned long bytes = 0;
    jpeg::Compressor writer;
    jpeg_mem_dest(writer.get(), &written, &bytes);
    jpeg_copy_critical_parameters(reader.get(), writer.get());
    jpeg_simple_progression(writer.get());
    jpeg_write_coefficients(writer.get(), coefficients);
    jpeg_finish_compress(writer.get());
    const std::unique_ptr<u8, decltype(&std::free)> owner(written, std::free);
    transcoded.emplace_back(written, written + bytes);
  }
  return transcoded;
}

namespace {

Files reencode(Files files, Format format, const EncodeOptions& options) {
  const FileSet set(files, Mode::rgb);
  ImageList images;
  for (size_t i = 0; i < files.size(); ++i) {
    images.add(set.reference(i));
  }
  const EncodedBatch encoded = Context({.device = Device::cpu()}).encode(images, format, options);
  for (size_t i = 0; i < files.size(); ++i) {
    files[i].assign(encoded[i].bytes().begin(), encoded[i].bytes().end());
  }
  return files;
}

}  // namespace

Files reencode_as_jpeg(Files files, const EncodeOptions& options) {
  return reencode(std::move(files), Format::jpeg, options);
}

Files as_png(Files files) {
  return reencode(std::move(files), Format::png, {.effort = Effort::small});
}

Files with_predictor(Files files, int predictor) {
  std::erase_if(files, [](Bytes file) { return jpeg::parse(file, {}).scans.at(0).predictor != 1; });
  Context context({.device = Device::cpu()});
  for (size_t i = 0; i < files.size() && predictor != 1; ++i) {
    const Image image = context.decode(Source::memory(files[i]), {.mode = Mode::native});
    const EncodedBatch encoded =
        context.encode(image, Format::jpeg, {.lossless = true, .predictor = predictor});
    files[i].assign(encoded[0].bytes().begin(), encoded[0].bytes().end());
  }
  return files;
}

}  // namespace pixrush::bench
