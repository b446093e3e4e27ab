#include "pipeline/loader/shard_index.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "core/fail.hpp"
#include "core/lower_case.hpp"
#include "formats/registry.hpp"
#include "pipeline/loader/tar.hpp"

namespace pixrush::pipeline {
namespace {

constexpr std::string_view kLabelExtension = "cls";

std::optional<std::int64_t> parse_label(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  text = text.substr(0, text.find_last_not_of(kSpaces) + 1);
  std::int64_t label = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), label);
  return error == std::errc() && end == text.end() ? std::optional(label) : std::nullopt;
}

bool has_image_extension(std::string_view extension) {
  const std::string last = concat(".", extension.substr(extension.rfind('.') + 1));
  return std::ranges::any_of(formats::codecs(), [&](const codec::Codec* codec) {
    return std::ranges::count(codec->extensions, last) > 0;
  });
}

// A file of a format that is known and not supported counts too, so that its row says so.
bool has_image_signature(Bytes start) {
  const std::optional<Error> error = failure_of([&] { formats::identify(start); });
  return !error || error->kind() == ErrorKind::unsupported;
}

}  // namespace

class ShardIndex::Builder {
 public:
  Builder(ShardIndex& index, const ShardOptions& options) : index_(&index), options_(&options) {}

  void add(const TarMember& member) {
    const size_t base = member.name.rfind('/') + 1;
    const size_t dot = member.name.find('.', base);
    // Hidden files, such as those that macOS adds, are no members. Nor are files without an
    // extension, unless they are images.
    const bool has_extension = dot != std::string_view::npos;
    if (dot == base || member.name.starts_with("__") ||
        (!has_extension && !has_image_signature(member.start))) {
      return;
    }
    const std::string_view key = member.name.substr(0, dot);
    if (index_->size() == 0 || key != index_->key(index_->size() - 1)) {
      start_sample(key);
    }
    const std::string extension =
        has_extension ? lower_case(member.name.substr(dot + 1)) : "(no extension)";
    const auto place = [&](size_t column) {
      index_->extents_[(index_->size() - 1) * index_->columns_ + column] = {member.offset_bytes,
                                                                            member.bytes};
    };
    bool is_named = false;
    for (size_t column = 0; column < index_->columns_; ++column) {
      if (extension == extension_of(column) && !extension.empty()) {
        place(column);
        is_named = true;
      }
    }
    if (extension == kLabelExtension) {
      const std::optional<std::int64_t> label = parse_label(as_text(member.start));
      index_->samples_.back().label = label;
      // A caller who asks for the member's bytes may have labels that are no numbers.
      index_->has_labels_ = index_->has_labels_ || label || !is_named;
    } else if (options_->image.empty() && !is_named && holds_image(extension, member)) {
      if (!image_extension_.empty()) {
        fail(ErrorKind::invalid_argument, "the sample ", key, " has the images ", image_extension_,
             " and ", extension,
             "; name the extension of the image or of the mask, and note that a sample's name ends "
             "at its first dot");
      }
      image_extension_ = extension;
      place(kImage);
    }
  }

 private:
  void start_sample(std::string_view key) {
    if (!keys_seen_.emplace(key).second) {
      fail(ErrorKind::malformed, "the members of the sample ", key,
           " do not follow each other; make the tar file with --sort=name");
    }
    index_->keys_ += key;
    index_->samples_.push_back({index_->keys_.size(), {}});
    index_->extents_.resize(index_->extents_.size() + index_->columns_);
    image_extension_.clear();
  }

  [[nodiscard]] const std::string& extension_of(size_t column) const {
    if (column >= kFirstMember) {
      return options_->members[column - kFirstMember];
    }
    return column == kImage ? options_->image : options_->mask;
  }

  // Telling that a member is no image takes an exception, so each other extension is tried only
  // where a sample has no image yet, and not after it has always been something else.
  bool holds_image(const std::string& extension, const TarMember& member) {
    if (has_image_extension(extension)) {
      return true;
    }
    if (!image_extension_.empty() || other_extensions_.contains(extension)) {
      return false;
    }
    const bool is_image = has_image_signature(member.start);
    if (!is_image && !image_extensions_.contains(extension)) {
      other_extensions_.insert(extension);
      return false;
    }
    image_extensions_.insert(extension);
    return true;
  }

  ShardIndex* index_;
  const ShardOptions* options_;
  std::string image_extension_;  // That of the last sample's image, if it was found by its content.
  std::unordered_set<std::string> keys_seen_;
  std::unordered_set<std::string> image_extensions_;
  std::unordered_set<std::string> other_extensions_;
};

ShardIndex::ShardIndex(std::string path, const ShardOptions& options, CancelToken& cancel)
    : path_(std::move(path)), columns_(kFirstMember + options.members.size()) {
  Builder builder(*this, options);
  for_each_tar_member(path_, cancel, [&](const TarMember& member) { builder.add(member); });
  samples_.shrink_to_fit();
  extents_.shrink_to_fit();
  keys_.shrink_to_fit();
}

void ShardIndex::keep_open(CancelToken& cancel) {
  file_ = std::make_shared<Descriptor>(open_to_read(path_, Descriptor::Use::long_lived, cancel));
}

std::string_view ShardIndex::key(size_t sample) const {
  const size_t start = sample == 0 ? 0 : samples_[sample - 1].key_end;
  return std::string_view(keys_).substr(start, samples_[sample].key_end - start);
}

std::optional<std::int64_t> ShardIndex::label(size_t sample) const {
  return samples_[sample].label;
}

std::optional<FileRange> ShardIndex::range(size_t sample, size_t column) const {
  const auto [offset_bytes, bytes] = extents_[sample * columns_ + column];
  return offset_bytes == 0 ? std::nullopt
                           : std::optional(FileRange{path_, offset_bytes, bytes, file_});
}

bool ShardIndex::has(size_t column) const {
  for (size_t sample = 0; sample < size(); ++sample) {
    if (extents_[sample * columns_ + column].offset_bytes != 0) {
      return true;
    }
  }
  return false;
}

}  // namespace pixrush::pipeline
