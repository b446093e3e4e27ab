// Finds an operator's descriptor.
#pragma once

#include <span>

#include "ops/descriptor.hpp"

namespace pixrush::ops {

std::span<const OperatorDescriptor* const> operators();

// Returns null for `decode`, `load`, `encode`, `upload` and `download`, which are no operators.
const OperatorDescriptor* descriptor_of(OperationKind kind);

// Returns the largest enumerator of OperationKind.
OperationKind last_operation();
// Inverts to_string(), and throws `invalid_argument` with all the valid names.
OperationKind operation_named(std::string_view name);

}  // namespace pixrush::ops
