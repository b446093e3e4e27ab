#include "plan/engines.hpp"

#include <algorithm>
#include <cmath>

namespace pixrush::plan {
namespace {

using TaskRates = std::pair<Task, Rates>;

Task task_of(BucketList buckets) { return buckets.front()->total.task; }

// Calls that overlap share their fixed costs, until `busy_seconds` bound them.
void overlap(Cost& cost, double busy_seconds) {
  constexpr double kCallsInFlight = 4;
  const double seconds =
      std::max({busy_seconds, cost.seconds / kCallsInFlight, cost.limit_seconds});
  cost.scale(std::min(seconds / cost.seconds, 1.0));
}

// ---- cpu

double crowded(double threads, const Profile& profile) {
  return 1 + profile.crowding * std::log2(threads);
}

// One thread has a whole image.
Cost coding_on_cpu(BucketList buckets, const Situation& situation, const Profile& profile) {
  double images = 0;
  double total = 0;
  double longest = 0;
  double shortest = HUGE_VAL;
  for (const Bucket* bucket : buckets) {
    const Rates& rates = profile.of(Engine::cpu, bucket->total.task);
    images += bucket->count;
    total += bucket->count * rates.image + rates.of_amounts(bucket->total);
    longest = std::max(longest, rates.image + rates.of_amounts(bucket->largest));
    shortest = std::min(shortest, rates.image + rates.of_amounts(bucket->smallest));
  }
  const double threads = situation.threads;
  const double busy = std::min(images, threads);
  const double slowness = crowded(busy, profile);
  const double idle_share = std::ceil(images / threads) - images / threads;  // Of the last round.
  Cost cost;
  cost.add(Bound::cores, slowness * std::max(longest, total / threads + shortest * idle_share));
  cost.add(Bound::cores, profile.straggling * std::log2(busy) * total / images);
  cost.add(Bound::launches, busy > 1 ? profile.wake : 0);
  cost.limit_by(Bound::cores, total / threads);
  cost.cpu_seconds = slowness * total;
  return cost;
}

// All threads share each image.
Cost operating_on_cpu(BucketList buckets, const Situation& situation, const Profile& profile) {
  const Rates& rates = profile.of(Engine::cpu, task_of(buckets));
  double pieces = 0;
  double steps = 0;
  double total = 0;
  double serial = 0;
  Cost cost;
  for (const Bucket* bucket : buckets) {
    pieces += bucket->total.pieces;
    steps = std::max(steps, bucket->total.steps);
    serial = std::max(serial, rates.serial * bucket->total.serial);
    total += rates.of_amounts(bucket->total);
    cost.add(Bound::host, bucket->count * bucket->total.steps * rates.image);
  }
  const double busy = std::min<double>(pieces, situation.threads);
  const double slowness = crowded(busy, profile);
  cost.add(Bound::serial, serial);
  cost.cpu_seconds = cost.seconds + slowness * total;
  cost.add(Bound::launches, steps * (rates.call + profile.wake * (1 - 1 / busy)));
  cost.add(Bound::cores, slowness * total / busy);
  cost.limit_by(Bound::cores, total / situation.threads);
  return cost;
}

Cost on_cpu(BucketList buckets, const Situation& situation, const Profile& profile) {
  const Task task = task_of(buckets);
  const Traffic traffic(buckets);
  const double pageable_share = is_codec(task) ? 0 : 1;  // The codecs work in pinned memory.
  Cost cost = crossing(traffic.on_gpu, pageable_share * traffic.on_gpu, false, situation, profile);
  cost += (is_codec(task) ? coding_on_cpu : operating_on_cpu)(buckets, situation, profile);
  if (situation.to_gpu) {
    cost += crossing(traffic.out, pageable_share * traffic.out, true, situation, profile);
  }
  if (decodes(task)) {
    cost += opening(buckets, situation, profile);
  }
  if (situation.overlapped && is_codec(task)) {
    overlap(cost, cost.cpu_seconds / situation.threads);
  }
  return cost;
}

// call, image, sample, extra, serial
constexpr TaskRates kCpuRates[] = {
    {Task::decode_sequential, {0, 14e-6, 1.5e-9, 1.2e-8}},
    {Task::decode_progressive, {0, 8e-6, 4.3e-9, 3.1e-8}},
    {Task::decode_arithmetic, {0, 14e-6, 1.5e-9, 1.5e-7}},
    {Task::decode_lossless, {0, 4e-6, 6.3e-9, 2.5e-9}},
    {Task::decode_png, {0, 25e-6, 1.6e-9, 1.5e-8}},
    {Task::encode_sequential, {0, 14e-6, 1.7e-9, 6.1e-9}},
    {Task::encode_optimized, {0, 60e-6, 3.2e-9, 2.4e-8}},
    {Task::encode_progressive, {0, 160e-6, 7.5e-9, 5.8e-8}},
    {Task::encode_lossless, {0, 5e-6, 1.1e-8}},
    {Task::encode_png, {0, 10e-6, 1.4e-8}},
    {Task::encode_small_png, {0, 30e-6, 1.5e-7}},
    {Task::filter2d, {2.3e-6, 1.6e-6, 5.2e-10, 4.7e-11}},
    {Task::separable, {4.6e-6, 2.0e-6, 2.4e-10, 7.3e-11}},
    {Task::compare, {1.5e-6, 0.39e-6, 3.5e-11}},
    {Task::pyramid_step, {1.5e-6, 2.0e-6, 9.2e-11, 3.1e-10}},
    {Task::pyramid, {0.26e-6, 3.6e-6, 4.4e-10, 4.4e-10}},
    {Task::color, {0.93e-6, 0.31e-6, 1.4e-10}},
    {Task::resize, {4.9e-6, 0.34e-6, 2.9e-11, 1.3e-10, 1e-9}},
    {Task::corners, {11e-6, 4.2e-6, 4.3e-9, 0, 3.2e-10}},
    {Task::blend, {0.67e-6, 0.35e-6, 3.5e-9}},
    {Task::track, {39e-6, 0.54e-6, 1.0e-9, 2.8e-9}},
};

// ---- cuda

// What some lots ask of an engine on the GPU.
struct Demand {
  Demand(Engine engine, BucketList buckets, const Profile& profile) : traffic(buckets) {
    for (const Bucket* bucket : buckets) {
      const Rates& rates = profile.of(engine, bucket->total.task);
      launches = std::max(launches, rates.call * bucket->total.steps);
      serial = std::max(serial, rates.serial * bucket->total.serial);
      host += bucket->count * bucket->total.steps * rates.image;
      arithmetic += rates.of_amounts(bucket->total);
    }
    memory = (traffic.on_host + traffic.on_gpu + traffic.out) * profile.gpu_memory;
  }

  [[nodiscard]] Cost::Stage kernels() const {
    return {memory > arithmetic ? Bound::memory : Bound::kernels, std::max(memory, arithmetic)};
  }
  // With its limit and the processors' shares, and no time yet.
  [[nodiscard]] Cost start_cost(const Profile& profile) const {
    Cost cost;
    cost.limit_by(Bound::memory, memory);
    cost.limit_by(Bound::link, traffic.on_host * profile.up);
    cost.cpu_seconds = launches + host;
    cost.kernel_seconds = kernels().seconds;
    return cost;
  }
  // A codec's parts overlap their staging, their transfers and their kernels.
  [[nodiscard]] Cost flow(double link_seconds, const Situation& situation,
                          const Profile& profile) const {
    Cost cost = start_cost(profile);
    cost.add(Bound::host, host);
    cost.add_together({kernels(),
                       {Bound::link, link_seconds},
                       {Bound::copies, copy_seconds(traffic.pageable, situation, profile)}});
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

Cost decoding_on_cuda(BucketList buckets, const Situation& situation, const Profile& profile) {
  const Demand demand(Engine::cuda, buckets, profile);
  Cost cost = demand.flow(demand.traffic.on_host * profile.up, situation, profile);
  const double fetched = situation.to_gpu ? 0 : demand.traffic.out;
  cost.add(Bound::link, fetched * profile.down);
  cost.add(Bound::copies, copy_seconds(fetched, situation, profile));
  cost.limit_by(Bound::link, fetched * profile.down);
  cost.cpu_seconds += fetched * profile.thread_copy;
  const double flowing = cost.seconds;
  cost.ramp_up(profile.decode_ramp);
  cost.add(Bound::launches, profile.wait + demand.launches);
  cost.add(Bound::serial, demand.serial);
  cost += opening(buckets, situation, profile);
  if (situation.overlapped) {
    cost.kernel_seconds *= profile.overlap;
    overlap(cost, profile.overlap * flowing);
  }
  return cost;
}

// The host waits once for the files' sizes, and once for their bytes.
Cost encoding_on_cuda(BucketList buckets, const Situation& situation, const Profile& profile) {
  const Demand demand(Engine::cuda, buckets, profile);
  const Traffic& traffic = demand.traffic;
  Cost cost = demand.flow(std::max(traffic.on_host * profile.up, traffic.out * profile.down),
                          situation, profile);
  const double flowing = cost.seconds;
  cost.ramp_up(profile.transfer_ramp);
  cost.add(Bound::launches, 2 * profile.wait + demand.launches);
  if (situation.overlapped) {
    overlap(cost, flowing);
  }
  return cost;
}

Cost operating_on_cuda(BucketList buckets, const Situation& situation, const Profile& profile) {
  const Demand demand(Engine::cuda, buckets, profile);
  const Traffic& traffic = demand.traffic;
  Cost cost = demand.start_cost(profile);
  const double running = cost.add_together(
      {{demand.host > demand.launches ? Bound::host : Bound::launches, cost.cpu_seconds},
       {demand.kernels().bound, demand.kernels().seconds + demand.serial}});
  cost += crossing(traffic.on_host, traffic.pageable, true, situation, profile);
  if (!situation.to_gpu) {
    cost += crossing(traffic.out, traffic.out, false, situation, profile);
  } else if (!situation.overlapped) {  // The host is asleep for part of the run.
    cost.add(Bound::launches, profile.wait - std::min(running, profile.wait) / 2);
  }
  return cost;
}

Cost on_cuda(BucketList buckets, const Situation& situation, const Profile& profile) {
  const Task task = task_of(buckets);
  if (task == Task::transfer) {
    const Demand demand(Engine::cuda, buckets, profile);
    const double bytes = demand.traffic.out;
    Cost cost = crossing(bytes, situation.to_gpu ? demand.traffic.pageable : bytes,
                         situation.to_gpu, situation, profile);
    cost.add(Bound::host, demand.host);
    return cost;
  }
  if (decodes(task)) {
    return decoding_on_cuda(buckets, situation, profile);
  }
  return (is_codec(task) ? encoding_on_cuda : operating_on_cuda)(buckets, situation, profile);
}

constexpr TaskRates kCudaRates[] = {
    {Task::decode_sequential, {110e-6, 1.1e-6, 2.2e-12, 1.8e-11, 3e-10}},
    {Task::decode_progressive, {230e-6, 8.1e-6, 1.4e-12, 1.7e-10, 4.0e-8}},
    {Task::decode_lossless, {110e-6, 0.4e-6, 1.6e-12, 1.8e-11, 1.4e-10}},
    {Task::decode_png, {140e-6, 0.6e-6, 5.3e-12, 1.8e-11, 9.5e-11}},
    {Task::encode_sequential, {29e-6, 0.45e-6, 1.4e-12, 3.7e-12}},
    {Task::encode_optimized, {58e-6, 0.64e-6, 3.3e-12, 8e-12}},
    {Task::encode_lossless, {41e-6, 0.53e-6, 1.6e-12}},
    {Task::encode_png, {29e-6, 0.35e-6, 8.9e-13}},
    {Task::filter2d, {18e-6, 0.55e-6, 8.4e-13, 1.7e-14}},
    {Task::separable, {17e-6, 0.52e-6, 6.3e-13, 4.7e-14}},
    {Task::compare, {18e-6, 0.23e-6, 3.7e-13}},
    {Task::pyramid_step, {14e-6, 0.48e-6, 3.5e-13, 3.6e-13}},
    {Task::pyramid, {8.8e-6, 0.41e-6, 2.9e-12, 2.0e-12}},
    {Task::color, {14e-6, 0.6e-6, 1.6e-12}},
    {Task::resize, {18e-6, 0.31e-6, 6.8e-14, 4.1e-13}},
    {Task::corners, {80e-6, 0.3e-6, 1.9e-11, 0, 1e-11}},
    {Task::blend, {6.7e-6, 0.99e-6, 7.4e-12}},
    {Task::track, {7.6e-6, 0.3e-6, 6.1e-12, 5.5e-12}},
    {Task::transfer, {0, 0.3e-6}},
};

// ---- hardware

// A unit has a whole image, and nvJPEG stages the files itself.
Cost on_hardware(BucketList buckets, const Situation& situation, const Profile& profile) {
  constexpr double kUnitsPower = 0.06;  // Above idle, as a share of the kernels'.
  const Demand demand(Engine::hardware, buckets, profile);
  double largest = 0;
  for (const Bucket* bucket : buckets) {
    largest = std::max(largest, bucket->largest.samples);
  }
  Cost cost = demand.start_cost(profile);
  cost.kernel_seconds *= kUnitsPower;
  cost.add_together(
      {{Bound::units, demand.kernels().seconds},
       {Bound::serial, profile.of(Engine::hardware, Task::decode_sequential).serial * largest},
       {Bound::link, demand.traffic.on_host * profile.up}});
  cost.cpu_seconds += cost.seconds;  // nvJPEG's thread does not sleep.
  cost.add(Bound::host, demand.host);
  cost.add(Bound::launches, profile.wait + demand.launches);
  if (!situation.to_gpu) {
    cost += crossing(demand.traffic.out, demand.traffic.out, false, situation, profile);
  }
  cost += opening(buckets, situation, profile);
  if (situation.overlapped) {
    overlap(cost, demand.kernels().seconds);
  }
  return cost;
}

constexpr TaskRates kHardwareRates[] = {
    {Task::decode_sequential, {150e-6, 5e-6, 5.0e-11, 5e-11, 4.0e-10}},
};

constexpr EngineModel kModels[] = {
    {Engine::cpu, true, false, on_cpu, kCpuRates},
    {Engine::cuda, true, true, on_cuda, kCudaRates},
    {Engine::hardware, false, true, on_hardware, kHardwareRates},
};

}  // namespace

std::span<const EngineModel> engine_models() { return kModels; }

}  // namespace pixrush::plan
