#include <ATen/ops/ones.h>

#include "tests/support/input_workspace.h"
#include "tests/support/tensor_bytes.h"
#include "tests/support/tensors.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

constexpr double kTolerance = 1e-4;

fs::path expected_folder() { return references() / "lora"; }

/// A workspace in which the oracle's adapters lie in adapters/.
class Lora : public InputWorkspace {
 protected:
  Lora() {
    fs::create_directory_symlink(expected_folder() / "adapters", path("adapters"));
    set_variable("WEFT_PLUGIN_PATH", test_plugin_folder("strict_device"));
  }

  /// Runs the oracle's job for a case, whose outputs are named CASE-LABEL. Returns the report.
  json run_case(const std::string& name, const Arguments& more = {}) const {
    write("job.toml", read_file(expected_folder() / (name + ".toml")));
    Arguments arguments = {"--set=model.device=cpu", "--overwrite", "--report=report.json"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    const Finished run = run_job(arguments);
    TORCH_CHECK(run.status == 0, name, " ", comma_list(more), ": ", run.err);
    return read_json(path("report.json"));
  }

  json expect_as_diffusers(const std::string& name, const Arguments& more = {}) const {
    SCOPED_TRACE(concat(name, " ", comma_list(more)));
    json report = run_case(name, more);
    EXPECT_FALSE(report["requests"].empty());
    double worst = 0;
    for (const json& request : report["requests"]) {
      const std::string file = request["output"];
      const double difference = max_difference(read_tensor(path(file), "pixels"),
                                               read_tensor(expected_folder() / file, "pixels"));
      EXPECT_LT(difference, kTolerance) << file;
      EXPECT_EQ(request["warnings"], json::array()) << file;
      worst = std::max(worst, difference);
    }
    std::cout << "largest pixel difference: " << worst << "\n";
    return report;
  }

  /// Expects each result of a stacked case near diffusers', and far from its other results.
  void expect_near_diffusers(const std::string& name, double bound) const {
    const auto file = [&](const char* label) { return concat(name, "-", label, ".safetensors"); };
    for (const char* ours : {"first", "base", "second"}) {
      for (const char* theirs : {"first", "base", "second"}) {
        const double error =
            relative_error(read_tensor(path(file(ours)), "latents"),
                           read_tensor(expected_folder() / file(theirs), "latents"));
        EXPECT_TRUE(file(ours) == file(theirs) ? error < bound : error > 2 * bound)
            << ours << " is " << error << " from diffusers' " << theirs;
      }
    }
  }

  static std::string with(const std::string& lora) { return "--set=request.lora=" + lora; }
};

class LoraSpellings : public Lora, public testing::WithParamInterface<std::string> {};

TEST_P(LoraSpellings, EachEqualsDiffusers) { expect_as_diffusers(GetParam()); }

// Each rank takes its rows or columns of every factor and difference.
TEST_P(LoraSpellings, EachEqualsDiffusersUnderTensorParallelism) {
  expect_as_diffusers(GetParam(), on({{"tensor", 2}, {"modules", {"text_encoder"}}}));
}

INSTANTIATE_TEST_SUITE_P(Families, LoraSpellings,
                         testing::Values("flux", "fill", "qwen", "wan", "i2v", "ltx"),
                         [](const auto& info) { return info.param; });
INSTANTIATE_TEST_SUITE_P(PackedFiles, LoraSpellings, testing::Values("flux_gguf", "flux_fp8"),
                         [](const auto& info) { return info.param; });

/// Two stacks of adapters with the base between them. Wan's go to one expert or the other.
class LoraStacks : public Lora, public testing::WithParamInterface<std::string> {
 protected:
  static std::string name() { return GetParam() + "_stacked"; }
};

TEST_P(LoraStacks, EqualDiffusersOnEveryMesh) {
  expect_as_diffusers(name());
  expect_as_diffusers(name(), on({{"ulysses", 2}, {"ring", 2}, {"modules", {"text_encoder"}}}));
  expect_as_diffusers(name(), on({{"cfg", 2}, {"tensor", 2}, {"fsdp", true}}));
}

TEST_P(LoraStacks, EqualDiffusersWhenWeightsAreOffloaded) {
  for (const char* offload : {"components", "blocks"}) {
    for (const char* device : {"cpu", "strict"}) {
      const json report = expect_as_diffusers(
          name(), {concat("--set=model.offload=", offload), concat("--set=model.device=", device)});
      EXPECT_EQ(report["offload"], offload);
    }
  }
}

// The bound is the one that int8 has without adapters.
TEST_P(LoraStacks, ApplyBesideWeightsInEightBits) {
  run_case(name(), {"--set=model.quantize=int8"});
  expect_near_diffusers(name(), 0.04);
}

INSTANTIATE_TEST_SUITE_P(Families, LoraStacks, testing::Values("flux", "qwen", "wan", "ltx"),
                         [](const auto& info) { return info.param; });

TEST_F(Lora, AlphaMeansTheSameWhereverItIsStored) {
  write_request("dev", "width = 48\nheight = 32\nmax_sequence_length = 7");
  run_to("folded", {with("adapters/alpha_folded.safetensors")});
  for (const char* place : {"alpha_in_tensors.safetensors", "alpha_in_metadata.safetensors",
                            "alpha_in_config", "alpha_in_config/adapter_model.safetensors"}) {
    SCOPED_TRACE(place);
    run_to("stored", {with(concat("adapters/", place))});
    expect_same_pixels("stored", "folded");
  }
}

TEST_F(Lora, Bfloat16StaysNearDiffusers) {
  run_case("bfloat16");
  expect_near_diffusers("bfloat16", 0.05);
}

TEST_F(Lora, AStepCacheAndGraphsFollowEachRequestsAdapters) {
  const json report = expect_as_diffusers("cached");
  EXPECT_THAT(report["requests"][0]["skipped_steps"]["transformer/positive"],
              testing::ElementsAre(4, 6, 7));
  expect_as_diffusers("cached", {"--set=model.device=strict", "--set=model.graphs=true"});
  EXPECT_THAT(read_file(path("stderr")),
              testing::AllOf(HasSubstr(" replays"), testing::Not(HasSubstr(" 0 replays"))));
}

/// Runs one prompt many times in one process, with other adapters each time.
class LoraSwitching : public Lora {
 protected:
  /// Expects equal sets to give the same bits, and the others not. Set 0 is the base.
  void expect_each_to_repeat(const std::vector<std::string>& sets,
                             const std::vector<size_t>& order) const {
    std::string requests;
    for (size_t turn = 0; turn < order.size(); ++turn) {
      requests += concat("[[request]]\nwidth = 16\nheight = 16\nnum_inference_steps = 1\nlora = ",
                         sets[order[turn]], "\noutput = '", turn, ".safetensors'\n");
    }
    write_job(requests);
    const Finished run = run_job();
    ASSERT_EQ(run.status, 0) << run.err;
    const auto latents = [&](size_t turn) {
      return read_tensor(path(concat(turn, ".safetensors")), "latents");
    };
    for (size_t turn = 0; turn < order.size(); ++turn) {
      for (size_t set = 0; set < sets.size(); ++set) {
        const size_t first = std::ranges::find(order, set) - order.begin();
        EXPECT_EQ(latents(turn).equal(latents(first)), order[turn] == set)
            << "request " << turn << " against " << sets[set];
      }
    }

    write_job("[request]\nwidth = 16\nheight = 16\nnum_inference_steps = 1");
    run_to("never adapted");
    EXPECT_TRUE(read_tensor(path("never adapted.safetensors"), "latents").equal(latents(0)));
  }

  /// A set of only those tensors of the oracle's adapter that begin with the prefix.
  std::string part_of(const std::string& adapter, const std::string& prefix) const {
    const SafetensorsFile whole(path("adapters/" + adapter + ".safetensors"));
    NamedTensors part;
    for (const auto& entry : whole.entries()) {
      if (entry.first.starts_with(prefix)) {
        part[entry.first] = whole.read(entry.first);
      }
    }
    write(prefix + ".safetensors", encode_safetensors(part, {}));
    return concat("'", prefix, ".safetensors'");
  }
};

TEST_F(LoraSwitching, TheBaseReturnsBitForBitTwentyTimes) {
  std::vector<size_t> order = {0};
  for (int round = 0; round < 20; ++round) {
    order.insert(order.end(), {1, 2, 0});
  }
  expect_each_to_repeat(
      {"[]", "'adapters/flux_kohya.safetensors'", "'adapters/flux_comfy.safetensors'"}, order);
}

TEST_F(LoraSwitching, SetsThatWereDroppedForOthersReturnTheSame) {
  std::vector<std::string> sets = {"[]"};
  for (const double scale : {-1.0, -0.5, 0.25, 0.5, 0.75, 1.0, 1.5}) {
    sets.push_back(concat("{ path = 'adapters/flux_comfy.safetensors', scale = ", scale, " }"));
  }
  expect_each_to_repeat(sets, {0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7, 6, 1, 0});
}

TEST_F(LoraSwitching, ARepeatedPromptIsEncodedWithItsOwnRequestsAdapters) {
  const std::string clip = part_of("flux_kohya", "lora_te1_");
  expect_each_to_repeat({"[]", clip, part_of("flux_kohya", "lora_te3_"),
                         concat("{ path = ", clip, ", scale = 0.5 }")},
                        {0, 1, 2, 3, 0, 3, 2, 1, 0});
}

class BadLora : public Lora {
 protected:
  static constexpr const char* kLayer = "transformer.transformer_blocks.0.attn.to_q";

  BadLora() { write_request("dev", "width = 32\nheight = 32\noutput = 'out/a.png'"); }

  /// Expects a good adapter to be refused once these are put in it. An undefined one is taken out.
  void expect_refusal_of(const NamedTensors& changes, std::vector<std::string> words) const {
    NamedTensors tensors = changes;
    tensors.emplace(concat(kLayer, ".lora_A.weight"), at::ones({4, 128}));
    tensors.emplace(concat(kLayer, ".lora_B.weight"), at::ones({128, 4}));
    std::erase_if(tensors, [](const auto& each) { return !each.second.defined(); });
    write("bad.safetensors", encode_safetensors(tensors, {}));
    SCOPED_TRACE(words.front());
    words.emplace_back("bad.safetensors");
    expect_refusal({with("bad.safetensors")}, words);
  }
};

TEST_F(BadLora, ANanIsAnErrorThatSuspectsIt) {
  write("nan.safetensors",
        encode_safetensors({{concat(kLayer, ".lora_A.weight"), at::ones({4, 128}).mul(NAN)},
                            {concat(kLayer, ".lora_B.weight"), at::ones({128, 4})}},
                           {}));
  expect_failure(run_job({"--set=request.lora=['nan.safetensors', { path = 'nan.safetensors' }]"}),
                 1, {"NaN", "adapter"});
}

TEST_F(BadLora, ATensorThatFitsNothingIsNamed) {
  for (const char* layer :
       {"transformer.transformer_blocks.2.attn.to_q", "transformer.transformer_blocks.0.attn.to_z",
        "lora_te1_text_model_encoder_layers_9_mlp_fc1", "somewhere.else"}) {
    expect_refusal_of({{concat(layer, ".lora_A.weight"), at::ones({4, 128})},
                       {concat(layer, ".lora_B.weight"), at::ones({128, 4})}},
                      {layer});
  }
  for (const char* name : {"transformer.proj_out.diff_m", "transformer.proj_out.alpha",
                           "transformer.proj_out.momentum"}) {
    expect_refusal_of({{name, at::ones({1})}}, {name});
  }
}

TEST_F(BadLora, AnAdapterForAnotherModelIsRefused) {
  expect_refusal({with("adapters/wan_comfy.safetensors")},
                 {"wan_comfy.safetensors", "diffusion_model.blocks."});
  write_request("wan21", "width = 32\nheight = 32\nnum_frames = 5\noutput = 'out/a.mp4'");
  expect_refusal({with("adapters/i2v_lightx2v.safetensors")},
                 {"i2v_lightx2v.safetensors", "diffusion_model."});
}

TEST_F(BadLora, AFactorNeedsItsOtherHalf) {
  expect_refusal_of({{concat(kLayer, ".lora_A.weight"), {}}}, {kLayer});
  expect_refusal_of({{concat(kLayer, ".lora_B.weight"), {}}}, {kLayer});
}

TEST_F(BadLora, AWrongShapeIsGivenWithTheRightOne) {
  expect_refusal_of({{concat(kLayer, ".lora_A.weight"), at::ones({4, 136})}},
                    {kLayer, "136", "128"});
  expect_refusal_of({{concat(kLayer, ".lora_B.weight"), at::ones({120, 4})}},
                    {kLayer, "120", "128"});
  expect_refusal_of({{concat(kLayer, ".lora_B.weight"), at::ones({128, 5})}}, {kLayer, "5", "4"});
  expect_refusal_of({{concat(kLayer, ".diff_b"), at::ones({127})}}, {kLayer, "127", "128"});
  expect_refusal_of({{concat(kLayer, ".alpha"), at::ones({2})}}, {concat(kLayer, ".alpha")});
  expect_refusal_of(
      {{"lora_unet_double_blocks_1_img_attn_qkv.lora_down.weight", at::ones({4, 128})},
       {"lora_unet_double_blocks_1_img_attn_qkv.lora_up.weight", at::ones({385, 4})}},
      {"lora_unet_double_blocks_1_img_attn_qkv", "385"});
}

TEST_F(BadLora, OtherKindsOfAdapterAreRefusedByName) {
  for (const auto& [ending, kind] : {std::pair(".dora_scale", "DoRA"),
                                     {".lora_magnitude_vector", "DoRA"},
                                     {".hada_w1_a", "LoHa"},
                                     {".lokr_w1", "LoKr"}}) {
    const std::string name = concat(kLayer, ending);
    expect_refusal_of({{name, at::ones({128, 1})}}, {name, kind});
  }
}

TEST_F(BadLora, WhatIsNoAdapterIsRefused) {
  write("empty.safetensors", encode_safetensors({}, {}));
  expect_refusal({with("empty.safetensors")}, {"empty.safetensors"});
  expect_refusal({with("adapters/pickle.safetensors")}, {"pickle.safetensors", "convert"});
  expect_refusal({with("./missing.safetensors")}, {"missing.safetensors"});
  expect_refusal({with("adapters")}, {"adapters", "weight_name"});
  expect_refusal({with("{ path = 'adapters', weight_name = 'missing.safetensors' }")},
                 {"missing.safetensors"});
}

TEST_F(BadLora, ItsKeysAreChecked) {
  const auto entry = [](const char* keys) {
    return with(concat("[{ path = 'adapters/flux_xlabs.safetensors', ", keys, " }]"));
  };
  expect_refusal({entry("scal = 0.5")}, {"lora", "unknown key", "scale"});
  expect_refusal({entry("scale = 'high'")}, {"lora", "scale"});
  expect_refusal({entry("scale = nan")}, {"lora", "scale"});
  expect_refusal({entry("target = 'transformer_2'")}, {"lora", "target", "transformer_2"});
  expect_refusal({with("[{ scale = 0.5 }]")}, {"lora", "path"});
}

TEST_F(BadLora, OneInALaterRequestStopsTheBatchBeforeItBegins) {
  write_job("[[request]]\n[[request]]\nseed = 8\nlora = 'adapters/wan_comfy.safetensors'");
  expect_refusal({}, {"wan_comfy.safetensors"});
}

TEST_F(Lora, APictureNamesItsAdaptersByFileNameAlone) {
  write_job(concat("[request]\nlora = [{ scale = 0.625, path = ",
                   expected_folder() / "adapters/flux_xlabs.safetensors", " }]"));
  ASSERT_EQ(run_job().status, 0);
  const std::string picture = read_file(path("out/picture.png"));
  EXPECT_THAT(picture, testing::AllOf(HasSubstr("\"flux_xlabs.safetensors\""), HasSubstr("0.625")));
  EXPECT_THAT(picture, testing::Not(HasSubstr("adapters/")));
}

TEST_F(Lora, SavedLatentsDecodeOnceTheAdapterIsGone) {
  fs::copy(path("adapters/flux_kohya.safetensors"), path("style.safetensors"));
  write_request("dev", "width = 48\nheight = 32\nlora = 'style.safetensors'");
  run_to("saved");
  fs::remove(path("style.safetensors"));
  const Finished run = weft({"decode", "job.toml", "saved.safetensors", "-o", "again.safetensors"});
  ASSERT_EQ(run.status, 0) << run.err;
  expect_same_pixels("again", "saved");
}

TEST_F(Lora, APlanCountsTheAdaptersThatARunHolds) {
  write_request("dev", "width = 48\nheight = 32");
  const auto weight_bytes = [](const json& report) {
    return report["ranks"][0]["weight_bytes"].get<double>();
  };
  const std::string lora = with("adapters/alpha_folded.safetensors");
  const auto stored = static_cast<double>(fs::file_size(path("adapters/alpha_folded.safetensors")));
  const double planned = weight_bytes(plan({lora}));
  EXPECT_NEAR(planned - weight_bytes(plan()), stored, 0.01 * stored);  // less the header
  EXPECT_EQ(weight_bytes(run_to("run", {lora})), planned);
}

}  // namespace
}  // namespace weft::test
