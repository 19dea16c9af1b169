#include "weft/layers/embedding.h"

#include <ATen/ops/embedding.h>

#include "weft/error.h"

namespace weft {

Embedding::Embedding(const Weights& weights, int64_t rows, int64_t width)
    : path_(weights.path()), rows_(rows), table_(weights.loader().table(path_, rows, width)) {}

Tensor Embedding::operator()(const Tensor& ids) const {
  if (const auto highest = ids.max().item<int64_t>(); highest >= rows_) {
    throw InputError(path_, " has ", rows_, " rows, and was asked for row ", highest,
                     ". Does the tokenizer belong to this encoder?");
  }
  const at::Device device = table_.values.device();
  const Tensor wanted = ids.sub(table_.rows.first);
  const Tensor nearest = wanted.clamp(0, table_.rows.count - 1);
  const Tensor found = at::embedding(table_.values, nearest.to(device));
  return table_.rows.sum(found.masked_fill_(wanted.ne(nearest).unsqueeze(-1).to(device), 0));
}

}  // namespace weft
