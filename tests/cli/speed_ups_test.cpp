#include "framework/weights/safetensors.h"
#include "kernels/cpu/panels.h"
#include "tests/support/input_workspace.h"
#include "tests/support/tensors.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class SpeedUps : public InputWorkspace {
 protected:
  SpeedUps() {
    set_variable("WEFT_PLUGIN_PATH",
                 test_device() == "cpu" ? test_plugin_folder("strict_device") : "");
  }

  /// The GPU under test, or its stand-in.
  static std::string on_a_gpu() {
    return "--set=model.device=" + (test_device() == "cpu" ? "strict" : test_device());
  }

  void write_guided(const std::string& twin, const std::string& more = "") const {
    const bool is_picture = twin == "dev" || twin == "qwen" || twin == "canny";
    write_request(
        twin,
        concat(
            "width = 96\nheight = 64\nnegative_prompt = 'a square'\noutput = 'out/a.safetensors'\n",
            is_picture ? "true_cfg_scale = 2\nmax_sequence_length = 7\n"
                       : "guidance_scale = 2\nnum_frames = 9\n",
            more));
  }
  double error(const std::string& name, const std::string& other) const {
    return relative_error(read_tensor(path(name + ".safetensors"), "latents"),
                          read_tensor(path(other + ".safetensors"), "latents"));
  }
};

class FamilySpeedUps : public SpeedUps, public testing::WithParamInterface<std::string> {};

// A product is off by 1.2% in int8 and 3.8% in fp8. Guidance of 2 more than doubles a step's error.
TEST_P(FamilySpeedUps, EightBitsStayNearTheExactResultOnEveryMesh) {
  write_guided(GetParam());
  run_to("exact");
  const std::string int8 = "--set=model.quantize=int8";
  for (const json& mesh :
       {json::object(), json{{"ulysses", 2}, {"tensor", 2}}, json{{"ring", 2}, {"fsdp", true}}}) {
    Arguments more = on(mesh);
    more.push_back(int8);
    const json ranks = run_to("int8", more)["ranks"];
    EXPECT_LT(error("int8", "exact"), 0.04) << mesh;
    EXPECT_GT(error("int8", "exact"), 1e-4) << mesh;
    const json planned = plan(more)["ranks"];
    for (const char* figure : {"weight_bytes", "sent_bytes"}) {
      EXPECT_EQ(planned.back()[figure], ranks.back()[figure]) << mesh;
    }
  }
  run_to("gpu", {on_a_gpu(), int8});
  EXPECT_LT(error("gpu", "exact"), 0.04);
  run_to("gpu", {on_a_gpu(), "--set=model.quantize=fp8"});
  EXPECT_LT(error("gpu", "exact"), 0.12);
}

TEST_P(FamilySpeedUps, GraphsChangeNothing) {
  const std::string& twin = GetParam();
  write_guided(twin, "num_inference_steps = 9\n");
  for (const char* setting : {"--set=model.quantize=fp8",
                              "--set=cache={ method = 'dbcache', first_blocks = 1, taylor_order = "
                              "1, mask = [1, 1, 1, 0, 1, 0, 1, 1, 0] }"}) {
    run_to("plain", {on_a_gpu(), setting});
    const Finished run = run_job({on_a_gpu(), setting, "--set=model.graphs=true", "-o",
                                  "graphs.safetensors", "--overwrite"});
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.err, testing::Not(HasSubstr(" 0 replays")));
    EXPECT_EQ(error("graphs", "plain"), 0) << setting;
  }
}

INSTANTIATE_TEST_SUITE_P(Families, FamilySpeedUps,
                         testing::Values("dev", "qwen", "wan22", "vace", "ltx095"),
                         [](const auto& info) { return info.param; });

TEST_F(SpeedUps, GraphsEndWhereAControlNetSteersAndFollowEachRequestsSize) {
  write_guided(
      "canny",
      "control_image = 'inputs/exact.png'\nnum_inference_steps = 8\ncontrol_guidance_end = 0.5\n");
  const Arguments plain = {on_a_gpu(), controlnet_of("canny")};
  run_to("plain", plain);
  const std::string job = read_file(path("job.toml"));
  const size_t request = job.find("[request]");
  const std::string keys = job.substr(job.find('\n', request));
  write("job.toml", concat(job.substr(0, request), "[[request]]", keys, "[[request]]", keys));
  const Finished run =
      run_job({plain[0], plain[1], "--set=model.graphs=true", "--set=request.0.width=48",
               "--set=request.1.output=graphs.safetensors"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(error("graphs", "plain"), 0);
}

TEST_F(SpeedUps, Int8HalvesTheBlocksAtTrueWidthAndIsRecordedInTheFile) {
  write_request("true-width", "width = 64\nheight = 64\nmax_sequence_length = 7");
  const std::string bfloat16 = "--set=model.dtype=bfloat16";
  const json report = run_to("int8", {bfloat16, "--set=model.quantize=INT8"});
  EXPECT_EQ(report["quantize"], "int8");
  // The embedders and the head, which are kept, are 7% of these three blocks.
  EXPECT_LT(report["ranks"][0]["weight_bytes"],
            0.55 * plan({bfloat16})["ranks"][0]["weight_bytes"].get<double>());
  ASSERT_EQ(weft({"decode", "job.toml", "int8.safetensors", "-o", "again.safetensors"}).status, 0);
  EXPECT_EQ(
      json::parse(SafetensorsFile(path("again.safetensors")).metadata().at("weft"))["quantize"],
      "int8");
}

TEST_F(SpeedUps, SpargeChoosesAlikeUnderUlyssesAndKeepsWorkingAroundARing) {
  write_request("dev",
                "width = 528\nheight = 400\nmax_sequence_length = 77\n[attention]\nbackend = "
                "'sparge'\nmin_similarity = 0");
  expect_as_one_rank(on({{"ulysses", 3}}));
  expect_as_one_rank(on({{"ulysses", 2}, {"tensor", 2}}));
  run_to("dense", {"--set=attention={}"});
  const double loss = error("one", "dense");
  EXPECT_GT(loss, 1e-4);
  // A ring cuts the queries into other blocks.
  run_to("ring", on({{"ring", 2}, {"ulysses", 2}}));
  EXPECT_LT(error("ring", "dense"), 1.5 * loss);
  run_to("gathered", {on_a_gpu()});
  EXPECT_LT(error("gathered", "dense"), 1.5 * loss);
  EXPECT_GT(error("gathered", "dense"), 1e-4);
  run_to("all", {"--set=attention.topk=1", "--set=parallel.ring=3"});
  expect_same_pixels("all", "dense");
}

TEST_F(SpeedUps, SageWorksOnEveryMesh) {
  if (test_device() != "cpu" || !cpu::has_int8_products()) {
    GTEST_SKIP() << "it needs a CPU with AVX-512 VNNI";
  }
  write_guided("wan14b", "[attention]\nbackend = 'sage'");
  run_to("exact", {"--set=attention={}"});
  for (const json& mesh :
       {json::object(), json{{"ring", 3}}, json{{"ulysses", 2}, {"tensor", 2}}}) {
    run_to("sage", on(mesh));
    EXPECT_LT(error("sage", "exact"), 0.02) << mesh;
    EXPECT_GT(error("sage", "exact"), 1e-5) << mesh;
  }
}

TEST_F(SpeedUps, WhatDoesNotFitIsRefusedWithTheReason) {
  write_guided("dev");
  const std::string cpu = "--set=model.device=cpu";
  const std::string graphs = "--set=model.graphs=true";
  const std::string sparge = "--set=attention.backend=sparge";
  expect_refusal({cpu, "--set=model.quantize=fp8"}, {"model.quantize", "no fp8", "int8"});
  expect_refusal({"--set=model.quantize=int4"}, {"model.quantize", "none, int8, fp8"});
  expect_refusal({cpu, graphs}, {"model.graphs", "cannot record"});
  expect_refusal({on_a_gpu(), graphs, sparge}, {"sparge does not fit", "model.graphs"});
  expect_refusal({on_a_gpu(), graphs, "--set=parallel={ ring = 2, fsdp = true }"},
                 {"model.graphs", "fsdp"});
  if (test_device() == "cpu") {
    expect_refusal({on_a_gpu(), graphs, "--set=parallel.ring=2"},
                   {"model.graphs", "through the host"});
  }
  expect_refusal({on_a_gpu(), "--set=attention.backend=sage"}, {"sage does not fit", "CPU"});
  expect_refusal({sparge, "--set=attention.topk=0"}, {"attention.topk", "above 0"});
  expect_refusal({"--set=attention.topk=0.5"}, {"attention.topk", "unknown key"});
}

}  // namespace
}  // namespace weft::test
