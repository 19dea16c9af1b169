#pragma once

#include <string>

#include "weft/tensor.h"

namespace weft {

/// Whether every value is finite, as a tensor on the same device. It does not wait for the device.
Tensor all_finite(const Tensor& x);

class NotFinite : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// Reads a result of all_finite(), and throws NotFinite, which names the stage, if it is false.
void require_finite(const Tensor& finite, const std::string& stage, at::ScalarType dtype);

}  // namespace weft
