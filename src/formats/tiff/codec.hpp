#pragma once

#include "codec/codec.hpp"
#include "formats/tiff/parse/tags.hpp"

namespace pixrush::tiff {

extern const codec::Codec kCodec;
extern const codec::Kind kKind;

// The tasks count the bytes of the decompressed chunks as their samples, and the bytes of the
// longest compressed chunk as serial.
const TaskSpec& decode_task_of(Scheme scheme);

// A build without libtiff lacks these.
extern const codec::Encoding kEncoding;
std::shared_ptr<const codec::Decoder> make_decoder(const DecodeOptions& options);
std::unique_ptr<codec::GpuBatch> plan_gpu(std::span<const codec::GpuInput> inputs,
                                          gpu::Layout layout, int multiprocessors,
                                          gpu::Upload& upload);

}  // namespace pixrush::tiff
