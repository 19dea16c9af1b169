#pragma once

#include "weft/weights.h"

namespace weft {

/// What reads a layer's result. If only the linear layers of the same block do, whole or by rows,
/// the result comes in whatever format they multiply.
enum class Feeds : bool { anything, linears };

/// Runs the row-wise op that ends a layer.
class Feeder {
 public:
  Feeder(const Weights& weights, Feeds feeds)
      : ops_(&weights.loader().ops()),
        quantization_(feeds == Feeds::linears ? weights.loader().quantization(weights.path())
                                              : Quantization::none) {}

  bool quantizes() const { return quantization_ != Quantization::none; }
  Tensor operator()(const Tensor& x, const Prologue& op) const {
    return quantizes() ? ops_->quantize(x, op, quantization_) : ops_->begin(x, op);
  }

 private:
  const Ops* ops_;
  Quantization quantization_;
};

}  // namespace weft
