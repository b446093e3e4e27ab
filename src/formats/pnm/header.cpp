#include "formats/pnm/header.hpp"

#include <bit>
#include <charconv>
#include <cmath>

#include "core/snapshot.hpp"
#include "formats/pnm/scanner.hpp"

namespace pixrush::pnm {
namespace {

constexpr size_t kMagicBytes = 2;
constexpr std::array<std::string_view, 5> kPamKeywords = {"WIDTH", "HEIGHT", "DEPTH", "MAXVAL",
                                                          "TUPLTYPE"};

// Something follows every word of a header.
void check_not_at_end(const Scanner& scanner) {
  if (scanner.peek() == Scanner::kEnd) {
    fail(ErrorKind::truncated, "the file ends inside its header");
  }
}

u64 read_number(Scanner& scanner, std::string_view name) {
  const std::optional<u64> value = scanner.number();
  check_not_at_end(scanner);
  if (const int next = scanner.peek(); !value || (!is_space(next) && next != '#')) {
    fail(ErrorKind::malformed, "the header's ", name, " is not a number");
  }
  return *value;
}

std::string read_word(Scanner& scanner) {
  std::string word = scanner.word();
  check_not_at_end(scanner);
  return word;
}

void set_max_value(u64 value, pixel::SampleFormat& format) {
  if (value < 1 || value > 65535) {
    fail(ErrorKind::malformed, "maxval is ", value, ", and not from 1 to 65535");
  }
  format.max_value = value;
  format.bits = std::bit_width(value);
}

Mode mode_of_tuples(std::string_view type, u64 depth) {
  if (type.starts_with("CMYK") && depth >= 4) {
    return Mode::cmyk;
  }
  if ((depth == 2 || depth == 4) && (type.empty() || type.ends_with("_ALPHA"))) {
    return pixel::default_mode(depth);
  }
  return depth == 3 || (depth > 3 && type.starts_with("RGB")) ? Mode::rgb : Mode::gray;
}

void read_pam_fields(Scanner& scanner, Header& header) {
  u64 depth = 0;
  u64 max_value = 0;
  std::string type;
  for (std::string key = read_word(scanner); key != "ENDHDR"; key = read_word(scanner)) {
    if (key == "WIDTH") {
      header.width = read_number(scanner, key);
    } else if (key == "HEIGHT") {
      header.height = read_number(scanner, key);
    } else if (key == "DEPTH") {
      depth = read_number(scanner, key);
    } else if (key == "MAXVAL") {
      max_value = read_number(scanner, key);
    } else {  // The rest of the line may have any number of words.
      std::string rest;
      for (int c = scanner.peek(); c != '\n' && c != Scanner::kEnd; c = scanner.peek()) {
        rest.append(is_space(c) ? 0 : 1, static_cast<char>(c));
        scanner.advance();
      }
      type += key == "TUPLTYPE" ? rest : "";
    }
  }
  if (depth < 1 || depth > 65535) {
    fail(ErrorKind::malformed, "DEPTH is ", depth, ", and not from 1 to 65535");
  }
  set_max_value(max_value, header.format);
  header.format.mode = mode_of_tuples(type, depth);
  header.format.extra_channels = static_cast<int>(depth) - pixel::channels_of(header.format.mode);
}

// Only the sign of the scale is used, which gives the byte order.
void read_pfm_scale(Scanner& scanner, Header& header) {
  const std::string word = read_word(scanner);
  double scale = 0;
  std::from_chars(word.data() + (word.starts_with('+') ? 1 : 0), word.data() + word.size(), scale);
  if (!std::isnormal(scale)) {
    fail(ErrorKind::malformed, "the header's scale is zero, or not a number");
  }
  header.is_little_endian = scale < 0;
  header.coding = Coding::floats;
  header.format.bits = 32;
  header.format.number = pixel::Number::floating;
}

}  // namespace

u64 Header::row_bytes() const {
  if (coding == Coding::packed_bits) {
    return divide_up(width, 8);
  }
  const bool is_text = coding == Coding::text || coding == Coding::text_bits;
  return width * format.channels() * (is_text ? 1 : size_of(format.dtype()));
}

bool has_signature(Bytes file) {
  const auto [first, variant, next] = snapshot<3>(file);
  const bool is_variant = (variant >= '1' && variant <= '7') || variant == 'F' || variant == 'f';
  if (first != 'P' || !is_variant || (!is_space(next) && next != '#')) {
    return false;
  }
  // A file that ends before a wrong word is a cut one.
  Scanner scanner(file, kMagicBytes);
  if (variant == '7') {
    const std::string word = scanner.word();
    return std::ranges::any_of(kPamKeywords, [&](std::string_view keyword) {
      return scanner.peek() == Scanner::kEnd ? keyword.starts_with(word) : keyword == word;
    });
  }
  const bool has_size = scanner.number() && scanner.number();
  const int after = scanner.peek();
  return after == Scanner::kEnd || (has_size && (is_space(after) || after == '#'));
}

Header parse(Bytes file) {
  const u8 variant = snapshot<kMagicBytes>(file)[1];
  Scanner scanner(file, kMagicBytes);
  Header header;
  if (variant == '7') {
    read_pam_fields(scanner, header);
  } else {
    header.width = read_number(scanner, "width");
    header.height = read_number(scanner, "height");
    const bool has_color = variant == '3' || variant == '6' || variant == 'F';
    header.format.mode = has_color ? Mode::rgb : Mode::gray;
    if (variant == 'F' || variant == 'f') {
      read_pfm_scale(scanner, header);
    } else if (variant == '1' || variant == '4') {
      header.coding = variant == '1' ? Coding::text_bits : Coding::packed_bits;
      set_max_value(1, header.format);
      header.format.is_white_zero = true;
    } else {
      header.coding = variant < '4' ? Coding::text : Coding::binary;
      set_max_value(read_number(scanner, "maxval"), header.format);
    }
  }
  // One character of white space ends the header.
  scanner.skip_comment();
  scanner.advance();
  header.samples_at = scanner.position();
  return header;
}

}  // namespace pixrush::pnm
