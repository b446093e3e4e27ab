#include "formats/png/decode/job.hpp"

namespace pixrush::png {

void run_stages(const Job& job, Stream stream) {
  join_chunks(job, stream);
  search_headers(job, stream);
  find_starts(job, stream);
  measure_chains(job, stream);
  link_chains(job, stream);
  write_tokens(job, stream);
  expand_tiles(job, stream);
  fill_from_window(job, stream);
  unfilter(job, stream);
  compose(job, stream);
}

}  // namespace pixrush::png
