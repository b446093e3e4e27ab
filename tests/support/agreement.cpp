#include "support/agreement.hpp"

#include <zlib.h>

#include <array>
#include <cstring>

#include "formats/png/format.hpp"
#include "formats/png/parse/chunks.hpp"

namespace pixrush::test {
namespace {

// Returns the chunks of a PNG file, each from its type to the end of its CRC.
std::vector<std::span<u8>> chunks_of(File& file) {
  std::vector<std::span<u8>> chunks;
  for (size_t at = png::kSignature.size(); at + png::kChunkOverheadBytes <= file.size();) {
    const size_t bytes = big_endian_32(file, at) + size_t{png::kChunkOverheadBytes};
    if (bytes > file.size() - at) {
      break;
    }
    chunks.push_back(std::span(file).subspan(at + 4, bytes - 4));
    at += bytes;
  }
  return chunks;
}

void update_adler(std::span<const std::span<u8>> chunks) {
  std::vector<u8*> addresses;
  File stream;
  for (const std::span<u8> chunk : chunks) {
    for (size_t at = 4; as_text(chunk).starts_with("IDAT") && at + 4 < chunk.size(); ++at) {
      addresses.push_back(&chunk[at]);
      stream.push_back(chunk[at]);
    }
  }
  if (stream.size() < png::kZlibHeaderBytes) {
    return;
  }
  z_stream inflater{};
  inflateInit2(&inflater, -MAX_WBITS);
  inflater.next_in = stream.data() + png::kZlibHeaderBytes;
  inflater.avail_in = stream.size() - png::kZlibHeaderBytes;
  uLong sum = adler32(0, nullptr, 0);
  int status = Z_OK;
  for (std::array<u8, 4096> buffer{}; status == Z_OK;) {
    inflater.next_out = buffer.data();
    inflater.avail_out = buffer.size();
    status = inflate(&inflater, Z_NO_FLUSH);
    sum = adler32(sum, buffer.data(), buffer.size() - inflater.avail_out);
  }
  for (size_t i = 0; status == Z_STREAM_END && i < std::min(inflater.avail_in, 4U); ++i) {
    *addresses[stream.size() - inflater.avail_in + i] = sum >> (24 - 8 * i);
  }
  inflateEnd(&inflater);
}

}  // namespace

testing::AssertionResult agrees(const Batch& kernels, const Batch& cpu, size_t index) {
  if (!kernels.ok(index)) {
    const Error& error = kernels.error(index);
    return testing::AssertionResult(error.kind() != ErrorKind::device) << error.what();
  }
  if (!cpu.ok(index)) {
    return testing::AssertionFailure() << "only the CPU says " << cpu.error(index).what();
  }
  const Image found = kernels[index].copy(Device::cpu());
  const ImageView& expected = cpu[index].view();
  if (found.view().packed_bytes() == expected.packed_bytes() &&
      found.view().width == expected.width &&
      std::memcmp(found.data(), expected.data, expected.packed_bytes()) == 0) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << same(pixels_of(found), pixels_of(cpu[index])).message();
}

File with_valid_checksums(File file) {
  if (!as_text(file).starts_with(png::kSignature)) {
    return file;
  }
  const std::vector<std::span<u8>> chunks = chunks_of(file);
  update_adler(chunks);
  for (const std::span<u8> chunk : chunks) {
    const uLong sum = crc32_z(0, chunk.data(), chunk.size() - 4);
    for (size_t i = 0; i < 4; ++i) {
      chunk.last(4)[i] = sum >> (24 - 8 * i);
    }
  }
  return file;
}

}  // namespace pixrush::test
