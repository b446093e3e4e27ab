#include "formats/png/encode/job.hpp"

namespace pixrush::png::encoder {

void run_stages(const Job& job, Stream stream) {
  if (job.packs_any) {
    pack_samples(job, stream);
  }
  choose_filters(job, stream);
  find_matches(job, stream);
  build_codes(job, stream);
  place_files(job, stream);
  write_tiles(job, stream);
  close_chunks(job, stream);
}

}  // namespace pixrush::png::encoder
