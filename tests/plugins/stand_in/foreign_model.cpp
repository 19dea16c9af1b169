// Components for Flux's pipeline that were written with no thought of a dry run. WEFT_TEST_HABIT
// says whether the transformer "loops" over a tensor's memory or "reads" a value.
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cstdlib>

#include "weft/plugin.h"

namespace weft::test {
namespace {

void ignore(const Weights& weights, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    (weights / name).leave_unused();
  }
}

class ForeignPass : public Pass {
 public:
  Tokens embed(const Tensor& latents, int64_t step) const override {
    return {.main = latents.clone(), .step = step};
  }
  void block(int64_t /*index*/, Tokens& tokens) const override {
    if (std::string_view(std::getenv("WEFT_TEST_HABIT")) == "loops") {
      std::fill_n(tokens.main.data_ptr<float>(), tokens.main.numel(), 1);
    } else {
      tokens.main.div_(tokens.main.abs().max().item<float>());
    }
  }
  Tensor head(const Tokens& tokens) const override { return tokens.main; }
};

class ForeignTransformer : public Transformer {
 public:
  ForeignTransformer(const Settings& /*config*/, const Weights& weights) {
    ignore(weights, {"x_embedder", "context_embedder", "time_text_embed", "transformer_blocks",
                     "single_transformer_blocks", "norm_out", "proj_out"});
  }
  int64_t block_count() const override { return 1; }
  std::unique_ptr<Pass> prepare(const NamedTensors& /*conditioning*/, const Tensor& /*timesteps*/,
                                const Sequence& /*sequence*/) const override {
    return std::make_unique<ForeignPass>();
  }
};

class ForeignAutoencoder : public Autoencoder {
 public:
  ForeignAutoencoder(const Settings& /*config*/, const Weights& weights) {
    ignore(weights, {"encoder", "decoder"});
  }
  Tensor decode(const Tensor& latents) const override {
    return at::zeros({1, 3, 8 * latents.size(2), 8 * latents.size(3)}, latents.options());
  }
};

}  // namespace
}  // namespace weft::test

WEFT_PLUGIN("foreign")(weft::Registrar& registrar) {
  registrar.component<weft::test::ForeignTransformer>("ForeignTransformer");
  registrar.component<weft::test::ForeignAutoencoder>("ForeignAutoencoder");
  registrar.cp_planner("Foreign", [](const weft::Settings& /*config*/) {
    return weft::CpPlan{{{"hidden_states", {}}}, {"hidden_states"}, {}};
  });
}
