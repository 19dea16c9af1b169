#pragma once

#include "weft/weights.h"

namespace weft {

/// To a TP plan it is a linear layer on one-hot inputs: a row rule divides the ids, and a column
/// rule the width.
class Embedding {
 public:
  Embedding(const Weights& weights, int64_t rows, int64_t width);
  /// ids: int64 on the host, of any shape. Returns that shape with the width added.
  Tensor operator()(const Tensor& ids) const;

 private:
  std::string path_;
  int64_t rows_;
  TableShare table_;
};

}  // namespace weft
