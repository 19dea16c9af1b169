#pragma once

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

/// A block's MLP, with the tanh form of GELU.
class FeedForward {
 public:
  FeedForward(const Weights& weights, int64_t width, int64_t hidden)
      : in_(weights / "net.0.proj", width, hidden), out_(weights / "net.2", hidden, width) {}

  /// residual += gate * mlp(x), in place.
  void add_to(const Tensor& residual, const Tensor& x, const Modulations& gates) const {
    out_.add_gated(residual, in_(x, Activation::gelu_tanh), gates);
  }

 private:
  Linear in_;
  Linear out_;
};

}  // namespace weft
