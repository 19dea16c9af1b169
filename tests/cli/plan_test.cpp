#include "tests/support/mesh_workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

constexpr const char* kSmallPicture = "width = 48\nheight = 32\noutput = 'out/picture.png'\n";
constexpr const char* kSmallClip =
    "width = 48\nheight = 32\nnum_frames = 5\noutput = 'out/clip.safetensors'\n";

using Meshes = MeshWorkspace;

TEST_F(Meshes, ThoseThatCannotWorkAreRefusedWithOneThatWould) {
  write_request("wan21", kSmallClip);
  expect_failure(run_job(on({{"tensor", 6}})), 2,
                 {"only 3 heads", "would work: ulysses = 2, tensor = 3"});
  expect_failure(run_job(on({{"cfg", 4}})), 2,
                 {"parallel.cfg", "would work: cfg = 2, ulysses = 2"});
  expect_failure(run_job(on({{"ranks", 3}, {"ring", 2}})), 2, {"parallel.ranks", "= 2, found 3"});
  expect_failure(run_job(on({{"ring", 200}, {"ulysses", 2}})), 2, {"at most 256"});
  expect_failure(run_job(on({{"modules", {"unet"}}})), 2, {"parallel.modules", "found unet"});
}

TEST_F(Meshes, KeysWithNoEffectGetAWarning) {
  write_request("dev", kSmallPicture);
  const Finished run = run_job(on({{"fsdp", true},
                                   {"tp_planner", "Flux"},
                                   {"overlap", 2},
                                   {"modules", {"vae", "controlnet"}}}));
  EXPECT_EQ(run.status, 0) << run.err;
  for (const char* words :
       {"fsdp has no effect", "tp_planner has no effect", "overlap has no effect",
        "no effect on vae", "no effect on controlnet"}) {
    EXPECT_THAT(run.err, HasSubstr(words));
  }
}

TEST_F(Meshes, CfgWithOneBranchDividesTheTokensAndSaysSo) {
  write_request("dev", kSmallPicture);
  expect_as_one_rank(on({{"cfg", 2}}));
  EXPECT_THAT(read_file(path("stderr")), HasSubstr("parallel.cfg join the ring"));
}

/// Two ranks of a transformer from another plugin, whose planner's prefix fits its autoencoder too.
class ForeignPlugin : public MeshWorkspace {
 protected:
  Finished run_with(const std::string& habit, const json& keys) {
    copy_twin("dev");
    json index = read_json(path("model/model_index.json"));
    for (const auto& [part, name] :
         {std::pair("transformer", "ForeignTransformer"), {"vae", "ForeignAutoencoder"}}) {
      index[part][1] = name;
    }
    write("model/model_index.json", index.dump());
    write_job();
    set_variable("WEFT_TEST_HABIT", habit);
    Arguments arguments = on(keys);
    arguments.insert(arguments.end(), {"--plugin-dir", test_plugin_folder("foreign_model")});
    return run_job(arguments);
  }
};

TEST_F(ForeignPlugin, OneThatLoopsOverATensorItselfIsPlannedFor) {
  const Finished run = run_with("loops", {{"ranks", 2}});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.err, testing::Not(HasSubstr("cannot run without values")));
}

TEST_F(ForeignPlugin, OneThatReadsValuesRunsUnderUlysses) {
  const Finished run = run_with("reads", {{"ranks", 2}});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.err, HasSubstr("so the mesh is ulysses = 2"));
}

using OwnPlans = MeshWorkspace;

TEST_F(OwnPlans, WhatWeftPlanPrintsIsAJobsTables) {
  write_request("wan21", kSmallClip);
  const std::string printed =
      weft({"plan", "job.toml", "--set=parallel={ ring = 2, tensor = 2 }"}).out;
  ASSERT_THAT(printed,
              testing::AllOf(HasSubstr("[parallel.cp_plan]"), HasSubstr("[parallel.tp_plan]")));
  run_to("one");
  write("job.toml", read_file(path("job.toml")) + printed.substr(printed.find("[parallel]")));
  EXPECT_EQ(run_to("many")["plan"]["ranks"], 4);
  expect_same_pixels("many", "one");
}

TEST_F(OwnPlans, AnInlinePlanReplacesTheDefault) {
  write_request("wan21", concat(kSmallClip, R"([parallel.tp_plan]
rules = [{ pattern = "*.ffn.net.0.proj", split = "column" }, { pattern = "*.ffn.net.2", split = "row" }])"));
  // Wider than the heads, which the default plan cannot be.
  expect_as_one_rank(on({{"tensor", 4}}));
}

TEST_F(OwnPlans, APlannerIsChosenByName) {
  write_request("qwen", kSmallPicture);
  expect_as_one_rank(on({{"ring", 2}, {"cp_planner", "Flux"}}));  // their inputs are alike
  expect_failure(run_job(on({{"tensor", 2}, {"tp_planner", "LTXVideo"}})), 2, {"parallel"});
  expect_failure(run_job(on({{"cp_planner", "Flax"}})), 2, {"parallel.cp_planner", "Flax"});
}

TEST_F(OwnPlans, ATpPlanIsCheckedAgainstTheModel) {
  const auto refused = [&](const std::string& rules, const std::string& words) {
    write_request("wan21",
                  concat(kSmallClip, "[parallel]\ntensor = 2\ntp_plan.rules = [", rules, "]"));
    const Finished run = run_job();
    expect_failure(run, 2, {words});
    EXPECT_THAT(run.err, testing::Not(HasSubstr("loaded")));
  };
  refused("{ pattern = '*.fnn.*', split = 'column' }", "*.fnn.* matches no layer");
  refused("{ pattern = '*.ffn.net.0.proj', split = 'column' }", "does not fit the model");
  refused("{ pattern = '*.ffn.net.2', split = 'row' }", "does not fit the model");
  refused("{ pattern = 'proj_out', split = 'column' }", "does not fit the model");
  refused("{ pattern = '*.attn1.norm_*', split = 'column', unit = 14 }",
          "not split as its projection");
  refused("{ pattern = '*.attn2.@(to_k|to_v|norm_k)', split = 'column', unit = 14 }",
          "not split alike");
  refused("{ pattern = '*.ffn.net.2', split = 'diagonal' }",
          "expected one of column, row, gathered");
  refused("{ pattern = '*.ffn.net.2', split = 'row', units = 2 }", "did you mean unit?");
  refused("", "rules: missing");
}

TEST_F(OwnPlans, ACpPlanIsCheckedAgainstTheModel) {
  const auto refused = [&](const std::string& more_inputs, const std::string& words) {
    write_request(
        "wan21", concat(kSmallClip,
                        "[parallel]\nring = 2\n[parallel.cp_plan]\nattending = ['hidden_states']\n",
                        "inputs = [{ name = 'hidden_states' }", more_inputs, "]"));
    expect_failure(run_job(), 2, {words});
  };
  refused("", "does not fit the model");  // the positions stay whole
  refused(", { name = 'places' }", "places, which is not an input");
  refused(", { name = 'positions', dimensions = 3 }", "3 dimensions in positions");
  refused(", { name = 'positions' }, { name = 'text_padding' }", "would lose some of its keys");
}

class Planning : public MeshWorkspace {
 protected:
  /// For a twin of true width, without its weights.
  void write_wan_job(const std::string& tables) const {
    const fs::path twin = references() / "wide_wan";
    for (const fs::path& file : fs::recursive_directory_iterator(twin)) {
      if (file.extension() == ".json") {
        write("model" / file.lexically_relative(twin), read_file(file));
      }
    }
    write("job.toml", "model.path = 'model'\n" + tables);
  }
};

TEST_F(Planning, ALaptopPlansForManyGpusWithoutWeights) {
  write_wan_job("parallel.ranks = 16\nhardware.name = 'h100'\nrequest.num_frames = 17");
  const json report = plan();
  EXPECT_TRUE(report["predicted"]);
  EXPECT_EQ(report["ranks"].size(), 16);
  EXPECT_EQ(report["plan"]["cfg"], 2);  // only one exchange a step then leaves a machine
  EXPECT_EQ(report["candidates"][0]["plan"], report["plan"]);
  EXPECT_THAT(report["candidates"].back()["verdict"].get<std::string>(),
              HasSubstr("only 12 heads"));
  EXPECT_THAT(weft({"plan", "job.toml"}).out,
              testing::AllOf(HasSubstr("predictions"), HasSubstr("% slower")));
}

TEST_F(Planning, OneBranchGetsNoCfgAndSlowLinksGetTheModeThatHidesThem) {
  write_wan_job(
      "parallel.ranks = 2\nrequest.guidance_scale = 1\nhardware = { name = 'h100', link_gbs = 12 "
      "}");
  EXPECT_EQ(plan()["plan"]["ring"], 2);
}

TEST_F(Planning, WeightsAreDividedWhenTheyWouldNotFit) {
  write_wan_job(
      "parallel.ranks = 4\nrequest = { width = 64, height = 64, num_frames = 1 }\nhardware.name = "
      "'h100'");
  const json roomy = plan();
  const double peak_gib = roomy["ranks"][0]["peak_bytes"].get<double>() / 0x1p30;
  const json tight = plan({concat("--set=hardware.memory_gib=", peak_gib)});
  EXPECT_LT(tight["ranks"][0]["weight_bytes"], roomy["ranks"][0]["weight_bytes"]);
  EXPECT_LE(tight["ranks"][0]["peak_bytes"], tight["hardware"]["memory_bytes"]);
}

TEST_F(Planning, RanksAloneRunsThePlannedMesh) {
  write_request("wan21", kSmallClip);
  const Arguments two = {"--ranks", "2"};
  EXPECT_EQ(expect_as_one_rank(two)["plan"], plan(two)["plan"]);
}

TEST_F(Planning, PeakMemoryIsForeseenWithinFifteenPercent) {
  if (test_device() != "cpu") {
    GTEST_SKIP() << "the model of a GPU's memory leaves out the libraries' workspaces";
  }
  write_request("wide_wan", "width = 160\nheight = 128\nnum_frames = 5");
  for (const json& keys : {json{{"ranks", 1}}, json{{"tensor", 2}, {"modules", {"vae"}}},
                           json{{"ring", 2}, {"fsdp", true}}}) {
    const json measured = run_to("many", on(keys))["ranks"];
    const json planned = plan(on(keys))["ranks"];
    for (size_t rank = 0; rank < measured.size(); ++rank) {
      EXPECT_NEAR(
          planned[rank]["peak_bytes"].get<double>() / measured[rank]["peak_bytes"].get<double>(), 1,
          0.15)
          << keys << " rank " << rank;
    }
  }
}

TEST_F(Planning, TheHardwareTableIsChecked) {
  write_request("dev", kSmallPicture);
  expect_failure(run_job({"--set=hardware.name=h1000"}), 2, {"hardware.name", "h100"});
  expect_failure(run_job({"--set=hardware.link_gbps=3"}), 2, {"did you mean link_gbs?"});
  expect_failure(run_job({"--set=hardware.link_gbs=0"}), 2, {"expected a positive number"});
}

}  // namespace
}  // namespace weft::test
