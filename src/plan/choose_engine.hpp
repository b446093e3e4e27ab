// Which engine gets a file, or an operator's call.
#pragma once

#include <optional>

#include "pixrush/device.hpp"
#include "pixrush/error.hpp"

namespace pixrush::plan {

// `refusal` is why the kernels do not take the file, if they do not. A named engine never hands a
// file on, so for `cuda` it is thrown.
inline Engine choose_engine(Engine asked, bool has_gpu, const std::optional<Error>& refusal) {
  if (asked == Engine::cuda && refusal) {
    throw Error(*refusal);
  }
  return asked == Engine::cpu || !has_gpu || refusal ? Engine::cpu : Engine::cuda;
}

// Pixels that are on the GPU are never brought back unasked.
inline Engine choose_for_operator(Engine asked, bool reads_gpu, bool writes_gpu) {
  if (asked != Engine::automatic) {
    return asked;
  }
  return reads_gpu || writes_gpu ? Engine::cuda : Engine::cpu;
}

}  // namespace pixrush::plan
