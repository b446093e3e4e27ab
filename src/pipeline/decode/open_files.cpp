#include "pipeline/decode/open_files.hpp"

#include <array>

#include "formats/registry.hpp"

namespace pixrush::pipeline {

const codec::Codec* codec_that_reads_parts(Bytes start) {
  const codec::Codec* codec = formats::find_codec(start);
  if (codec == nullptr || !codec->reads_parts) {
    return nullptr;
  }
  formats::check_is_built(*codec);
  return codec;
}

OpenFile OpenFiles::open(const std::string& path, CancelToken& cancel) {
  constexpr size_t kMaxKept = 8;
  // Reading a smaller file whole takes less time than the further system calls would.
  constexpr u64 kMinBytes = 256 << 10;
  bool keeps = false;
  if (knows_any_) {
    const std::lock_guard lock(mutex_);
    if (const auto found = known_.find(path); found != known_.end()) {
      Known& known = found->second;
      if (known.descriptor) {
        return {.shared = known.descriptor, .size = known.size, .codec = known.codec};
      }
      keeps = kept_ < kMaxKept && !std::exchange(known.is_kept, true);
      kept_ += keeps ? 1 : 0;
    }
  }
  using enum Descriptor::Use;
  OpenFile file{open_to_read(path, keeps ? long_lived : short_lived, cancel)};
  file.size = size_of_file(file.own);
  if (!file.size || *file.size < kMinBytes) {
    return file;
  }
  std::array<u8, formats::kSignatureBytes> start{};
  file.codec =
      codec_that_reads_parts({start.data(), read_at(file.own, 0, start.data(), start.size())});
  if (file.codec != nullptr) {
    const std::lock_guard lock(mutex_);
    Known& known = known_.try_emplace(path, *file.size, file.codec).first->second;
    if (keeps) {
      known.descriptor = file.shared = std::make_shared<Descriptor>(std::move(file.own));
    }
    knows_any_ = true;
  }
  return file;
}

}  // namespace pixrush::pipeline
