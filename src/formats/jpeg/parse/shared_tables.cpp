#include "formats/jpeg/parse/shared_tables.hpp"

#include "core/fail.hpp"
#include "formats/jpeg/parse/segments.hpp"

namespace pixrush::jpeg {
namespace {

void read_tables(Bytes stream, Tables& tables) {
  if (!as_text(stream).starts_with("\xFF\xD8")) {
    fail(ErrorKind::malformed, "they do not begin with a start marker");
  }
  SegmentReader reader(stream);
  for (int code = 0; (code = reader.next_marker()) != marker::kEndOfFile;) {
    if (code == marker::kDht) {
      tables.define_huffman(reader.payload());
    } else if (code == marker::kDqt) {
      tables.define_quantizers(reader.payload());
    } else if (code == marker::kDri || code == marker::kDac || marker::is_metadata(code)) {
      reader.payload();  // An image's SOI marker resets what these segments define.
    } else if (code != marker::kSoi && code != marker::kEoi) {
      fail(ErrorKind::malformed, "they hold a picture, or another segment that is not a table");
    }
  }
}

}  // namespace

std::shared_ptr<const Tables> parse_shared_tables(Bytes stream) {
  if (stream.empty()) {
    return nullptr;
  }
  auto tables = std::make_shared<Tables>();
  if (const std::optional<Error> error = failure_of([&] { read_tables(stream, *tables); })) {
    fail(ErrorKind::invalid_argument,
         "the tables are not a tables-only JPEG stream: ", error->cause());
  }
  return tables;
}

}  // namespace pixrush::jpeg
