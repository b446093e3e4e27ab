// Apple's variant of PNG, which Xcode writes into apps for iOS. A CgBI chunk comes before IHDR, the
// pixel data is raw deflate, blue comes before red, and the colours are multiplied by alpha.
#pragma once

#include "formats/png/parse/chunks.hpp"

namespace pixrush::png {

// The file's CgBI chunk. It is empty in a standard PNG.
inline Bytes cgbi_chunk_of(Bytes file) {
  const Bytes chunk = first_chunk(file.subspan(kSignature.size()));
  return !chunk.empty() && as_text(type_of(chunk)) == "CgBI" ? chunk : Bytes();
}

}  // namespace pixrush::png
