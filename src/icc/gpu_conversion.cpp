#include "icc/gpu_conversion.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "icc/job.hpp"
#include "icc/tables.hpp"

namespace pixrush::icc {
namespace {

// Rows without gaps are one long row, which has only two incomplete groups.
ImageView with_joined_rows(ImageView view) {
  const i64 pixels = i64{view.width} * view.height;
  if (view.pitch_bytes == view.width * view.pixel_stride_bytes &&
      pixels <= std::numeric_limits<int>::max()) {
    view.width = static_cast<int>(pixels);
    view.height = 1;
    view.pitch_bytes = 0;
  }
  return view;
}

// Each block loads 18 KB of tables or more, so it should convert many times as much. A small batch
// has smaller shares, to use every multiprocessor.
u32 groups_per_block(u64 groups, int multiprocessors) {
  constexpr u64 kMinGroups = 512;
  constexpr u64 kMaxGroups = 4096;
  constexpr u64 kBlocksPerMultiprocessor = 2;
  const u64 even = divide_up(groups, kBlocksPerMultiprocessor * std::max(multiprocessors, 1));
  return std::min(round_up(even, kMinGroups), kMaxGroups);
}

u64 groups_of(const Job& job) { return u64{job.groups_per_row} * job.view.height; }

}  // namespace

GpuConversion::GpuConversion(std::span<const Input> inputs, int multiprocessors, gpu::Pool& pinned)
    : launches_(multiprocessors) {
  std::map<const void*, gpu::Offset<u8>> uploaded;
  const auto upload_once = [&](const auto& table) {
    const auto [entry, is_new] = uploaded.try_emplace(&table);
    if (is_new) {
      entry->second = launches_.table(Bytes(reinterpret_cast<const u8*>(&table), sizeof table));
    }
    return entry->second;
  };
  std::vector<Job> jobs;
  u64 groups = 0;
  for (const auto& [transform, pixels] : inputs) {
    const pixel::Target& target = pixels.target;
    const ImageView view = with_joined_rows(target.view);
    const bool has_bytes = target.bits == 8;
    jobs.push_back(
        {.view = view,
         .staged = pixels.staged,
         .profile = has_bytes ? upload_once(transform->tables<ByteTables>())
                              : upload_once(transform->tables<FineTables>()),
         .encoding = has_bytes ? upload_once(srgb_encoding<ByteTables>())
                               : upload_once(srgb_encoding<FineTables>()),
         .groups_per_row = divide_up<u32>(view.width, kVectorBytes / size_of(view.dtype)) + 1,
         .bits = static_cast<u8>(target.bits),
         .is_bgr = target.mode == Mode::bgr});
    groups += groups_of(jobs.back());
  }
  const u32 per_block = groups_per_block(groups, multiprocessors);
  const Launch params{
      launches_.batch_params(jobs,
                             [&](const Job& job) { return divide_up(groups_of(job), per_block); }),
      per_block};
  launches_.then([this, params](gpu::Workspace workspace, Stream stream) {
    convert_to_srgb(params, workspace, staging_, stream);
  });
  tables_ = gpu::HostBuffer(pinned, launches_.table_bytes());
}

void GpuConversion::launch(u8* memory, gpu::Workspace staging, Stream stream) {
  staging_ = staging;
  launches_.run(memory, stream, tables_.is_pinned() ? tables_.data() : nullptr);
}

}  // namespace pixrush::icc
