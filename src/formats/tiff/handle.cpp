#include "formats/tiff/handle.hpp"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

#include "core/fail.hpp"

namespace pixrush::tiff {
namespace {

int keep_first_message(TIFF* /*tiff*/, void* kept, const char* /*module*/, const char* format,
                       va_list arguments) {
  std::array<char, 256> text{};
  if (std::vsnprintf(text.data(), text.size(), format, arguments) > 0) {
    warn(*static_cast<std::string*>(kept), text.data());
  }
  return 1;  // The process's own handlers are not called.
}

}  // namespace

Handle::Handle(Bytes file, bool reads_directory) : input_(file) {
  open(reads_directory ? "rcm" : "rcmh");
}

Handle::Handle(std::vector<u8>& file) : output_(&file) { open("wl"); }

Handle::~Handle() { TIFFClose(tiff_); }

void Handle::open(const char* mode) {
  static constexpr auto kSize = [](thandle_t client) -> toff_t {
    const auto& self = *static_cast<Handle*>(client);
    return self.output_ != nullptr ? self.output_->size() : self.input_.size();
  };
  const auto read = [](thandle_t client, void* into, tmsize_t wanted) -> tmsize_t {
    auto& self = *static_cast<Handle*>(client);
    const Bytes all = self.output_ != nullptr ? Bytes(*self.output_) : self.input_;
    const Bytes left = all.subspan(std::min<u64>(self.position_, all.size()));
    const auto count = std::min(wanted, std::ssize(left));
    std::copy_n(left.begin(), count, static_cast<u8*>(into));
    self.position_ += count;
    return count;
  };
  const auto write = [](thandle_t client, void* from, tmsize_t count) -> tmsize_t {
    auto& self = *static_cast<Handle*>(client);
    if (self.output_ == nullptr || failure_of([&] {
          self.output_->resize(std::max<u64>(self.output_->size(), self.position_ + count));
        })) {
      return -1;
    }
    std::copy_n(static_cast<const u8*>(from), count, self.output_->data() + self.position_);
    self.position_ += count;
    return count;
  };
  const auto seek = [](thandle_t client, toff_t offset, int whence) -> toff_t {
    auto& self = *static_cast<Handle*>(client);
    const u64 origin = whence == SEEK_CUR ? self.position_ : 0;
    return self.position_ = (whence == SEEK_END ? kSize(client) : origin) + offset;
  };
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) {
    throw std::bad_alloc();
  }
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_first_message, &error_);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_first_message, &warning_);
  tiff_ = TIFFClientOpenExt(
      "TIFF", mode, this, read, write, seek, [](thandle_t /*client*/) { return 0; }, kSize, nullptr,
      nullptr, options.get());
  if (tiff_ == nullptr) {
    check(false);
  }
  error_.clear();
  warning_.clear();
}

void Handle::check(bool has_succeeded) {
  if (const std::string error = std::exchange(error_, {}); !has_succeeded || !error.empty()) {
    fail(ErrorKind::malformed, error.empty() ? "the data is damaged" : error);
  }
}

std::string Handle::take_warning() { return std::exchange(warning_, {}); }

}  // namespace pixrush::tiff
