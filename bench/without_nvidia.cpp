// What a build without the headers of nvJPEG and NPP links in their place.
#include "bench/filter_work.hpp"
#include "core/fail.hpp"

namespace pixrush::bench {

std::unique_ptr<Contender> make_nvjpeg(const Workload& /*workload*/, NvjpegBackEnd /*back_end*/,
                                       int /*threads*/) {
  fail(ErrorKind::unsupported, "this pixrush was built without nvjpeg.h");
}

std::unique_ptr<Contender> make_nvjpeg_decoupled(const Workload& /*workload*/, int /*threads*/) {
  fail(ErrorKind::unsupported, "this pixrush was built without nvjpeg.h");
}

MakeOnThreads nvjpeg_encoders(const EncodeWorkload& /*workload*/) {
  fail(ErrorKind::unsupported, "this pixrush was built without nvjpeg.h");
}

std::unique_ptr<Contender> filters::make_npp(const Work& /*work*/) {
  fail(ErrorKind::unsupported, "this pixrush was built without npp.h");
}

}  // namespace pixrush::bench
