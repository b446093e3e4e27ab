#include <algorithm>
#include <cmath>

#include "plan/cost.hpp"

namespace pixrush::plan {
namespace {

const TaskSpec* task_of(BucketList buckets) { return buckets.front()->total.task; }

// Calls that overlap share their fixed costs, until `busy_seconds` bound them.
void overlap(Cost& cost, double busy_seconds) {
  constexpr double kCallsInFlight = 4;
  const double seconds =
      std::max({busy_seconds, cost.seconds / kCallsInFlight, cost.limit_seconds});
  cost.scale(std::min(seconds / cost.seconds, 1.0));
}

// ---- cpu

double seconds_for(const Work& work, const Rates& rates) {
  return rates.sample * work.samples + rates.extra * work.extra;
}

double slowdown(double threads, const Profile& profile) {
  return 1 + profile.contention * std::log2(threads);
}

// A codec gives each image to one thread.
Cost codec_on_cpu(BucketList buckets, const CallConditions& conditions, const Profile& profile) {
  double images = 0;
  double total = 0;
  double longest = 0;
  double shortest = HUGE_VAL;
  for (const Bucket* bucket : buckets) {
    const Rates& rates = profile.of(Engine::cpu, bucket->total.task);
    images += bucket->count;
    total += bucket->count * rates.image + seconds_for(bucket->total, rates);
    longest = std::max(longest, rates.image + seconds_for(bucket->largest, rates));
    shortest = std::min(shortest, rates.image + seconds_for(bucket->smallest, rates));
  }
  const double threads = conditions.threads;
  const double busy = std::min(images, threads);
  const double slowness = slowdown(busy, profile);
  // This share of the threads is idle in the last round.
  const double idle_share = std::ceil(images / threads) - images / threads;
  Cost cost;
  cost.add(Bound::cores, slowness * std::max(longest, total / threads + shortest * idle_share));
  cost.add(Bound::cores, profile.imbalance * std::log2(busy) * total / images);
  cost.add(Bound::launches, busy > 1 ? profile.wake : 0);
  cost.limit_by(Bound::cores, total / threads);
  cost.cpu_seconds = slowness * total;
  return cost;
}

// An operator shares each image among all threads.
Cost operator_on_cpu(BucketList buckets, const CallConditions& conditions, const Profile& profile) {
  const Rates& rates = profile.of(Engine::cpu, task_of(buckets));
  double parallelism = 0;
  double steps = 0;
  double total = 0;
  double serial = 0;
  Cost cost;
  for (const Bucket* bucket : buckets) {
    parallelism += bucket->total.parallelism;
    steps = std::max(steps, bucket->total.steps);
    serial = std::max(serial, rates.serial * bucket->total.serial);
    total += seconds_for(bucket->total, rates);
    cost.add(Bound::host, bucket->count * bucket->total.steps * rates.image);
  }
  const double busy = std::min<double>(parallelism, conditions.threads);
  const double slowness = slowdown(busy, profile);
  cost.add(Bound::serial, serial);
  cost.cpu_seconds = cost.seconds + slowness * total;
  cost.add(Bound::launches, steps * (rates.call + profile.wake * (1 - 1 / busy)));
  cost.add(Bound::cores, slowness * total / busy);
  cost.limit_by(Bound::cores, total / conditions.threads);
  return cost;
}

Cost on_cpu(BucketList buckets, const CallConditions& conditions, const Profile& profile) {
  const TaskSpec* task = task_of(buckets);
  const Traffic traffic(buckets);
  const double pageable_share = task->is_codec() ? 0 : 1;  // The codecs work in pinned memory.
  Cost cost =
      transfer_cost(traffic.on_gpu, pageable_share * traffic.on_gpu, false, conditions, profile);
  cost += (task->is_codec() ? codec_on_cpu : operator_on_cpu)(buckets, conditions, profile);
  if (conditions.to_gpu) {
    cost += transfer_cost(traffic.out, pageable_share * traffic.out, true, conditions, profile);
  }
  if (task->decodes()) {
    cost += open_cost(buckets, conditions, profile);
  }
  if (conditions.overlapped && task->is_codec()) {
    overlap(cost, cost.cpu_seconds / conditions.threads);
  }
  return cost;
}

// ---- cuda

// The demands that some buckets make on a GPU engine.
struct GpuLoad {
  GpuLoad(Engine engine, BucketList buckets, const Profile& profile) : traffic(buckets) {
    for (const Bucket* bucket : buckets) {
      const Rates& rates = profile.of(engine, bucket->total.task);
      launches = std::max(launches, rates.call * bucket->total.steps);
      serial = std::max(serial, rates.serial * bucket->total.serial);
      host += bucket->count * bucket->total.steps * rates.image;
      arithmetic += seconds_for(bucket->total, rates);
    }
    memory = (traffic.on_host + traffic.on_gpu + traffic.out) * profile.gpu_memory;
  }

  [[nodiscard]] Cost::Stage kernels() const {
    return {memory > arithmetic ? Bound::memory : Bound::kernels, std::max(memory, arithmetic)};
  }
  // Returns a cost with its physical limit, CPU time and kernel time filled in, but no elapsed
  // time.
  [[nodiscard]] Cost base_cost(const Profile& profile) const {
    Cost cost;
    cost.limit_by(Bound::memory, memory);
    cost.limit_by(Bound::link, traffic.on_host * profile.up);
    cost.cpu_seconds = launches + host;
    cost.kernel_seconds = kernels().seconds;
    return cost;
  }
  // A codec's sub-batches overlap their staging, their transfers and their kernels.
  [[nodiscard]] Cost pipelined(double link_seconds, const CallConditions& conditions,
                               const Profile& profile) const {
    Cost cost = base_cost(profile);
    cost.add(Bound::host, host);
    cost.add_together({kernels(),
                       {Bound::link, link_seconds},
                       {Bound::copies, copy_seconds(traffic.pageable, conditions, profile)}});
    cost.limit_by(Bound::link, link_seconds);
    cost.cpu_seconds += traffic.pageable * profile.thread_copy;
    return cost;
  }

  Traffic traffic;
  double launches = 0;
  double serial = 0;
  double host = 0;
  double arithmetic = 0;
  double memory = 0;
};

Cost decode_on_cuda(BucketList buckets, const CallConditions& conditions, const Profile& profile) {
  const GpuLoad load(Engine::cuda, buckets, profile);
  Cost cost = load.pipelined(load.traffic.on_host * profile.up, conditions, profile);
  const double fetched = conditions.to_gpu ? 0 : load.traffic.out;
  cost.add(Bound::link, fetched * profile.down);
  cost.add(Bound::copies, copy_seconds(fetched, conditions, profile));
  cost.limit_by(Bound::link, fetched * profile.down);
  cost.cpu_seconds += fetched * profile.thread_copy;
  const double pipelined_seconds = cost.seconds;
  cost.ramp_up(profile.decode_ramp);
  cost.add(Bound::launches, profile.wait + load.launches);
  cost.add(Bound::serial, load.serial);
  cost += open_cost(buckets, conditions, profile);
  if (conditions.overlapped) {
    cost.kernel_seconds *= profile.overlap;
    overlap(cost, profile.overlap * pipelined_seconds);
  }
  return cost;
}

// The host waits once for the files' sizes, and once for their bytes.
Cost encode_on_cuda(BucketList buckets, const CallConditions& conditions, const Profile& profile) {
  const GpuLoad load(Engine::cuda, buckets, profile);
  const Traffic& traffic = load.traffic;
  Cost cost = load.pipelined(std::max(traffic.on_host * profile.up, traffic.out * profile.down),
                             conditions, profile);
  const double pipelined_seconds = cost.seconds;
  cost.ramp_up(profile.transfer_ramp);
  cost.add(Bound::launches, 2 * profile.wait + load.launches);
  if (conditions.overlapped) {
    overlap(cost, pipelined_seconds);
  }
  return cost;
}

Cost operator_on_cuda(BucketList buckets, const CallConditions& conditions,
                      const Profile& profile) {
  const GpuLoad load(Engine::cuda, buckets, profile);
  const Traffic& traffic = load.traffic;
  Cost cost = load.base_cost(profile);
  const double running = cost.add_together(
      {{load.host > load.launches ? Bound::host : Bound::launches, cost.cpu_seconds},
       {load.kernels().bound, load.kernels().seconds + load.serial}});
  cost += transfer_cost(traffic.on_host, traffic.pageable, true, conditions, profile);
  if (!conditions.to_gpu) {
    cost += transfer_cost(traffic.out, traffic.out, false, conditions, profile);
  } else if (!conditions.overlapped) {  // The host is asleep for part of the run.
    cost.add(Bound::launches, profile.wait - std::min(running, profile.wait) / 2);
  }
  return cost;
}

Cost on_cuda(BucketList buckets, const CallConditions& conditions, const Profile& profile) {
  const TaskSpec* task = task_of(buckets);
  if (task->kind == TaskKind::transfer) {
    const GpuLoad load(Engine::cuda, buckets, profile);
    const double bytes = load.traffic.out;
    Cost cost = transfer_cost(bytes, conditions.to_gpu ? load.traffic.pageable : bytes,
                              conditions.to_gpu, conditions, profile);
    cost.add(Bound::host, load.host);
    return cost;
  }
  if (task->decodes()) {
    return decode_on_cuda(buckets, conditions, profile);
  }
  return (task->is_codec() ? encode_on_cuda : operator_on_cuda)(buckets, conditions, profile);
}

// ---- hardware

// Each hardware unit decodes a whole image, and the driver stages the files itself.
Cost on_hardware(BucketList buckets, const CallConditions& conditions, const Profile& profile) {
  // The power that the units draw above idle, as a share of what the kernels draw.
  constexpr double kUnitsPower = 0.06;
  const GpuLoad load(Engine::hardware, buckets, profile);
  double longest_seconds = 0;
  for (const Bucket* bucket : buckets) {
    const Rates& rates = profile.of(Engine::hardware, bucket->total.task);
    longest_seconds = std::max(longest_seconds, rates.serial * bucket->largest.samples);
  }
  Cost cost = load.base_cost(profile);
  cost.kernel_seconds *= kUnitsPower;
  cost.add_together({{Bound::units, load.kernels().seconds},
                     {Bound::serial, longest_seconds},
                     {Bound::link, load.traffic.on_host * profile.up}});
  cost.cpu_seconds += cost.seconds;  // The driver's thread does not sleep.
  cost.add(Bound::host, load.host);
  cost.add(Bound::launches, profile.wait + load.launches);
  if (!conditions.to_gpu) {
    cost += transfer_cost(load.traffic.out, load.traffic.out, false, conditions, profile);
  }
  cost += open_cost(buckets, conditions, profile);
  if (conditions.overlapped) {
    overlap(cost, load.kernels().seconds);
  }
  return cost;
}

constexpr EngineModel kModels[] = {
    {Engine::cpu, true, false, on_cpu, &TaskSpec::cpu},
    {Engine::cuda, true, true, on_cuda, &TaskSpec::cuda},
    {Engine::hardware, false, true, on_hardware, &TaskSpec::hardware},
};

}  // namespace

std::span<const EngineModel> engine_models() { return kModels; }

}  // namespace pixrush::plan
