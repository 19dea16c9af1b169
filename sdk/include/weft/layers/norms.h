#pragma once

#include "weft/weights.h"

namespace weft {

class LayerNorm {
 public:
  LayerNorm(const Weights& weights, int64_t width, double eps);
  Tensor operator()(const Tensor& x) const { return ops_->layer_norm(x, gain_, bias_, eps_); }

 private:
  const Ops* ops_;
  Tensor gain_;
  Tensor bias_;
  double eps_;
};

class RmsNorm {
 public:
  RmsNorm(const Weights& weights, int64_t width, double eps);
  Tensor operator()(const Tensor& x) const { return ops_->rms_norm(x, gain_, eps_); }

 private:
  const Ops* ops_;
  Tensor gain_;
  double eps_;
};

/// What the timestep does to one residual branch. Each is [width].
struct Modulation {
  Tensor shift;
  Tensor scale;
  Tensor gate = {};

  /// The `index`th shift, scale and gate among rows that come in that order.
  static Modulation nth(const Tensor& rows, int64_t index) {
    return {rows[3 * index], rows[3 * index + 1], rows[3 * index + 2]};
  }
};

/// A layer norm that has no weights, and is shifted and scaled by a Modulation.
class AdaptiveNorm {
 public:
  AdaptiveNorm(const Weights& weights, double eps) : ops_(&weights.loader().ops()), eps_(eps) {}
  Tensor operator()(const Tensor& x, const Modulation& modulation) const {
    return ops_->norm_modulate(x, modulation.shift, modulation.scale, eps_);
  }

 private:
  const Ops* ops_;
  double eps_;
};

/// The same with an RMS norm.
class AdaptiveRmsNorm {
 public:
  AdaptiveRmsNorm(const Weights& weights, double eps) : ops_(&weights.loader().ops()), eps_(eps) {}
  Tensor operator()(const Tensor& x, const Modulation& modulation,
                    Activation activation = Activation::none) const {
    return ops_->rms_affine(x, modulation.scale.add(1), modulation.shift, eps_, activation);
  }

 private:
  const Ops* ops_;
  double eps_;
};

/// The RMS norm of each query and key head, and the rotary embedding that follows it.
class QkNorm {
 public:
  QkNorm(const Weights& query, const Weights& key, int64_t head_size, double eps);
  /// qkv: [tokens, 3 * width], changed in place and returned. rotation: see rotary_table().
  Tensor operator()(const Tensor& qkv, const Tensor& rotation) const;

 private:
  const Ops* ops_;
  Tensor gains_;
  double eps_;
};

class GroupNorm {
 public:
  GroupNorm(const Weights& weights, int64_t channels, int64_t groups, double eps);
  Tensor operator()(const Tensor& picture, Activation activation = Activation::none) const;

 private:
  const Ops* ops_;
  const Canvas* canvas_;
  Tensor gain_;  // float32 [groups, channels in a group]
  Tensor bias_;
  double eps_;
};

}  // namespace weft
