#include "framework/adapters/adapter.h"

#include <ATen/ops/ones.h>

#include "framework/engine/blueprint.h"
#include "framework/job/job_document.h"
#include "tests/support/tensor_bytes.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"

namespace weft::test {
namespace {

class AdapterFiles : public Workspace {
 protected:
  /// Of rank 4, for one layer.
  void write_adapter(const std::string& layer, const std::string& config = "{}", int64_t inputs = 8,
                     int64_t outputs = 8) const {
    write("new", encode_safetensors({{layer + ".lora_A.weight", at::ones({4, inputs})},
                                     {layer + ".lora_B.weight", at::ones({outputs, 4})}},
                                    {{"lora_adapter_metadata", config}}));
    fs::rename(path("new"), path("adapter"));
  }

  Adapter open() const {
    const NameTable encoder = {{}, {"model.", "text_model."}};
    return {path("adapter"),
            "transformer",
            with_usual_prefixes({}, "transformer", /*denoises=*/true),
            {{"text_encoder", with_usual_prefixes(encoder, "text_encoder", /*denoises=*/false)}}};
  }
};

TEST_F(AdapterFiles, TheLongestPrefixTellsTheComponent) {
  write_adapter("model.diffusion_model.blocks.0.q");
  EXPECT_EQ(open().changes().at("transformer").front().key, "blocks_0_q");
  write_adapter("model.layers.0.q");
  EXPECT_EQ(open().changes().at("text_encoder").front().key, "layers_0_q");
}

TEST_F(AdapterFiles, AnAlphaPatternMayNameALayerAsItWasTrained) {
  write_adapter("text_encoder.text_model.layers.0.q", R"({"text_encoder.lora_alpha": 4,
      "text_encoder.alpha_pattern": {"text_model.layers.0.q": 16}})");
  EXPECT_EQ(open().changes().at("text_encoder").front().factor, 4);
}

TEST_F(AdapterFiles, APatternThatCouldTakeForEverIsRefused) {
  write_adapter("transformer_blocks.0.attn.to_q", R"({"alpha_pattern": {"((.*)*)*X": 16}})");
  EXPECT_THAT([&] { open(); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("alpha_pattern")));
}

TEST_F(AdapterFiles, OneThatIsSavedAgainIsReadAnew) {
  write_job();
  const Job job(JobDocument::from_toml(path("job.toml")));
  const Blueprint blueprint(job, Host::instance().registry, Host::instance().chosen,
                            MissingWeights::refuse, Phases::all);
  const PlannedComponent& target = drawing_component(blueprint.components());
  const int64_t width = target.config.require<int64_t>("num_attention_heads") *
                        target.config.require<int64_t>("attention_head_dim");
  for (const int alpha : {4, 8}) {
    write_adapter("transformer_blocks.0.attn.to_q", concat(R"({"lora_alpha": )", alpha, "}"), width,
                  width);
    fs::last_write_time(path("adapter"), fs::file_time_type(std::chrono::hours(-alpha)));
    const auto adapter = blueprint.adapter(path("adapter"), "", target);
    EXPECT_EQ(adapter->changes().at("transformer").front().factor, alpha / 4);
    EXPECT_EQ(adapter, blueprint.adapter(path("adapter"), "", target));
  }
}

}  // namespace
}  // namespace weft::test
