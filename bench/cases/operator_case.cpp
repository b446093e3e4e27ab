#include "bench/cases/operator_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/fail.hpp"
#include "gpu/driver/driver.hpp"

namespace pixrush::bench {

Case operator_case(std::string name, std::string item, std::function<void(Runner&)> run) {
  return {
      std::move(name), [item = std::move(item), run = std::move(run)](Runner& runner) {
        using enum MemoryKind;
        if (std::optional<double>& copy_rate = runner.results().copy_bytes_per_second; !copy_rate) {
          copy_rate = 2 * runner.measure_copy_rate(device, device, kWorkingSetBytes);
          runner.log(
              fmt::format("\nA copy within the GPU reads and writes {:.0f} GB/s: the memory limit.",
                          *copy_rate / 1e9));
        }
        runner.log_heading("time and energy are for " + item);
        run(runner);
      }};
}

void measure_operator(Runner& runner, std::string setup, Enqueue enqueue, const MinimumWork& work) {
  const auto properties = gpu::driver::describe(runner.context().device().index());
  const double memory_seconds = work.bytes / runner.results().copy_bytes_per_second.value_or(1);
  const double arithmetic_seconds = work.cycles / (properties.multiprocessors * properties.hertz);
  runner.measure_pixrush(*make_stream_loop(std::move(setup), std::move(enqueue)),
                         Limit{memory_seconds < arithmetic_seconds ? "arithmetic" : "memory",
                               1 / std::max(memory_seconds, arithmetic_seconds)});
}

void measure_image_call(Runner& runner, const std::string& setup, std::vector<Canvas> images,
                        const ImageCall& call, const Variant& variant) {
  std::vector<ImageView> views;
  size_t bytes = 0;
  for (Canvas& image : images) {
    views.push_back(image.view());
    bytes += image.samples.size();
  }
  Context context;
  Context on_cpu({.device = Device::cpu()});
  const Image expected = call(on_cpu, on_cpu.upload(views), {});
  const size_t result_bytes = expected.view().packed_bytes();
  bytes += result_bytes;

  std::vector<Batch> inputs;
  std::vector<Image> results;
  for (size_t total_bytes = 0; total_bytes < kWorkingSetBytes || inputs.size() < 2;
       total_bytes += bytes) {
    results.push_back(call(context, inputs.emplace_back(context.upload(views)), {}));
    if (variant) {
      const ImageView out = results.back().view();
      gpu::driver::clear(out.data, result_bytes, nullptr);
      variant(inputs.back(), out, nullptr);
    }
    if (std::memcmp(results.back().copy(Device::cpu()).data(), expected.data(), result_bytes) !=
        0) {
      fail(ErrorKind::device, "the kernels' pixels differ from the CPU engine's");
    }
  }
  const auto enqueue = [&](size_t iteration, Stream stream) {
    const size_t i = iteration % inputs.size();
    if (variant) {
      variant(inputs[i], results[i].view(), stream);
    } else {
      call(context, inputs[i], {.stream = stream, .out = {results[i].view()}});
    }
  };
  measure_operator(runner, setup, enqueue, {.bytes = static_cast<double>(bytes)});
}

}  // namespace pixrush::bench
