#include "framework/calibration/similarity.h"
#include "framework/weights/safetensors.h"
#include "tests/support/input_workspace.h"
#include "tests/support/tensors.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using nlohmann::json;

class CacheDit : public InputWorkspace, public testing::WithParamInterface<std::string> {
 protected:
  void expect_as_the_oracle(const json& mesh, const std::string& device = "cpu") const {
    SCOPED_TRACE(concat(mesh, " on ", device));
    const std::string twin = "cached_" + GetParam();
    write("job.toml", concat("model.path = ", references() / twin,
                             "\nmodel.dtype = 'float32'\nmodel.device = '", device, "'\n",
                             read_file(references() / (twin + "-requests.toml"))));
    Arguments more = on(mesh);
    more.insert(more.end(), {"--overwrite", "--report", "report.json", "--plugin-dir",
                             test_plugin_folder("strict_device")});
    const Finished run = run_job(more);
    ASSERT_EQ(run.status, 0) << run.err;
    const json requests = read_json(path("report.json"))["requests"];
    ASSERT_FALSE(requests.empty());
    double worst = 0;
    for (const json& request : requests) {
      const std::string file = request["output"];
      EXPECT_EQ(request["skipped_steps"],
                json::parse(SafetensorsFile(references() / file).metadata().at("skipped_steps")))
          << file;
      const double difference = max_difference(read_tensor(path(file), "pixels"),
                                               read_tensor(references() / file, "pixels"));
      EXPECT_LT(difference, 1e-4) << file;
      worst = std::max(worst, difference);
    }
    std::cout << "largest pixel difference: " << worst << "\n";
  }
};

TEST_P(CacheDit, SkipsTheSameStepsOnOneRank) {
  expect_as_the_oracle(json::object());
  expect_as_the_oracle(json::object(), "strict");
}

// The twins have 15 or 45 tokens, or 18 for LTX-Video, so most of these shards are uneven.
TEST_P(CacheDit, SkipsTheSameStepsOnEveryMesh) {
  expect_as_the_oracle({{"ulysses", 2}});
  expect_as_the_oracle({{"ring", 2}, {"tensor", 2}});
  expect_as_the_oracle({{"cfg", 2}, {"ring", 2}});
  expect_as_the_oracle({{"cfg", 2}, {"fsdp", true}});
}

INSTANTIATE_TEST_SUITE_P(Families, CacheDit,
                         testing::Values("flux", "qwen", "wan", "experts", "ltx", "control",
                                         "vace"),
                         [](const auto& info) { return info.param; });

TEST(Similarity, MatchesScikitImage) {
  const fs::path file = references() / "similarities.safetensors";
  const Tensor expected = read_tensor(file, "expected");
  ASSERT_EQ(expected.size(0), 3);
  for (int64_t i = 0; i < expected.size(0); ++i) {
    const Similarity ours =
        similarity_of(read_tensor(file, "others")[i].unbind(), read_tensor(file, "clip").unbind());
    EXPECT_NEAR(ours.ssim, expected[i][0].item<double>(), 1e-9);
    EXPECT_NEAR(ours.psnr, expected[i][1].item<double>(), 1e-9);
  }
}

}  // namespace
}  // namespace weft::test
