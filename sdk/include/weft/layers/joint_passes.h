#pragma once

#include "weft/component.h"
#include "weft/layers/linear.h"
#include "weft/layers/norms.h"

namespace weft {

// The passes of a two-stream transformer and of its ControlNet, which have the same trunk of
// embedders and blocks. A `Trunk` is bound to a request, and has a BlockPass's embed() and block().

/// A norm that the timestep modulates, and the projection to the latents.
struct FinalLayer {
  FinalLayer(const Weights& weights, int64_t width, int64_t outputs, double eps)
      : modulation(weights / "norm_out.linear", width, 2 * width),
        norm(weights, eps),
        out(weights / "proj_out", width, outputs) {}

  Linear modulation;
  AdaptiveNorm norm;
  Linear out;
};

/// The trunk's conditions() are [steps, width]. The layer outlives it.
template <class Trunk>
class HeadedPass : public Pass {
 public:
  HeadedPass(Trunk trunk, const FinalLayer& last)
      : trunk_(std::move(trunk)),
        last_(&last),
        modulations_(last.modulation(trunk_.conditions()).unflatten(1, {2, -1})) {}

  Tokens embed(const Tensor& latents, int64_t step) const override {
    return trunk_.embed(latents, step);
  }
  void block(int64_t index, Tokens& tokens) const override { trunk_.block(index, tokens); }

  Tensor head(const Tokens& tokens) const override {
    const Tensor scale_then_shift = modulations_[tokens.step];
    return last_->out(last_->norm(
        tokens.main, Modulation{.shift = scale_then_shift[1], .scale = scale_then_shift[0]}));
  }

 private:
  Trunk trunk_;
  const FinalLayer* last_;
  Tensor modulations_;
};

/// Adds `control` to the embedded latents, and has a tap after each block. The taps outlive it.
template <class Trunk>
class TappedPass : public ControlPass {
 public:
  TappedPass(Trunk trunk, Tensor control, std::span<const Linear> taps)
      : trunk_(std::move(trunk)), control_(std::move(control)), taps_(taps) {}

  Tokens embed(const Tensor& latents, int64_t step) const override {
    Tokens tokens = trunk_.embed(latents, step);
    tokens.main.add_(control_);
    return tokens;
  }

  void block(int64_t index, Tokens& tokens) const override { trunk_.block(index, tokens); }
  Tensor residual(int64_t index, const Tokens& tokens) const override {
    return taps_[index](tokens.main);
  }

 private:
  Trunk trunk_;
  Tensor control_;
  std::span<const Linear> taps_;
};

}  // namespace weft
