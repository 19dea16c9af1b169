#pragma once

#include "weft/layers/linear.h"
#include "weft/layers/norms.h"

namespace weft::text {

/// The MLP of a block of the language model or of the vision tower.
class GatedMlp {
 public:
  GatedMlp(const Weights& weights, int64_t width, int64_t hidden, Activation activation, Bias bias);
  /// residual += mlp(x), in place.
  void add_to(const Tensor& residual, const Tensor& x) const {
    out_.add_to(residual, {in_(x, activation_).mul_(gated_(x))});
  }

 private:
  Linear in_;
  Activation activation_;
  Linear gated_;
  Linear out_;
};

}  // namespace weft::text
