#pragma once

#include "weft/layers/feeder.h"
#include "weft/modulation.h"

namespace weft {

class LayerNorm {
 public:
  LayerNorm(const Weights& weights, int64_t width, double eps, Feeds feeds = Feeds::anything);
  Tensor operator()(const Tensor& x) const { return feeder_(x, norm_); }

 private:
  Feeder feeder_;
  Prologue norm_;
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

/// A layer norm that has no weights, and is shifted and scaled by a Modulation.
class AdaptiveNorm {
 public:
  AdaptiveNorm(const Weights& weights, double eps, Feeds feeds = Feeds::anything)
      : feeder_(weights, feeds), eps_(eps) {}
  Tensor operator()(const Tensor& x, const Modulation& modulation) const {
    return feeder_(x, {Prologue::Norm::modulated, modulation.scale, modulation.shift, eps_});
  }
  Tensor operator()(const Tensor& x, const Modulations& by_run) const {
    return by_run.apply(
        x, [this](const Tensor& rows, const Modulation& each) { return (*this)(rows, each); });
  }

 private:
  Feeder feeder_;
  double eps_;
};

/// The same with an RMS norm.
class AdaptiveRmsNorm {
 public:
  AdaptiveRmsNorm(const Weights& weights, double eps, Feeds feeds = Feeds::anything)
      : feeder_(weights, feeds), eps_(eps) {}
  Tensor operator()(const Tensor& x, const Modulation& modulation,
                    Activation activation = Activation::none) const {
    return feeder_(
        x, {Prologue::Norm::rms, modulation.scale.add(1), modulation.shift, eps_, activation});
  }
  Tensor operator()(const Tensor& x, const Modulations& by_run) const {
    return by_run.apply(
        x, [this](const Tensor& rows, const Modulation& each) { return (*this)(rows, each); });
  }

 private:
  Feeder feeder_;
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

/// The rotary embedding of language models; see Ops::rotate_halves.
class HalvesRotary {
 public:
  explicit HalvesRotary(const Weights& weights) : ops_(&weights.loader().ops()) {}
  Tensor operator()(const Tensor& x, const Tensor& rotation) const {
    return ops_->rotate_halves(x, rotation);
  }

 private:
  const Ops* ops_;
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
