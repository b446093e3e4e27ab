// A build without NVIDIA's headers links these functions in place of nvJPEG's and NPP's
// implementations.
#include "bench/rivals/filter_workload.hpp"
#include "bench/rivals/rivals.hpp"
#include "core/fail.hpp"

namespace pixrush::bench {

std::unique_ptr<Implementation> make_nvjpeg_decoupled(const DecodeWorkload& /*workload*/,
                                                      int /*threads*/) {
  fail(ErrorKind::unsupported, "this pixrush was built without nvjpeg.h");
}

std::unique_ptr<Implementation> filters::make_npp(const FilterWorkload& /*workload*/) {
  fail(ErrorKind::unsupported, "this pixrush was built without npp.h");
}

}  // namespace pixrush::bench
