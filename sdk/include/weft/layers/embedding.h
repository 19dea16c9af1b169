#pragma once

#include "weft/weights.h"

namespace weft {

class Embedding {
 public:
  Embedding(const Weights& weights, int64_t rows, int64_t width);
  /// ids: int64 on the host, of any shape. Returns that shape with the width added.
  Tensor operator()(const Tensor& ids) const;

 private:
  std::string path_;
  Tensor table_;
};

}  // namespace weft
