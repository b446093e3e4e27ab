#include "cli/formats/tiff/handler.hpp"

#include <array>
#include <tuple>

#include "cli/metadata/transfer.hpp"
#include "core/fail.hpp"
#include "core/tiff.hpp"
#include "formats/tiff/parse/directory.hpp"

namespace pixrush::cli {
namespace {

#if PIXRUSH_HAS_TIFF
// Knows which tags of the first directory ImageInfo lacks.
class TiffContainer final : public Container {
 public:
  explicit TiffContainer(const codec::FileReader& file) {
    // An error is reported when the image is parsed.
    std::ignore = failure_of([&] {
      const tiff::Parser parser(file);
      for (const tiff::Entry& entry :
           parser.directory_at(parser.header().first_directory).entries) {
        tags_.insert(static_cast<int>(entry.tag));
      }
    });
  }

  void read_metadata(const Limits& limits, bool keeps_metadata, FileMetadata& metadata,
                     Warnings& warnings) const override {
    constexpr std::array kNamedTags = {std::pair{33550, "the georeferencing"},
                                       std::pair{33922, "the georeferencing"},
                                       std::pair{34264, "the georeferencing"},
                                       std::pair{34735, "the georeferencing"},
                                       std::pair{42112, "GDAL's metadata"},
                                       std::pair{42113, "the no-data value"},
                                       std::pair{33723, "IPTC"},
                                       std::pair{34377, "Photoshop's resources"},
                                       std::pair{37724, "Photoshop's layers"},
                                       std::pair{50839, "ImageJ's metadata"}};
    constexpr int kDescription = static_cast<int>(tiff::Tag::image_description);
    std::set<std::string> dropped;
    for (const auto& [tag, name] : kNamedTags) {
      if (tags_.contains(tag)) {
        dropped.insert(name);
      }
    }
    if (const Tiff exif(metadata.exif);
        tags_.contains(kDescription) && !exif.find_entry(exif.first_directory(), kDescription)) {
      dropped.insert("the description");
    }
    if (keeps_metadata && !dropped.empty()) {
      warnings.add_loss("this metadata of the TIFF is dropped: " + join_names(dropped));
    }
    Container::read_metadata(limits, keeps_metadata, metadata, warnings);
  }

 private:
  std::set<int> tags_;
};

std::unique_ptr<Container> open_tiff_parts(const codec::FileReader& file) {
  return std::make_unique<TiffContainer>(file);
}
#endif

constexpr std::array kTiffFlags = {
    EncodeFlag{"compression", "How TIFF is compressed, by default deflate"}};

}  // namespace

constinit const FormatHandler kTiffHandler = {
    .format = Format::tiff,
#if PIXRUSH_HAS_TIFF
    .open = [](Bytes file) { return open_tiff_parts(tiff::MemoryReader(file)); },
    .open_parts = open_tiff_parts,
#endif
    .holds_alpha = true,
    .holds_cmyk = true,
    .widest_type = DType::float32,
    .records_depth = false,
    .flags = kTiffFlags,
    .complete_options = [](EncodeOptions& /*options*/,
                           std::optional<InputKind> /*input*/) { return FileKind::tiff; },
    .fit_metadata = fit_to_encoder,
};

}  // namespace pixrush::cli
