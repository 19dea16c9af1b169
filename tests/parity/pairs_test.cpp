#include <ATen/ops/randn.h>

#include <random>

#include "tests/support/mesh_workspace.h"
#include "tests/support/tensor_bytes.h"
#include "tests/support/tensors.h"

namespace weft::test {
namespace {

enum class Effect : std::uint8_t { none, slight, any };

struct Feature {
  const char* name;
  Effect effect;
  std::vector<Arguments> ways;  // each is assignments for --set
};

struct Family {
  std::string twin;
  std::string request;
  std::string adapted_layer;
  int64_t width;
  Arguments control;
};

/// One that makes pictures, and one that makes clips.
Family family_named(std::string_view name) {
  const std::string hint = references() / "inputs/exact.png";
  if (name == "flux") {
    return {"canny",
            "true_cfg_scale = 2\nwidth = 384\nheight = 208\nmax_sequence_length = 7\n",
            "transformer_blocks.3.attn.to_v",
            128,
            {concat("model.controlnet=", references() / "canny/controlnet"),
             "request.control_image=" + hint}};
  }
  return {"vace",
          "width = 208\nheight = 192\nnum_frames = 5\n",
          "blocks.1.attn1.to_v",
          48,
          {"request.reference_images=" + hint}};
}

std::vector<Feature> features_of(const Family& family) {
  return {{"mesh",
           Effect::none,
           {{"parallel={ulysses = 2}"},
            {"parallel={ring = 3}"},
            {"parallel={tensor = 2, cfg = 2}"},
            {"parallel={ulysses = 2, fsdp = true, modules = ['text_encoder', 'vae']}"}}},
          {"offload", Effect::none, {{"model.offload=components"}, {"model.offload=blocks"}}},
          {"cache",
           Effect::slight,
           {{"cache={method = 'dbcache', first_blocks = 1, mask = [1, 1, 0, 1]}"},
            {"cache={method = 'dbcache', first_blocks = 1, last_blocks = 1, taylor_order = 1, mask "
             "= [1, 1, 1, 0]}"}}},
          {"quantisation", Effect::slight, {{"model.quantize=int8"}}},
          {"attention",
           Effect::slight,
           {{"attention={backend = 'sparge', topk = 0.6, min_similarity = 0}"},
            {"attention.backend=sage"}}},
          {"adapter", Effect::any, {{"request.lora=adapter.safetensors"}}},
          {"control", Effect::any, {family.control}},
          {"tiling", Effect::any, {{"vae={tiled = true, tile_size = [128, 128]}"}}}};
}

class Pairs : public MeshWorkspace,
              public testing::WithParamInterface<std::tuple<std::string, size_t>> {
 protected:
  Pairs() {
    write_request(family.twin, "negative_prompt = 'a square'\n" + family.request);
    seed_random_tensors();
    const std::string layer = concat("transformer.", family.adapted_layer, ".lora_");
    write("adapter.safetensors",
          encode_safetensors({{layer + "A.weight", at::randn({4, family.width}).mul(0.3)},
                              {layer + "B.weight", at::randn({family.width, 4}).mul(0.3)}},
                             {}));
  }

  /// Undefined if the job is refused, which must come before any loading.
  Tensor pixels_with(const Arguments& assignments) const {
    Arguments more = {"--overwrite", "-o", "out.safetensors",
                      "--set=request.num_inference_steps=4"};
    for (const std::string& assignment : assignments) {
      more.push_back("--set=" + assignment);
    }
    const Finished run = run_job(more);
    if (run.status == 0) {
      return read_tensor(path("out.safetensors"), "pixels").clone();
    }
    EXPECT_EQ(run.status, 2) << run.err;
    EXPECT_THAT(run.err, testing::Not(testing::HasSubstr("loaded")));
    std::cout << "refused: " << run.err;
    return {};
  }

  /// Rounding to 8 bits, and the choice of blocks, magnify a difference in the last place.
  static void expect_effect(const Feature& feature, const Feature& beside, double difference) {
    SCOPED_TRACE(feature.name);
    constexpr double kSlight = 0.1;
    if (feature.effect == Effect::none) {
      EXPECT_LT(difference, beside.effect == Effect::slight && beside.name != std::string("cache")
                                ? kSlight / 5
                                : 1e-5);
    } else {
      EXPECT_GT(difference, 1e-5);
      EXPECT_LT(difference, feature.effect == Effect::slight ? kSlight : 1);
    }
  }

  Family family = family_named(std::get<0>(GetParam()));
};

TEST_P(Pairs, EachKeepsItsEffectBesideTheOtherOrIsRefusedBeforeLoading) {
  const std::vector<Feature> all = features_of(family);
  const size_t index = std::get<1>(GetParam());
  const Feature& one = all[index];
  const char* seed = std::getenv("WEFT_PAIRS_SEED");
  std::mt19937 dice(index + (seed != nullptr ? all.size() * std::stoul(seed) : 0));
  // A way that this machine refuses even alone, as some do sage, gives place to the first.
  const auto draw = [&](const Feature& feature) {
    const Arguments& way = feature.ways[dice() % feature.ways.size()];
    const Tensor alone = pixels_with(way);
    return alone.defined() ? std::pair(way, alone)
                           : std::pair(feature.ways[0], pixels_with(feature.ways[0]));
  };
  for (const Feature& other : std::span(all).subspan(index + 1)) {
    auto [both, one_alone] = draw(one);
    const auto [others, other_alone] = draw(other);
    both.append_range(others);
    SCOPED_TRACE(comma_list(both));
    ASSERT_TRUE(one_alone.defined() && other_alone.defined());
    if (const Tensor together = pixels_with(both); together.defined()) {
      expect_effect(one, other, relative_error(together, other_alone));
      expect_effect(other, one, relative_error(together, one_alone));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Features, Pairs,
                         testing::Combine(testing::Values("flux", "wan"),
                                          testing::Range<size_t>(0, 7)));

}  // namespace
}  // namespace weft::test
