// Whether a build has kernels for a GPU.
#pragma once

#include <string>

namespace pixrush::gpu {

// Returns why no kernel of the build runs on the GPU, or nothing if one does. `architectures` is
// CMake's list with spaces between its entries, as in "75-real 120". `capability` is 86 for compute
// capability 8.6. A driver compiles PTX only if it is at least as new as the toolkit.
std::string architecture_problem(const std::string& architectures, int capability,
                                 bool driver_compiles_ptx);

}  // namespace pixrush::gpu
