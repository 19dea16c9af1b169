#include "framework/calibration/schedule_search.h"
#include "framework/calibration/similarity.h"
#include "tests/support/input_workspace.h"
#include "tests/support/tensors.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class Calibrate : public InputWorkspace {
 protected:
  void write_demo_job(const std::string& tables = "") const {
    write("job.toml",
          concat("model = { path = ", fs::path(WEFT_DEMO_JOB).parent_path() / "demo-model",
                 ", dtype = 'float32', device = 'cpu' }\n", R"(
defaults = { width = 128, height = 128, num_inference_steps = 12, max_sequence_length = 16, seed = 1 }
request = [{ prompt = "a red circle" }, { prompt = "a blue square" }]
)",
                 tables));
  }
  Finished calibrate(Arguments more) const {
    more.insert(more.begin(), {"calibrate", "job.toml", "--samples=1", "--trials=5"});
    return weft(more);
  }
};

TEST_F(Calibrate, ItsTableGivesTheQualityThatItStatesOnAnotherPromptAndSeed) {
  write_demo_job("cache = { method = 'dbcache', mask = [1, 0] }");
  const Finished found = calibrate({"--min-ssim=0.9", "--report=report.json"});
  ASSERT_EQ(found.status, 0) << found.err;
  EXPECT_THAT(found.out, HasSubstr("prompts and seeds that were not searched on"));
  const json measured = read_json(path("report.json"))["measured"];
  EXPECT_GE(measured["ssim"], 0.9);

  // Each sample takes the next seed that is free.
  size_t seed = 1;
  for (size_t at = 0; (at = found.err.find("new samples", at + 1)) != std::string::npos;) {
    ++seed;
  }
  const Arguments held_out = {
      concat("--set=request={ prompt = 'a blue square', seed = ", seed, " }")};
  const auto frames = [&](const std::string& name) {
    return read_tensor(path(name + ".safetensors"), "pixels")
        .mul(255)
        .round()
        .to(at::kByte)
        .unbind();
  };
  write_demo_job();
  run_to("exact", held_out);
  write_demo_job(found.out);
  EXPECT_GE(result_with(held_out)["skipped_steps"]["transformer/positive"].size(), 3);
  const Similarity again = similarity_of(frames("result"), frames("exact"));
  EXPECT_NEAR(again.ssim, measured["ssim"], 1e-6);
  EXPECT_NEAR(again.psnr, measured["psnr"], 1e-3);
}

TEST_F(Calibrate, FindsTheSameScheduleOnAMesh) {
  write_demo_job();
  const Finished many = calibrate({"--json", "--set=parallel.ulysses=2"});
  ASSERT_EQ(many.status, 0) << many.err;
  EXPECT_EQ(json::parse(many.out)["cache"], json::parse(calibrate({"--json"}).out)["cache"]);
}

TEST_F(Calibrate, SaysWhenNothingIsGoodEnough) {
  write_demo_job();
  EXPECT_EQ(calibrate({"--min-ssim=1"}).out,
            "# No schedule that was tried keeps an SSIM of 1.\n[cache]\nmethod = \"none\"\n");
  expect_failure(calibrate({"--set=cache.first_blocks=2"}), 2, {"chooses the cache"});
  expect_failure(calibrate({"--min-ssim=93"}), 2, {"--min-ssim", "at most 1"});
  expect_failure(calibrate({"--set=defaults.num_inference_steps=1"}), 2, {"nothing to skip"});
}

TEST(ScheduleSearch, FindsTheFewestStepsWithinItsTrials) {
  // Each skip costs its distance from the last computed step, and second order halves that.
  int64_t trials = 0;
  const auto judge = [&](const FixedSchedule& schedule, double /*floor*/) {
    ++trials;
    double loss = 0;
    double distance = 0;
    for (const int64_t computed : schedule.mask) {
      distance = computed == 1 ? 0 : distance + 1;
      loss += distance;
    }
    return -loss / (schedule.taylor_order == 2 ? 2 : 1);
  };
  // Five even runs of four steps lose 30 / 2, and four runs of five lose 40 / 2.
  const auto found =
      search_schedules({.steps = 20, .blocks = 10, .quality = -15, .trials = 80}, judge);
  ASSERT_FALSE(found.empty());
  EXPECT_EQ(std::ranges::count(found.back().mask, 1), 5);
  EXPECT_EQ(found.back().taylor_order, 2);
  EXPECT_LE(trials, 80);
}

}  // namespace
}  // namespace weft::test
