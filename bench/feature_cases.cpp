#include "bench/contest.hpp"

namespace pixrush::bench {

std::vector<OperatorCase> feature_cases(const std::filesystem::path& /*folder*/) { return {}; }

}  // namespace pixrush::bench
