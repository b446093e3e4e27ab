#include "formats/jpeg/decode/job.hpp"

namespace pixrush::jpeg {

void run_stages(const Job& job, Stream stream) {
  build_tables(job, stream);
  unstuff(job, stream);
  guess_starts(job, stream);
  repair_starts(job, stream);
  index_blocks(job, stream);
  index_bands(job, stream);
  walk_refinements(job, stream);
  decode_differences(job, stream);
  predict_samples(job, stream);
  decode_planes(job, stream);
  decode_pixels(job, stream);
  compose(job, stream);
  fill_sheets(job, stream);
}

}  // namespace pixrush::jpeg
