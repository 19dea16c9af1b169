#include "weft/layers/embedding.h"

#include <ATen/ops/embedding.h>

#include "weft/error.h"

namespace weft {

Embedding::Embedding(const Weights& weights, int64_t rows, int64_t width)
    : path_(weights.path()), table_(weights.parameter("weight", {rows, width})) {}

Tensor Embedding::operator()(const Tensor& ids) const {
  if (const auto highest = ids.max().item<int64_t>(); highest >= table_.size(0)) {
    throw InputError(path_, " has ", table_.size(0), " rows, and was asked for row ", highest,
                     ". Does the tokenizer belong to this encoder?");
  }
  return at::embedding(table_, ids.to(table_.device()));
}

}  // namespace weft
