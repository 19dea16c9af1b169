#include "tests/support/twin_workspace.h"

namespace weft::test {
namespace {

/// A component of a twin, and a weight deep inside it.
struct Stage {
  std::string twin;
  std::string component;
  std::string weight;
};

void PrintTo(const Stage& stage, std::ostream* out) {
  *out << stage.twin << "_" << stage.component;
}

class BadStage : public TwinWorkspace, public testing::WithParamInterface<Stage> {
 protected:
  BadStage() {
    copy_twin(GetParam().twin);
    write_job_for(GetParam().twin);
  }

  Finished run_in(const std::string& dtype) const {
    const std::string& name = GetParam().component;
    const std::string prefix = name.starts_with("transformer") ? "" : name + "_";
    return run_job({"--set", "model." + prefix + "dtype=" + dtype});
  }

  void expect_named(const Finished& run, const std::string& advice) const {
    expect_failure(run, 1, {"NaN", GetParam().component + ",", advice});
    EXPECT_FALSE(fs::exists(path("result.safetensors")));
  }
};

TEST_P(BadStage, ANanInAWeightIsReportedWithItsStage) {
  plant_nan(GetParam().component, GetParam().weight);
  expect_named(run_in("auto"), "may be damaged");
}

TEST_P(BadStage, AFloat16OverflowIsAnErrorThatSuggestsBfloat16) {
  // The weight still fits in float16. Its products do not.
  edit(GetParam().component, GetParam().weight, [](NamedTensors& tensors) {
    Tensor& weight = tensors[GetParam().weight];
    weight = weight.sign().mul(6e4);
  });
  expect_named(run_in("float16"), "try bfloat16");
  EXPECT_EQ(run_in("bfloat16").status, 0);
}

INSTANTIATE_TEST_SUITE_P(
    Families, BadStage,
    testing::Values(
        Stage{"qwen", "text_encoder", "model.layers.0.self_attn.v_proj.weight"},
        Stage{"qwen", "transformer", "transformer_blocks.1.attn.add_v_proj.weight"},
        Stage{"qwen", "vae", "decoder.mid_block.resnets.0.conv1.weight"},
        Stage{"wan21", "text_encoder", "encoder.block.1.layer.0.SelfAttention.v.weight"},
        Stage{"wan21", "transformer", "blocks.1.attn2.to_v.weight"},
        Stage{"wan21", "vae", "decoder.mid_block.resnets.0.conv1.weight"},
        Stage{"wan22", "transformer_2", "blocks.0.attn1.to_v.weight"},
        Stage{"ti2v", "vae", "decoder.up_blocks.1.resnets.0.conv1.weight"},
        Stage{"ltx090", "vae", "decoder.mid_block.resnets.0.conv1.conv.weight"},
        Stage{"ltx095", "text_encoder", "encoder.block.1.layer.0.SelfAttention.v.weight"},
        Stage{"ltx095", "transformer", "transformer_blocks.1.attn1.to_v.weight"},
        Stage{"ltx095", "vae", "decoder.mid_block.resnets.0.conv1.conv.weight"}),
    testing::PrintToStringParamName());

class BadInputStage : public TwinWorkspace, public testing::WithParamInterface<Stage> {};

TEST_P(BadInputStage, ANanInAWeightIsReportedWithItsStage) {
  const auto& [twin, component, weight] = GetParam();
  copy_twin(twin);
  plant_nan(component, weight);
  write_oracle_job(twin);
  fs::create_directory_symlink(references() / "inputs", path("inputs"));
  Arguments more = {"--model", "model", "-o", "out/a.safetensors"};
  if (component == "controlnet") {
    more.emplace_back("--set=model.controlnet=./model/controlnet");
  }
  expect_failure(run_job(more), 1, {"NaN", component + ","});
}

INSTANTIATE_TEST_SUITE_P(
    Families, BadInputStage,
    testing::Values(Stage{"wan21_i2v", "image_encoder",
                          "vision_model.encoder.layers.0.mlp.fc1.weight"},
                    Stage{"upsampler", "latent_upsampler", "initial_conv.weight"},
                    Stage{"kontext", "vae", "encoder.conv_in.weight"},
                    Stage{"canny", "controlnet", "controlnet_x_embedder.weight"}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace weft::test
