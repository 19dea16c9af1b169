#pragma once

#include "framework/weights/safetensors.h"

namespace weft {

/// The bytes of a safetensors file that holds these host tensors.
inline std::string encode_safetensors(const NamedTensors& tensors, const Metadata& metadata) {
  std::map<std::string, TensorLayout> layouts;
  for (const auto& [name, tensor] : tensors) {
    layouts[name] = {tensor.scalar_type(), tensor.sizes().vec()};
  }
  std::string bytes = encode_safetensors_header(layouts, metadata);
  for (const auto& [name, tensor] : tensors) {
    bytes += bytes_of(tensor.contiguous());
  }
  return bytes;
}

}  // namespace weft
