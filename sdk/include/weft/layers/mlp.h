#pragma once

#include "weft/layers/feeder.h"
#include "weft/layers/linear.h"

namespace weft {

/// Two linear layers that bring a timestep or a text to a model's width.
class Embedder {
 public:
  Embedder(const Weights& weights, int64_t inputs, int64_t width,
           Activation activation = Activation::silu)
      : in_(weights / "linear_1", inputs, width),
        out_(weights / "linear_2", width, width),
        activation_(activation) {}

  Tensor operator()(const Tensor& x) const { return out_(in_(x, activation_)); }

 private:
  Linear in_;
  Linear out_;
  Activation activation_;
};

/// The first half of a block's MLP. Only a linear layer of that block may read its result.
class Hidden {
 public:
  Hidden(const Weights& weights, int64_t width, int64_t hidden, Activation activation)
      : linear_(weights, width, hidden),
        feeder_(weights, Feeds::linears),
        activation_(activation) {}

  /// The activation is fused with the quantisation, if there is one, or else with the product.
  Tensor operator()(const Tensor& x) const {
    return feeder_.quantizes() ? feeder_(linear_(x), {.activation = activation_})
                               : linear_(x, activation_);
  }

 private:
  Linear linear_;
  Feeder feeder_;
  Activation activation_;
};

/// A block's MLP, with the tanh form of GELU.
class FeedForward {
 public:
  FeedForward(const Weights& weights, int64_t width, int64_t hidden)
      : in_(weights / "net.0.proj", width, hidden, Activation::gelu_tanh),
        out_(weights / "net.2", hidden, width) {}

  /// residual += gate * mlp(x), in place.
  void add_to(const Tensor& residual, const Tensor& x, const Modulations& gates) const {
    out_.add_gated(residual, in_(x), gates);
  }

 private:
  Hidden in_;
  Linear out_;
};

}  // namespace weft
