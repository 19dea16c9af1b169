#include "tests/support/mesh_workspace.h"
#include "tests/support/tensors.h"

namespace weft::test {
namespace {

using nlohmann::json;
using Shards = MeshWorkspace;

const json kAllModules = {"text_encoder", "vae"};

TEST_F(Shards, PromptsShorterThanTheMeshLeaveRanksWithoutText) {
  for (const int tokens : {1, 7, 13}) {
    write_request("dev", concat("width = 16\nheight = 32\nmax_sequence_length = ", tokens));
    expect_as_one_rank(on({{"ring", 2}}));
    expect_as_one_rank(on({{"ulysses", 3}, {"overlap", 2}}));
    expect_as_one_rank(on({{"ulysses", 2}, {"ring", 2}}));
  }
}

TEST_F(Shards, NineFramesOfWanOnFourRanksStayNine) {
  write_request("wan21", "width = 80\nheight = 48\nnum_frames = 9");
  for (const char* mode : {"ulysses", "ring"}) {
    expect_as_one_rank(on({{mode, 4}, {"modules", kAllModules}}));
    EXPECT_EQ(read_tensor(path("many.safetensors"), "pixels").size(0), 9);
  }
}

TEST_F(Shards, ThreeHeadsDivideAmongTwoRanksEvenWhenTheirScalesDiffer) {
  write_request("wan21", "width = 48\nheight = 48\nnum_frames = 5");
  expect_as_one_rank(on({{"ulysses", 2}}));
  expect_as_one_rank(on({{"tensor", 2}, {"ulysses", 2}, {"overlap", 3}}));
}

TEST_F(Shards, QwensBranchesMayDifferGreatlyInLength) {
  write_request("qwen", concat("width = 48\nheight = 48\nnegative_prompt = ' '\nprompt = '",
                               words(150), "'"));
  for (const json& keys :
       {json{{"ulysses", 2}}, json{{"ring", 3}}, json{{"cfg", 2}, {"ring", 2}}}) {
    expect_as_one_rank(on(keys));
  }
}

TEST_F(Shards, LtxAttendsToNoneOfItsTextsPadding) {
  write_request("ltx095",
                concat("width = 96\nheight = 32\nnum_frames = 9\nprompt = '", words(4), "'"));
  expect_as_one_rank(on({{"ulysses", 2}}));
  expect_as_one_rank(on({{"ring", 2}}));
}

TEST_F(Shards, AChosenSeedReplaysOnOneRankThoughNoiseIsDrawnInMidRun) {
  write_request("ltx_noisy",
                "width = 64\nheight = 96\nnum_frames = 9\nscheduler.stochastic_sampling = true");
  Arguments unseeded = on({{"ring", 2}, {"modules", kAllModules}});
  unseeded.emplace_back("--set=defaults={ prompt = 'a red circle', num_inference_steps = 2 }");
  const json seed = run_to("many", unseeded)["requests"][0]["seed"];
  EXPECT_NE(seed, 7);
  run_to("one", {concat("--set=request.seed=", seed)});
  expect_same_pixels("many", "one");
}

TEST_F(Shards, APictureOfOneTileFinishesOnFourRanks) {
  write_request("dev", "width = 16\nheight = 16\n[vae]\ntiled = true");
  expect_as_one_rank(on({{"ulysses", 4}, {"modules", kAllModules}}));
}

TEST_F(Shards, TilesOfADecoderThatDrawsNoiseGetTheSameNoise) {
  write_request("ltx_noisy",
                "width = 96\nheight = 128\nnum_frames = 1\n[vae]\ntiled = true\ntile_size = [96, "
                "64]\ntile_stride = [64, 32]");
  expect_as_one_rank(on({{"ring", 3}, {"modules", {"vae"}}}));
}

TEST_F(Shards, UnderTensorParallelismAndFsdpARankHoldsItsShareOfTheBlocks) {
  write_request("dev", "width = 32\nheight = 32");
  // Rank 0 holds the submodules too, and the others the transformer alone.
  const auto held = [&](json keys) {
    keys["modules"] = json::array();
    return expect_as_one_rank(on(keys))["ranks"][1]["weight_bytes"].get<double>();
  };
  const double whole = held({{"ulysses", 2}});
  EXPECT_NEAR(held({{"ulysses", 4}, {"fsdp", true}}) / whole, 0.25, 0.02);
  EXPECT_NEAR(held({{"tensor", 4}}) / whole, 0.25, 0.06);  // the embedders are whole
  EXPECT_NEAR(held({{"tensor", 2}, {"ring", 2}, {"fsdp", true}}) / whole, 0.25, 0.03);
}

TEST_F(Shards, AnEncoderTakesTheWidestGroupThatFits) {
  write_request("dev", "width = 32\nheight = 32");
  const Arguments mesh = on({{"ring", 5}, {"modules", {"text_encoder"}}});
  const json components = plan(mesh)["components"];
  EXPECT_EQ(components["text_encoder"]["ranks"], 4);  // the twins' heads
  EXPECT_EQ(components["text_encoder_2"]["ranks"], 3);
  expect_as_one_rank(mesh);
}

}  // namespace
}  // namespace weft::test
