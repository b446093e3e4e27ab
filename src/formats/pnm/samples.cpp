#include "formats/pnm/samples.hpp"

#include <cstring>
#include <limits>

#include "codec/recovery.hpp"
#include "formats/pnm/scanner.hpp"

namespace pixrush::pnm {
namespace {

u64 whole_rows(const Header& header, size_t file_bytes) {
  return (file_bytes - header.samples_at) / header.row_bytes();
}

template <class Sample>
std::span<Sample> row_of(const ImageView& view, int y) {
  return {static_cast<Sample*>(moved_by(view, y * view.pitch_bytes).data),
          size_t{1} * view.width * view.channels};
}

// Brings a row's samples into their range, and returns whether all were in it. A PAM file counts
// ink, whereas in mode `cmyk` the largest value is no ink.
template <class Sample>
bool finish_row(std::span<Sample> row, const pixel::SampleFormat& format) {
  const Sample max_value = format.max_value;
  Sample largest = 0;
  if (max_value < std::numeric_limits<Sample>::max()) {
    for (Sample& sample : row) {
      largest = std::max(largest, sample);
      sample = std::min(sample, max_value);
    }
  }
  for (size_t at = 0; format.mode == Mode::cmyk && at < row.size(); at += format.channels()) {
    for (Sample& ink : row.subspan(at, 4)) {
      ink = max_value - ink;
    }
  }
  return largest <= max_value;
}

[[noreturn]] void fail_past_maxval(const Header& header) {
  fail(ErrorKind::malformed, "a sample is larger than maxval, which is ", header.format.max_value);
}

template <class Sample>
void read_binary_row(const u8* in, const Header& header, std::span<Sample> row) {
  if (header.coding == Coding::packed_bits) {
    for (size_t x = 0; x < row.size(); ++x) {
      row[x] = in[x / 8] >> (7 - x % 8) & 1;
    }
    return;
  }
  std::memcpy(row.data(), in, row.size_bytes());
  if (sizeof(Sample) > 1 && !header.is_little_endian) {
    for (Sample& sample : row) {
      sample = sizeof(Sample) == 2 ? __builtin_bswap16(sample) : __builtin_bswap32(sample);
    }
  }
}

// A `Sample` of 32 bits holds the bits of a float.
template <class Sample>
void read_binary(Bytes file, const Header& header, const ImageView& view, CancelToken& cancel) {
  const bool is_float = header.coding == Coding::floats;
  const int rows = std::min(header.height, whole_rows(header, file.size()));
  bool is_in_range = true;
  for (int y = 0; y < rows; ++y) {
    cancel.check();
    const std::span row = row_of<Sample>(view, is_float ? view.height - 1 - y : y);
    read_binary_row(&file[header.samples_at + y * header.row_bytes()], header, row);
    is_in_range &= is_float || finish_row(row, header.format);
  }
  check_has_all_rows(header, file.size());
  if (!is_in_range) {
    fail_past_maxval(header);
  }
}

std::optional<u64> read_digit(Scanner& scanner) {
  const int digit = scanner.skip_space();
  if (!is_digit(digit)) {
    return std::nullopt;
  }
  scanner.advance();
  return digit - '0';
}

// Returns the warning, if any.
template <class Sample>
std::string read_text(Bytes file, const Header& header, const ImageView& view,
                      CancelToken& cancel) {
  const bool has_numbers = header.coding == Coding::text;
  Scanner scanner(file, header.samples_at);
  for (int y = 0; y < view.height; ++y) {
    cancel.check();
    for (Sample& sample : row_of<Sample>(view, y)) {
      const std::optional<u64> value = has_numbers ? scanner.number() : read_digit(scanner);
      if (!value) {
        if (scanner.peek() == Scanner::kEnd) {
          fail(ErrorKind::truncated, "the data ends in row ", y, " of ", view.height);
        }
        fail(ErrorKind::malformed, "a sample in row ", y, " is not a number");
      }
      if (*value > header.format.max_value) {
        fail_past_maxval(header);
      }
      sample = *value;
    }
  }
  return has_numbers && scanner.peek() == Scanner::kEnd
             ? "no white space follows the last sample, so it may have lost digits"
             : "";
}

}  // namespace

void check_has_all_rows(const Header& header, size_t file_bytes) {
  if (const u64 rows = whole_rows(header, file_bytes); rows < header.height) {
    fail(ErrorKind::truncated, "the file's ", file_bytes, " bytes hold at most ", rows, " of its ",
         header.height, " rows");
  }
}

std::string read_samples(Bytes file, const Header& header, const ImageView& view, bool partial,
                         CancelToken& cancel) {
  if (partial) {
    codec::clear_samples(view);
  }
  const bool is_deep = view.dtype != DType::uint8;
  std::string warning;
  const std::string damage = codec::damage_as_warning(partial, [&] {
    if (header.coding == Coding::text || header.coding == Coding::text_bits) {
      warning = (is_deep ? read_text<u16> : read_text<u8>)(file, header, view, cancel);
    } else if (header.coding == Coding::floats) {
      read_binary<u32>(file, header, view, cancel);
    } else {
      (is_deep ? read_binary<u16> : read_binary<u8>)(file, header, view, cancel);
    }
  });
  warn(warning, damage);
  return warning;
}

}  // namespace pixrush::pnm
