#pragma once

#include "framework/weights/tensor_file.h"

namespace weft {

/// A safetensors or a GGUF file, whatever it is called. Pickles are refused.
TensorFile open_tensor_file(const std::filesystem::path& path);

/// For a file that PyTorch pickled: why it is not read, and how to convert it.
InputError pickle_refusal(const std::filesystem::path& path);

}  // namespace weft
