// What a build without nvcc links in place of the driver and the kernels. It finds no GPU, so a
// context calls none of the rest.
#include "core/fail.hpp"
#include "gpu/driver.hpp"
#include "gpu/gather.hpp"
#include "gpu/or_samples.hpp"
#include "gpu/put.hpp"
#include "gpu/rearrange.hpp"
#include "jpeg/decode/job.hpp"
#include "jpeg/encode/job.hpp"
#include "jpeg/hardware/session.hpp"
#include "ops/blend/pass.hpp"
#include "ops/color/conversion.hpp"
#include "ops/features/roster.hpp"
#include "ops/filters/distance.hpp"
#include "ops/filters/strips.hpp"
#include "ops/pyramid/step.hpp"
#include "ops/resize/job.hpp"
#include "ops/resize/stacking.hpp"
#include "png/decode/job.hpp"
#include "png/encode/job.hpp"

namespace pixrush {
namespace {

constexpr const char* kProblem =
    "this pixrush was built without CUDA; put nvcc from CUDA 13 or later on the PATH, and rebuild";

[[noreturn]] void absent() { fail(ErrorKind::device, kProblem); }

}  // namespace

void jpeg::run_stages(const Job& /*job*/, Stream /*stream*/) { absent(); }
std::unique_ptr<jpeg::hardware::Session> jpeg::hardware::open_session() { absent(); }
void png::run_stages(const Job& /*job*/, Stream /*stream*/) { absent(); }
void jpeg::encoder::count_symbols(const Job& /*job*/, Stream /*stream*/) { absent(); }
void jpeg::encoder::optimize_tables(const Job& /*job*/, Stream /*stream*/) { absent(); }
void jpeg::encoder::code_blocks(const Job& /*job*/, Stream /*stream*/) { absent(); }
void jpeg::encoder::count_differences(const Job& /*job*/, Stream /*stream*/) { absent(); }
void jpeg::encoder::code_differences(const Job& /*job*/, Stream /*stream*/) { absent(); }
void jpeg::encoder::assemble_files(const Job& /*job*/, Stream /*stream*/) { absent(); }
void png::encoder::run_stages(const Job& /*job*/, Stream /*stream*/) { absent(); }
void gpu::gather(const GatherSlice* /*slices*/, u32 /*count*/, Workspace /*workspace*/,
                 Stream /*stream*/) {
  absent();
}

void gpu::put(u8* /*to*/, const u8* /*from*/, size_t /*bytes*/, Stream /*stream*/) { absent(); }
void gpu::rearrange(const PixelCopy* /*bands*/, u32 /*count*/, Stream /*stream*/) { absent(); }
void gpu::or_samples(SampleBits* /*images*/, u32 /*count*/, u32 /*enough*/, Stream /*stream*/) {
  absent();
}

void ops::color::convert(const Conversions& /*all*/, DType /*dtype*/, gpu::Workspace /*workspace*/,
                         Stream /*stream*/) {
  absent();
}

void ops::filters::sum_tiles(const Launch& /*launch*/, gpu::Workspace /*workspace*/,
                             Stream /*stream*/) {
  absent();
}
void ops::filters::sum_gray_squares(const Launch& /*launch*/, gpu::Workspace /*workspace*/,
                                    Stream /*stream*/) {
  absent();
}
void ops::filters::sum_squares(const Launch& /*launch*/, gpu::Workspace /*workspace*/,
                               Stream /*stream*/) {
  absent();
}
void ops::filters::multiply_bands(const Launch& /*launch*/, gpu::Workspace /*workspace*/,
                                  Stream /*stream*/) {
  absent();
}
void ops::filters::measure_distances(const Comparisons& /*all*/, gpu::Workspace /*workspace*/,
                                     Stream /*stream*/) {
  absent();
}
void ops::pyramid::take_steps(const Walks& /*all*/, const Variant& /*variant*/,
                              gpu::Workspace /*workspace*/, Stream /*stream*/) {
  absent();
}
void ops::blend::find_fringes(const Pass& /*pass*/, const gpu::Items<u32>& /*layers*/,
                              gpu::Workspace /*workspace*/, Stream /*stream*/) {
  absent();
}
void ops::blend::reduce_layers(const Pass& /*pass*/, const Strips& /*strips*/,
                               gpu::Workspace /*workspace*/, Stream /*stream*/) {
  absent();
}
void ops::blend::merge_layers(const Pass& /*pass*/, Stream /*stream*/) { absent(); }
namespace ops::features {

void make_level(const gpu::Items<PyramidJob>& /*all*/, int /*level*/, gpu::Workspace /*workspace*/,
                Stream /*stream*/) {
  absent();
}
void follow_points(const FlowLaunch& /*all*/, gpu::Workspace /*workspace*/, Stream /*stream*/) {
  absent();
}
void find_candidates(const SearchLaunch& /*all*/, gpu::Workspace /*workspace*/, Stream /*stream*/) {
  absent();
}
void select_corners(const SearchLaunch& /*all*/, gpu::Workspace /*workspace*/, Stream /*stream*/) {
  absent();
}
void sift_points(const Renewal& /*job*/, gpu::Workspace /*workspace*/, Stream /*stream*/) {
  absent();
}
void keep_frame(const Renewal& /*job*/, int /*multiprocessors*/, gpu::Workspace /*workspace*/,
                Stream /*stream*/) {
  absent();
}

}  // namespace ops::features

void ops::resize::weigh(const Weighings& /*all*/, gpu::Workspace /*workspace*/, Stream /*stream*/) {
  absent();
}
void ops::resize::mix_bytes(const Passes& /*all*/, PassKind /*kind*/, gpu::Workspace /*workspace*/,
                            Stream /*stream*/) {
  absent();
}
void ops::resize::mix_floats(const Passes& /*all*/, PassKind /*kind*/, gpu::Workspace /*workspace*/,
                             Stream /*stream*/) {
  absent();
}
void ops::resize::pad(const Paddings& /*all*/, gpu::Workspace /*workspace*/, Stream /*stream*/) {
  absent();
}
void ops::resize::stack(const Stacking& /*job*/, gpu::Workspace /*workspace*/, Stream /*stream*/) {
  absent();
}

namespace gpu::driver {

GpuCensus census() { return {0, kProblem}; }

u64 started_gpus() { return 0; }
bool may_have_gpu() { return false; }
size_t guard_bytes() { return 0; }
void mark_fresh(void* /*memory*/, size_t /*bytes*/) {}
void mark_off_limits(void* /*memory*/, size_t /*bytes*/) {}
void mark_fresh_on(Stream /*stream*/, void* /*memory*/, size_t /*bytes*/) {}
void mark_off_limits_on(Stream /*stream*/, void* /*memory*/, size_t /*bytes*/) {}
void deallocate(MemoryKind /*kind*/, void* /*memory*/) noexcept {}
void deallocate_unused(void* /*memory*/) noexcept {}
void leave_device(ThreadState /*before*/) noexcept {}
void destroy_stream(Stream /*stream*/) noexcept {}
void destroy_event(EventHandle /*event*/) noexcept {}

DeviceFacts describe(int /*device*/) { absent(); }
int current_device() { absent(); }
std::string kernel_problem(int /*device*/) { absent(); }
ThreadState enter_device(int /*device*/) { absent(); }
void synchronize_device() { absent(); }
void* allocate(MemoryKind /*kind*/, size_t /*bytes*/) { absent(); }
Location locate(const void* /*memory*/) { absent(); }
Stream create_stream() { absent(); }
u64 stream_id(Stream /*stream*/) { absent(); }
void wait_for_event(Stream /*stream*/, EventHandle /*event*/) { absent(); }
bool is_capturing(Stream /*stream*/) { absent(); }
EventHandle create_event() { absent(); }
void record_event(EventHandle /*event*/, Stream /*stream*/) { absent(); }
void record_device_event(EventHandle /*event*/) { absent(); }
bool event_done(EventHandle /*event*/) { absent(); }
void synchronize_event(EventHandle /*event*/) { absent(); }
void copy(std::span<const Copy> /*copies*/, Stream /*stream*/) { absent(); }
void clear(void* /*memory*/, size_t /*bytes*/, Stream /*stream*/) { absent(); }

}  // namespace gpu::driver
}  // namespace pixrush
