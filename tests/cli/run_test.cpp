#include <ATen/ops/empty.h>
#include <png.h>
#include <turbojpeg.h>
#include <webp/decode.h>

#include <nlohmann/json.hpp>

#include "framework/weights/safetensors.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Runs : public Workspace {
 protected:
  Runs() { write_job(); }

  nlohmann::json report_of(Arguments more = {}) const {
    more.insert(more.end(), {"--report", "report.json"});
    const Finished run = run_job(more);
    EXPECT_EQ(run.status, 0) << run.err;
    return read_json(path("report.json"));
  }
};

TEST_F(Runs, PictureFilesHoldDiffusersPicture) {
  write_job(
      "[[request]]\noutput = 'a.png'\n[[request]]\noutput = 'a.JPG'\n[[request]]\noutput = "
      "'a.webp'");
  ASSERT_EQ(run_job({"--set", "model.dtype=float32"}).out, "a.png\na.JPG\na.webp\n");
  const Tensor expected = read_tensor(references() / "dev-0.safetensors", "pixels")[0].mul(255);
  const Tensor decoded = at::empty({48, 80, 3}, at::kByte);
  auto* pixels = decoded.data_ptr<uint8_t>();

  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  ASSERT_TRUE(png_image_begin_read_from_file(&png, path("a.png").c_str()));
  ASSERT_EQ(PNG_IMAGE_SIZE(png), decoded.numel());
  ASSERT_TRUE(png_image_finish_read(&png, nullptr, pixels, 0, nullptr));
  EXPECT_LT(max_difference(decoded, expected), 0.5 + 255e-4);

  std::string bytes = read_file(path("a.JPG"));
  const std::unique_ptr<void, decltype(&tjDestroy)> jpeg(tjInitDecompress(), tjDestroy);
  ASSERT_EQ(tjDecompress2(jpeg.get(), reinterpret_cast<uint8_t*>(bytes.data()), bytes.size(),
                          decoded.zero_().data_ptr<uint8_t>(), 80, 0, 48, TJPF_RGB, 0),
            0);
  EXPECT_LT(relative_error(decoded, expected), 0.04);

  bytes = read_file(path("a.webp"));
  ASSERT_TRUE(WebPDecodeRGBInto(reinterpret_cast<uint8_t*>(bytes.data()), bytes.size(),
                                decoded.zero_().data_ptr<uint8_t>(), decoded.numel(), 80 * 3));
  EXPECT_LT(relative_error(decoded, expected), 0.12);  // it halves the colour's resolution
}

TEST_F(Runs, MetadataHoldsTheSettingsAndNoPaths) {
  ASSERT_EQ(run_job({"--prompt", "\"你好\" $(x)"}).status, 0);
  const std::string png = read_file(path("out/picture.png"));
  EXPECT_THAT(png, HasSubstr(R"json("prompt":"\"你好\" $(x)")json"));
  EXPECT_THAT(png, HasSubstr(R"("model":"dev")"));
  EXPECT_THAT(png, Not(HasSubstr(references().string())));
  EXPECT_THAT(png, Not(HasSubstr("picture.png")));

  ASSERT_EQ(run_job({"-o", "a.safetensors"}).status, 0);
  const Metadata metadata = SafetensorsFile(path("a.safetensors")).metadata();
  EXPECT_EQ(metadata.at("format_version"), "1");
  EXPECT_EQ(nlohmann::json::parse(metadata.at("weft"))["width"], 80);
}

TEST_F(Runs, AnExistingFileIsReplacedOnlyOnRequest) {
  write("out/picture.png", "precious");
  EXPECT_EQ(run_job().out, "out/picture-1.png\n");
  EXPECT_EQ(run_job({"--resume"}).out, "");
  EXPECT_EQ(read_file(path("out/picture.png")), "precious");
  EXPECT_EQ(run_job({"--overwrite"}).out, "out/picture.png\n");
  EXPECT_EQ(read_file(path("out/picture.png")), read_file(path("out/picture-1.png")));
  EXPECT_EQ(std::distance(fs::directory_iterator(path("out")), {}), 2);
}

TEST_F(Runs, AReportNeverReplacesAnotherKindOfFile) {
  expect_failure(run_job({"--report", "job.toml", "--overwrite"}), 2, {"--report", "job.toml"});
  fs::create_symlink("job.toml", path("link.json"));
  expect_failure(run_job({"--report", "link.json"}), 2, {"--report", "link.json"});
  EXPECT_THAT(run_job({"--report", "/dev/stdout"}).out, testing::StartsWith("out/picture.png\n{"));
}

TEST_F(Runs, ResumingKeepsTheReportOfWhatWasFinished) {
  write_job("[[request]]\n[[request]]");
  const auto first = report_of()["requests"];
  EXPECT_EQ(report_of({"--resume"})["requests"], first);
  fs::remove(path("out/picture-1.png"));
  const auto resumed = report_of({"--resume"})["requests"];
  ASSERT_EQ(resumed.size(), 2);
  EXPECT_EQ(resumed[0], first[0]);
}

TEST_F(Runs, AnInterruptedBatchKeepsItsReportAndResumesWithNothingLeftOver) {
  write_job("[[request]]\noutput = 'out/a.png'\n[[request]]\noutput = 'out/b.mp4'\n");
  // It passes the trial before loading, and then fails.
  shadow_program(
      "ffmpeg",
      "if [ -e out/a.png ]; then exit 1; fi; cat >/dev/null; for last; do :; done; echo x >$last");
  const Finished failed = run_job({"--report", "report.json"});
  ASSERT_EQ(failed.status, 1);
  EXPECT_THAT(failed.err, testing::HasSubstr("b.mp4: cannot be written"));
  EXPECT_THAT(names_in("out"), testing::UnorderedElementsAre("a.png", "b.latents.safetensors"));
  EXPECT_EQ(read_json(path("report.json"))["requests"].size(), 1);

  set_variable("PATH", std::getenv("PATH"));
  write("out/b.mp4", "an older clip, which these latents did not make");
  ASSERT_EQ(run_job({"--resume"}).status, 0);
  EXPECT_TRUE(fs::exists(path("out/b.latents.safetensors")));

  fs::remove(path("out/b.mp4"));
  ASSERT_EQ(run_job({"--report", "report.json", "--resume"}).status, 0);
  EXPECT_THAT(names_in("out"), testing::UnorderedElementsAre("a.png", "b.mp4"));
  EXPECT_EQ(read_json(path("report.json"))["requests"].size(), 2);
}

TEST_F(Runs, ThreadsSleepWhileTheyWaitUnlessTheUserSaysOtherwise) {
  const auto settings = [&](Arguments command) {
    command.insert(command.begin(), {"env", "-u", "OMP_WAIT_POLICY", "OMP_DISPLAY_ENV=verbose"});
    command.insert(command.end(), {program(), "--version"});
    return wait_for(spawn(command)).err;
  };
  EXPECT_THAT(settings({}), testing::HasSubstr("GOMP_SPINCOUNT = '0'"));
  EXPECT_THAT(settings({"OMP_WAIT_POLICY=active"}), testing::HasSubstr("'ACTIVE'"));
}

TEST_F(Runs, ANumberedNameIsNeverAnotherRequestsOutput) {
  write_job("[[request]]\n[[request]]");
  write("out/picture.png", "precious");
  EXPECT_EQ(run_job().out, "out/picture-2.png\nout/picture-1.png\n");
}

TEST_F(Runs, RequestsShareALoadButNoStateOrFile) {
  write_job("[[request]]\n[[request]]\nwidth = 128\nprompt = 'a green square'\n[[request]]");
  ASSERT_EQ(run_job({"--overwrite"}).out,
            "out/picture.png\nout/picture-1.png\nout/picture-2.png\n");
  EXPECT_EQ(read_file(path("out/picture.png")), read_file(path("out/picture-2.png")));
  fs::remove(path("out/picture-1.png"));
  EXPECT_EQ(run_job({"--resume", "--ranks", "2"}).out, "out/picture-1.png\n");
}

TEST_F(Runs, PathsAreRelativeToWhereTheyWereWritten) {
  write("jobs/job.toml", "\xEF\xBB\xBF" + read_file(path("job.toml")));
  EXPECT_EQ(weft({"run", "jobs/job.toml"}).out, "jobs/out/picture.png\n");
  EXPECT_EQ(weft({"run", "jobs/job.toml", "--set", "request.output=here.png"}).out, "here.png\n");
}

TEST_F(Runs, AChosenSeedIsReportedAndReplaysOnOneRank) {
  std::string job = read_file(path("job.toml"));
  write("job.toml", job.erase(job.find("seed = 7"), 8) + "[scheduler]\nstochastic_sampling = true");
  const auto report =
      report_of({"--ranks", "2", "--set", "model.dtype=float32", "-o", "two.safetensors"});
  report_of({"--set", concat("request.seed=", report["requests"][0]["seed"]), "--set",
             "model.dtype=float32", "-o", "one.safetensors"});
  EXPECT_LT(max_difference(read_tensor(path("two.safetensors"), "pixels"),
                           read_tensor(path("one.safetensors"), "pixels")),
            1e-4);
}

TEST_F(Runs, TheReportShowsThatTensorParallelDividesTheWeights) {
  const auto whole = report_of({"--set", "parallel.ulysses=2"})["ranks"][1];
  const auto report = report_of({"--set", "parallel.tensor=2"});
  EXPECT_EQ(report["plan"], nlohmann::json::parse(
                                R"({"ranks": 2, "cfg": 1, "ulysses": 1, "ring": 1, "tensor": 2})"));
  EXPECT_LT(report["ranks"][1]["weight_bytes"], 0.56 * whole["weight_bytes"].get<double>());
  EXPECT_GT(report["ranks"][1]["sent_bytes"], whole["sent_bytes"]);
  EXPECT_GT(report["requests"][0]["seconds"]["denoise"], 0);
}

TEST_F(Runs, WhatHasNoEffectOrIsChangedGetsAWarning) {
  const auto warnings = [&](const std::string& assignment) {
    return report_of({"--set", assignment})["requests"][0]["warnings"]
        .get<std::vector<std::string>>();
  };
  EXPECT_THAT(warnings("request.seed=1"), ElementsAre());
  EXPECT_THAT(warnings("request.width=90"), ElementsAre(HasSubstr("rounded down to 80")));
  EXPECT_THAT(warnings("request.negative_prompt=dull"),
              ElementsAre(HasSubstr("negative_prompt has no effect")));
  EXPECT_THAT(warnings("request.true_cfg_scale=4"),
              ElementsAre(HasSubstr("true_cfg_scale has no effect")));
  EXPECT_THAT(warnings("vae.tile_size=[32,32]"), ElementsAre(HasSubstr("unless vae.tiled")));
  EXPECT_THAT(warnings("vae.tiled=true"), ElementsAre(HasSubstr("one tile of [1024, 1024]")));
  EXPECT_THAT(warnings("scheduler.shift=2"),
              ElementsAre(HasSubstr("scheduler.shift has no effect")));
  EXPECT_THAT(warnings("request.max_sequence_length=6"),
              ElementsAre(HasSubstr("T5, which reads 6 tokens: the last 2")));
}

TEST_F(Runs, WithoutAJobFileThePublishersSettingsApplyAndArePrinted) {
  const Finished run =
      weft({"run", "--model", references() / "schnell", "--prompt", "a red circle", "-o", "a.png",
            "--set", "request.width=64", "--set", "request.height=64"});
  EXPECT_EQ(run.out, "a.png\n") << run.err;
  EXPECT_THAT(run.err, HasSubstr("max_sequence_length = 256, num_inference_steps = 4"));
}

TEST_F(Runs, OnlyBenchTakesRandomWeightsAndItSaysSo) {
  copy_twin("schnell");
  write_job();
  fs::remove(path("model/transformer/diffusion_pytorch_model.safetensors"));
  expect_failure(run_job(), 2, {"transformer", "missing"});
  EXPECT_THAT(weft({"bench", "job.toml"}).out, HasSubstr("random in transformer"));
  const auto report =
      nlohmann::json::parse(weft({"bench", "job.toml", "--json", "--ranks", "2"}).out);
  EXPECT_GT(report["requests"][0]["seconds"]["step"], 0);
  EXPECT_FALSE(fs::exists(path("out")));
}

}  // namespace
}  // namespace weft::test
