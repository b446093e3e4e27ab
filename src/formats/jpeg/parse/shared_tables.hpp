// The tables that abbreviated files share, such as TIFF's JPEGTables (T.81 B.4 and B.5).
#pragma once

#include <memory>

#include "formats/jpeg/parse/tables.hpp"

namespace pixrush::jpeg {

// Parses one or more tables-only streams. Returns null if there are no bytes. Throws
// `invalid_argument` for anything else, since the tables are an option of a whole call.
std::shared_ptr<const Tables> parse_shared_tables(Bytes stream);

}  // namespace pixrush::jpeg
