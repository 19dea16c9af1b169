#pragma once

#include "framework/weights/tensor_file.h"

namespace weft {

/// Versions 2 and 3, little-endian. Shapes are given as PyTorch has them.
class GgufFile : public TensorFile {
 public:
  static constexpr std::string_view kMagic = "GGUF";

  explicit GgufFile(std::filesystem::path file);

 private:
  class Header;
};

}  // namespace weft
