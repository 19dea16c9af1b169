#include <gmock/gmock.h>

#include "tests/support/input_workspace.h"
#include "tests/support/tensors.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class ControlNets : public InputWorkspace {
 protected:
  static constexpr const char* kControl =
      "control_image = 'inputs/large.jpg'\nwidth = 64\nmax_sequence_length = 7\noutput = "
      "'out/a.png'\n";

  json ranks_on(const json& keys, Arguments more) const {
    std::ranges::copy(on(keys), std::back_inserter(more));
    json ranks = expect_as_one_rank(more)["ranks"];
    const json planned = plan(more)["ranks"];
    for (const char* figure : {"sent_bytes", "weight_bytes"}) {
      EXPECT_EQ(planned[1][figure], ranks[1][figure]) << keys;
    }
    return ranks;
  }

  void write_controlled(const std::string& twin, const std::string& keys = "") const {
    write_request(twin, concat(kControl, keys));
    std::string job = read_file(path("job.toml"));
    write("job.toml",
          job.insert(job.find("dtype"),
                     concat("controlnet = ", references() / twin / "controlnet", ", ")));
  }
};

TEST_F(ControlNets, AScaleOfZeroGivesThePlainPicture) {
  write_controlled("hint");  // it draws no noise of its own
  EXPECT_EQ(run_to("steered")["requests"][0]["height"], 48);
  const json idle = run_to("idle", {"--set=request.controlnet_conditioning_scale=0"});
  EXPECT_THAT(idle["requests"][0]["warnings"].dump(), HasSubstr("control_image has no effect"));
  write_request("hint", "width = 64\nheight = 48\nmax_sequence_length = 7\nguidance_scale = 7");
  run_to("plain");
  expect_same_pixels("idle", "plain");
  EXPECT_GT(max_difference(read_tensor(path("steered.safetensors"), "pixels"),
                           read_tensor(path("plain.safetensors"), "pixels")),
            0.05);
}

TEST_F(ControlNets, TheyAreDividedByDefaultAndWholeWhereModulesLeavesThemOut) {
  write_controlled("union",
                   "control_mode = 1\nnum_inference_steps = 4\ncontrol_guidance_end = 0.5");
  EXPECT_THAT(plan(on({{"ranks", 2}}))["modules"].dump(), HasSubstr("controlnet"));
  const auto figure = [&](const char* mode, const json& modules, const char* name) {
    return ranks_on({{mode, 2}, {"modules", modules}}, {})[1][name].get<int64_t>();
  };
  const json divided = {"controlnet"};
  EXPECT_LT(figure("tensor", divided, "weight_bytes"),
            figure("tensor", json::array(), "weight_bytes"));
  EXPECT_GT(figure("ulysses", divided, "sent_bytes"),
            figure("ulysses", json::array(), "sent_bytes"));
}

// Its only traffic is that of its attention, which is the same for each block of either stack.
TEST_F(ControlNets, ResidualsNeverTravel) {
  const auto sent_in_a_step = [&](double scale) {
    const auto sent_in = [&](int steps) {
      write_controlled("canny", concat("controlnet_conditioning_scale = ", scale,
                                       "\nnum_inference_steps = ", steps));
      return ranks_on({{"ring", 2}, {"modules", {"controlnet"}}}, {})[1]["sent_bytes"]
          .get<int64_t>();
    };
    return sent_in(2) - sent_in(1);
  };
  constexpr int64_t kOwnTokens = 6 + 3;  // of the picture and of the text
  constexpr int64_t kKeysAndValues = kOwnTokens * 2 * 128 * sizeof(float);
  EXPECT_EQ(sent_in_a_step(1) - sent_in_a_step(0), 2 * kKeysAndValues);
}

TEST_F(ControlNets, TheResultNamesThemButNotTheirPaths) {
  write_controlled("canny");
  run_to("made");
  EXPECT_THAT(
      read_file(path("made.safetensors")),
      testing::AllOf(HasSubstr("controlnet"), testing::Not(HasSubstr(references().string()))));
  ASSERT_EQ(weft({"decode", "job.toml", "made.safetensors", "-o", "again.safetensors"}).status, 0);
  expect_same_pixels("again", "made");
}

TEST_F(ControlNets, WhatDoesNotFitIsRefused) {
  write_request("canny", kControl);
  expect_refusal({}, {"model.controlnet: missing"});
  expect_refusal({"--set=model.controlnet=nowhere"},
                 {"model.controlnet", "nowhere is not a folder"});
  expect_refusal({controlnet_of("qwen_control")}, {"FluxControlNetModel"});
  expect_refusal({controlnet_of("union")}, {"control_mode", "from 0 to 3"});
  expect_refusal({controlnet_of("union"), "--set=request.control_mode=4"},
                 {"control_mode", "found 4"});
  expect_refusal({controlnet_of("canny"), "--set=request.controlnet_conditioning_scale=[1, 2]"},
                 {"controlnet_conditioning_scale", "found 2"});
  expect_refusal({controlnet_of("canny"), "--set=request.control_guidance_start=1"},
                 {"control_guidance_start"});
  write_request("schnell", kControl);
  expect_refusal({controlnet_of("canny")}, {"num_attention_heads", "needs 3"});
  write_request("canny", "output = 'out/a.png'");
  expect_refusal({controlnet_of("canny")}, {"model.controlnet: no request uses it"});
}

}  // namespace

}  // namespace weft::test
