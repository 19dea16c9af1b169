#include "vace_transformer.h"

#include <ATen/TensorOperators.h>

namespace weft::wan {

class VaceTransformer::VacePass : public BoundPass {
 public:
  VacePass(const VaceTransformer& model, const NamedTensors& conditioning, const Tensor& timesteps,
           const Sequence& sequence)
      : BoundPass(model, conditioning, timesteps, sequence),
        model_(&model),
        control_(model.entry_(model.control_in_(conditioning.at(input::kControl))
                                  .mul_(conditioning.at(input::kControlled)))),
        scales_(conditioning.at(input::kControlScales)
                    .type_as(control_)
                    .unsqueeze(1)
                    .repeat({1, control_.size(1)})),
        prepared_(prepare(model.control_blocks_)) {}

  Tokens embed(const Tensor& latents, int64_t step) const override {
    Tokens tokens = BoundPass::embed(latents, step);
    tokens.context = control_ + tokens.main;
    return tokens;
  }

  void block(int64_t index, Tokens& tokens) const override {
    BoundPass::block(index, tokens);
    const std::vector<int64_t>& hinted = model_->hinted_blocks_;
    if (const int64_t hint = std::ranges::find(hinted, index) - hinted.begin();
        hint < std::ssize(hinted)) {
      Tokens control = tokens;
      control.main = tokens.context;
      model_->control_blocks_[hint](control, prepared_[hint], layout());
      model_->hints_[hint].add_to(tokens.main, {tokens.context}, scales_[hint]);
    }
  }

 private:
  const VaceTransformer* model_;
  Tensor control_;
  Tensor scales_;  // [hints, width]
  std::vector<Block::Prepared> prepared_;
};

VaceTransformer::VaceTransformer(const Settings& config, const Weights& weights)
    : WanTransformer(config, weights),
      hinted_blocks_(read_vace_layers(config)),
      control_in_(Linear::from_kernel(
          weights / "vace_patch_embedding",
          {config.dimension("vace_in_channels", 96), 1, shape().patch, shape().patch},
          shape().width)),
      entry_(weights / "vace_blocks.0.proj_in", shape().width, shape().width),
      control_blocks_((weights / "vace_blocks").stack<Block>(std::ssize(hinted_blocks_), shape())) {
  for (int64_t hint = 0; hint < std::ssize(hinted_blocks_); ++hint) {
    hints_.emplace_back(weights / "vace_blocks" / hint / "proj_out", shape().width, shape().width);
  }
}

std::unique_ptr<Pass> VaceTransformer::prepare(const NamedTensors& conditioning,
                                               const Tensor& timesteps,
                                               const Sequence& sequence) const {
  return std::make_unique<VacePass>(*this, conditioning, timesteps, sequence);
}

}  // namespace weft::wan
