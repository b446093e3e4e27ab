// Decodes the images in a folder for a second, with several batches in flight, and prints the rate.
#include <algorithm>
#include <chrono>
#include <deque>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <pixrush/pixrush.hpp>
#include <vector>

namespace px = pixrush;

namespace {

constexpr std::size_t kMaxImages = 128;
constexpr std::size_t kMaxPixelBytes = std::size_t{1} << 30;

using File = std::vector<std::uint8_t>;

// Reads up to one batch of the folder's files that decode.
std::vector<File> read_images(px::Context& context, const std::filesystem::path& folder,
                              std::size_t& pixel_bytes) {
  std::vector<File> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (files.size() == kMaxImages || pixel_bytes > kMaxPixelBytes) {
      break;
    }
    if (!entry.is_regular_file()) {
      continue;
    }
    try {
      pixel_bytes += context.decode(px::Source::file(entry.path())).view().packed_bytes();
      std::ifstream stream(entry.path(), std::ios::binary);
      files.emplace_back(std::istreambuf_iterator<char>(stream), std::istreambuf_iterator<char>());
    } catch (const px::Error& error) {
      if (error.kind() != px::ErrorKind::not_an_image) {
        std::string message = error.what();
        std::ranges::replace_if(message, [](unsigned char letter) { return letter < ' '; }, '?');
        std::cerr << "Leaving out " << message << '\n';
      }
    }
  }
  if (files.empty()) {
    throw std::runtime_error("there is no image file to decode in that folder");
  }
  return files;
}

double images_per_second(px::Context& context, const std::vector<px::Source>& sources,
                         std::chrono::milliseconds time) {
  // One batch uploads while others are in the kernels.
  const std::size_t max_in_flight = context.device().is_cuda() ? 4 : 1;
  std::deque<px::Pending<px::Batch>> in_flight;
  std::size_t images = 0;
  const auto start = std::chrono::steady_clock::now();
  while (std::chrono::steady_clock::now() - start < time) {
    in_flight.push_back(context.submit_decode(sources));
    if (in_flight.size() == max_in_flight) {
      images += in_flight.front().get().size();
      in_flight.pop_front();
    }
  }
  for (px::Pending<px::Batch>& pending : in_flight) {
    images += pending.get().size();
  }
  return static_cast<double>(images) /
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: demo FOLDER\n";
    return 2;
  }
  px::Context context;
  if (!context.gpu_problem().empty()) {
    std::cerr << "This machine has a GPU, but the CPU does the work: " << context.gpu_problem()
              << ".\n";
  } else if (!context.device().is_cuda()) {
    std::cout << "This machine has no NVIDIA GPU, so the CPU does the work.\n";
  }

  std::size_t pixel_bytes = 0;
  const std::vector<File> files = read_images(context, argv[1], pixel_bytes);
  const std::size_t count =
      std::clamp(kMaxPixelBytes * files.size() / pixel_bytes, files.size(), kMaxImages);
  std::vector<px::Source> sources;
  sources.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    sources.push_back(px::Source::memory(files[i % files.size()]));
  }

  const px::Batch batch = context.decode(sources);
  std::map<px::Engine, int> by_engine;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    ++by_engine[batch[i].engine()];
  }
  std::cout << "Decoded a batch of " << batch.size() << " images to " << to_string(context.device())
            << ".\n";
  for (const auto& [engine, images] : by_engine) {
    std::cout << "Engine: " << to_string(engine) << " (" << images << " images)\n";
  }
  // This first run lets the pools grow to their full size.
  images_per_second(context, sources, std::chrono::milliseconds(200));
  std::cout << "Rate: "
            << static_cast<long>(images_per_second(context, sources, std::chrono::seconds(1)))
            << " images/s\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << "demo: " << error.what() << '\n';
  return 1;
}
