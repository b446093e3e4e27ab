// The files that a calibration times. They are generated, with the statistics of photographs.
#pragma once

#include <map>
#include <vector>

#include "codec/codec.hpp"

namespace pixrush::expect {

class SyntheticImages {
 public:
  explicit SyntheticImages(Context& context) : context_(&context) {}

  // The files live as long as this object. There are none if pixrush cannot write that sample.
  std::vector<Source> files(codec::Sample sample, FileKind kind = Job{}.kind);

 private:
  const Batch& pictures(codec::Sample sample);

  Context* context_;
  std::map<codec::Sample, Batch> pictures_;
  std::map<std::pair<codec::Sample, FileKind>, EncodedBatch> files_;
};

}  // namespace pixrush::expect
