#pragma once

#include "trunk.h"

namespace weft::qwen_image {

class QwenImageTransformer : public Transformer {
 public:
  QwenImageTransformer(const Settings& config, const Weights& weights);

  bool is_replayable() const override { return true; }
  int64_t block_count() const override { return trunk_.config().blocks; }
  std::unique_ptr<Pass> prepare(const NamedTensors& conditioning, const Tensor& timesteps,
                                const Sequence& sequence) const override;

 private:
  Trunk trunk_;
  FinalLayer last_;
};

}  // namespace weft::qwen_image
