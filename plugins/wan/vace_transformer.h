#pragma once

#include "transformer.h"

namespace weft::wan {

namespace input {
constexpr const char* kControl = "control_hidden_states";  // [tokens, control channels]
constexpr const char* kControlled = "controlled";          // [tokens, 1]: zero past a short clip
constexpr const char* kControlScales = "control_hidden_states_scale";  // [hints]
}  // namespace input

/// Wan with a second stack, whose tokens are the context. Each of its blocks runs when its hint
/// is due, so no hint is stored.
class VaceTransformer : public WanTransformer {
 public:
  VaceTransformer(const Settings& config, const Weights& weights);
  std::unique_ptr<Pass> prepare(const NamedTensors& conditioning, const Tensor& timesteps,
                                const Sequence& sequence) const override;

 private:
  class VacePass;

  std::vector<int64_t> hinted_blocks_;
  Linear control_in_;
  Linear entry_;
  std::vector<Block> control_blocks_;
  std::vector<Linear> hints_;
};

}  // namespace weft::wan
