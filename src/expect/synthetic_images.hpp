// The files that a calibration times. They are made up, with a photograph's statistics.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "pixrush/context.hpp"

namespace pixrush {

class SyntheticImages {
 public:
  enum class Look {
    thumbnail,  // 64 x 64, and several, since a processor learns one small file's branches.
    web,        // 512 x 384 and grainy. As JPEG, 4:4:4 at quality 96.
    frame,      // 1920 x 1080. As JPEG, 4:2:0 at quality 90.
    plain,      // That with fewer bits: as JPEG at quality 30, and as PNG in few colours.
  };

  explicit SyntheticImages(Context& context) : context_(&context) {}

  // They live as long as this does. Lossless JPEG is grey.
  std::vector<Source> files(Look look, FileKind kind);

 private:
  const Batch& pictures(Look look);

  Context* context_;
  std::map<Look, Batch> pictures_;
  std::map<std::pair<Look, FileKind>, EncodedBatch> files_;
};

}  // namespace pixrush
