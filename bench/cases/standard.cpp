#include "bench/cases/standard.hpp"

#include <algorithm>
#include <iterator>

#include "bench/cases/datasets.hpp"
#include "bench/codecs/cases.hpp"
#include "bench/rivals/rivals.hpp"
#include "core/fail.hpp"

namespace pixrush::bench {
namespace {

void measure_progressive_rivals(Runner& runner, const DecodeWorkload& workload, DecodeInput input) {
  const bool single = input == DecodeInput::single;
  runner.measure_rival("nvjpeg-decoupled", [&] {
    return make_nvjpeg_decoupled(workload, single ? 1 : runner.results().cores);
  });
  if (single) {
    runner.measure_rival("libjpeg-turbo", [&] { return make_libjpeg_decoder(workload, 1); });
  }
}

void measure_lossless_rivals(Runner& runner, const DecodeWorkload& workload, DecodeInput input) {
  measure_nvjpeg(runner, "nvjpeg-lossless", NvjpegBackend::lossless, workload, input);
  if (input == DecodeInput::single) {
    runner.measure_rival("libjpeg-turbo", [&] { return make_libjpeg3_decoder(workload); });
  }
}

std::vector<Case> decode_cases(const std::filesystem::path& folder) {
  using enum DecodeInput;
  std::vector<Case> cases;
  LazyFileSet set;  // The files of the cases that are added next.
  const auto add = [&](const std::string& name, DecodeInput input,
                       DecodeRivals rivals = measure_jpeg_rivals) {
    cases.push_back(decode_case("decode/" + name, set, input, Engine::cuda, rivals));
  };
  const auto add_cpu = [&](const std::string& name) {
    cases.push_back(cpu_decode_case("decode/" + name + "/cpu", set));
  };
  const auto add_batch_and_single = [&](const std::string& name, DecodeRivals rivals) {
    add(name, pinned, rivals);
    add(name + "/single", single, rivals);
  };

  set = load_lazily([=] { return read_folder(folder / "hd"); });
  add("hd/pinned", pinned);
  add("hd/pageable", pageable);
  add("hd/single", single);
  add_cpu("hd");
  set = load_lazily([=] { return read_folder(folder / "uhd"); });
  add("uhd/pinned", pinned);
  add_cpu("uhd");
  set = load_lazily([=] { return read_folder(folder / "web"); });
  add("web/pinned", pinned);
  add("web/pageable", pageable);
  add_cpu("web");
  set = load_lazily(flat_images);
  add("flat", pinned);
  add_cpu("flat");
  for (const int quality : {50, 100}) {
    set = load_lazily(
        [=] { return reencode_as_jpeg(read_folder(folder / "hd"), {.quality = quality}); });
    add(concat("hd-q", quality), pinned);
  }
  set = load_lazily([=] {
    constexpr int kMcusPerRow = 3840 / 16;
    return reencode_as_jpeg(
        read_folder(folder / "uhd"),
        {.quality = 95, .subsampling = Subsampling::s422, .restart = kMcusPerRow});
  });
  add("camera", pinned);
  set = load_lazily([=] { return read_folder(folder / "hd"); }, Mode::nv12);
  add("hd/nv12", pinned, nullptr);

  for (const std::string name : {"hd", "web"}) {
    set = load_lazily([=] { return as_progressive(read_folder(folder / name)); });
    add_batch_and_single(name + "-progressive", measure_progressive_rivals);
  }
  for (const int predictor : {1, 7}) {
    set = load_lazily([=] { return with_predictor(read_folder(folder / "medical"), predictor); },
                      Mode::native);
    add_batch_and_single(concat("lossless/", predictor), measure_lossless_rivals);
  }

  // bench/python/opencv_cases.py measures the rival for PNG.
  set = load_lazily([=] { return as_png(read_folder(folder / "hd")); });
  add_batch_and_single("hd-png", nullptr);
  add("hd-png/pageable", pageable, nullptr);
  set = load_lazily([=] { return as_png(read_folder(folder / "web")); });
  add_batch_and_single("web-png", nullptr);
  set = load_lazily([=] { return read_folder(folder / "screens"); });
  add_batch_and_single("screens", nullptr);
  return cases;
}

std::vector<Case> encode_cases(const std::filesystem::path& folder) {
  const auto set = [&](const char* name) {
    return load_lazily([path = folder / name] { return read_folder(path); });
  };
  const LazyFileSet uhd = set("uhd");
  return {encode_case("encode/screens", set("screens"), Format::png),
          encode_case("encode/hd-png", set("hd"), Format::png),
          encode_case("encode/uhd", uhd, Format::jpeg),
          encode_case("encode/uhd/optimize", uhd, Format::jpeg, /*optimize=*/true),
          encode_case("encode/web", set("web"), Format::jpeg)};
}

}  // namespace

std::vector<Case> standard_cases(const std::filesystem::path& folder) {
  std::vector<Case> cases;
  for (const std::vector<Case>& group :
       {decode_cases(folder), encode_cases(folder), upload_cases(), filter_cases(), pyramid_cases(),
        feature_cases(folder), resize_cases()}) {
    std::ranges::copy(group, std::back_inserter(cases));
  }
  return cases;
}

}  // namespace pixrush::bench
