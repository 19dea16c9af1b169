#pragma once

#include "framework/weights/tensor_file.h"

namespace weft {

class SafetensorsFile : public TensorFile {
 public:
  explicit SafetensorsFile(std::filesystem::path file);

 private:
  void read_header();
};

struct TensorLayout {
  at::ScalarType dtype;
  std::vector<int64_t> shape;
};

/// What comes before the values, which follow in the order of the tensors' names.
std::string encode_safetensors_header(const std::map<std::string, TensorLayout>& layouts,
                                      const Metadata& metadata);
/// The memory of a contiguous host tensor.
std::string_view bytes_of(const Tensor& tensor);

}  // namespace weft
