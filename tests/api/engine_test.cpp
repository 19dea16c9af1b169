#include "weft/engine.h"

#include <csignal>
#include <future>

#include "framework/weights/safetensors.h"
#include "tests/support/workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using Status = Result::Status;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kPrompt = "a red circle above a blue square";

class EmbeddedEngine : public Workspace {
 protected:
  EmbeddedEngine() { write_job(); }

  Engine load(Arguments overrides = {}) const {
    overrides.emplace_back("model.dtype=float32");
    return Engine({.job_file = path("job.toml"), .overrides = overrides});
  }

  static RequestOptions long_request() {
    return {.keys = {{"num_inference_steps", 1000}, {"width", 1024}, {"height", 512}}};
  }

  static std::map<std::string, Result> finish(Engine& engine) {
    std::map<std::string, Result> results;
    while (engine.has_unfinished()) {
      for (const Result& result : engine.step()) {
        EXPECT_TRUE(results.emplace(result.id, result).second);
      }
    }
    return results;
  }

  static void expect_as_diffusers(const Result& result) {
    ASSERT_EQ(result.status, Status::completed) << result.error;
    const SafetensorsFile expected(references() / "dev-0.safetensors");
    const Output& output = result.outputs.at(0);
    EXPECT_EQ(output.pixels.sizes(), expected.read("pixels").sizes());
    EXPECT_TRUE(output.pixels.allclose(expected.read("pixels"), 0, 1e-4));
    EXPECT_TRUE(output.latents.allclose(expected.read("latents"), 0, 1e-4));
  }
};

TEST_F(EmbeddedEngine, GivesDiffusersTensorsAndTheFilesOfARun) {
  Engine engine = load();
  expect_as_diffusers(engine.generate(kPrompt));

  const std::vector<Result> results = engine.generate(
      {"a square", kPrompt}, {.keys = {{"num_images_per_prompt", 2}}, .format = "png"});
  ASSERT_EQ(run_job({"--set=model.dtype=float32", "--set=request.num_images_per_prompt=2"}).status,
            0);
  ASSERT_EQ(results.size(), 2);
  EXPECT_EQ(results[1].outputs.at(1).file, read_file(path("out/picture-2.png")));
  EXPECT_NE(results[0].outputs.at(1).file, results[1].outputs.at(1).file);
  EXPECT_EQ(results[1].outputs[1].report["seed"], 7);
}

TEST_F(EmbeddedEngine, TellsOfEveryStepAndReturnsEachResultOnce) {
  Engine engine = load({"parallel.replicas=2"});
  std::vector<int64_t> steps;
  engine.on_progress([&](const RequestProgress& progress) {
    if (progress.id == "mine" && progress.stage == "denoising") {
      steps.push_back(progress.step);
    }
  });
  EXPECT_THAT(engine.add_request({kPrompt, "a", "b"}, {}, {"mine", "", "request-1"}),
              ElementsAre("mine", "request-2", "request-1"));
  expect_as_diffusers(engine.generate(kPrompt));  // it leaves the others' results alone

  const std::map<std::string, Result> results = finish(engine);
  EXPECT_EQ(results.size(), 3);
  expect_as_diffusers(results.at("mine"));
  EXPECT_THAT(steps, ElementsAre(0, 1, 2, 3));
  EXPECT_TRUE(engine.step().empty());
  EXPECT_FALSE(engine.cancel("mine"));

  engine.on_progress(nullptr);
  auto other_thread = std::async(std::launch::async, [&] { return engine.generate(kPrompt); });
  expect_as_diffusers(engine.generate(kPrompt));
  expect_as_diffusers(other_thread.get());
}

TEST_F(EmbeddedEngine, RefusesWhatIsAtFaultAndQueuesNoneOfIt) {
  const auto refuses = [](const char* words) {
    return ThrowsMessage<InputError>(HasSubstr(words));
  };
  EXPECT_THAT([&] { load({"model.dtpye=float32"}); }, refuses("did you mean dtype"));
  Engine engine = load();
  EXPECT_THAT([&] { engine.add_request("a", {.keys = {{"steps", 2}}}); }, refuses("unknown key"));
  EXPECT_THAT([&] { engine.add_request("a", {.keys = {{"output", "a.png"}}}); }, refuses("format"));
  EXPECT_THAT([&] { engine.add_request("a", {.format = "bmp"}); }, refuses("format"));
  EXPECT_THAT([&] { engine.add_request({"a", "\xff"}); }, refuses("UTF-8"));
  EXPECT_THAT([&] { engine.add_request({"a", "b"}, {}, {"x"}); }, refuses("2 ids"));
  EXPECT_THAT([&] { engine.add_request({"a", "b"}, {}, {"x", "x"}); }, refuses("in use"));
  EXPECT_FALSE(engine.has_unfinished());
}

TEST_F(EmbeddedEngine, GoesOnAfterACancellationAFailureAndADeathOnAMesh) {
  Engine engine = load({"parallel.tensor=2"});
  engine.on_progress([&](const RequestProgress& progress) {
    if (progress.step == 1 && progress.id == "cancelled") {
      EXPECT_TRUE(engine.cancel(progress.id));
    } else if (progress.step == 1 && progress.id == "killed") {
      kill(children_of(getpid(), "WEFT_RANK=1").at(0), SIGKILL);
    }
  });
  engine.add_request(kPrompt, long_request(), "cancelled");
  engine.add_request(kPrompt, {.keys = {{"negative_prompt", ""}, {"true_cfg_scale", 1e300}}},
                     "failed");
  engine.add_request(kPrompt, long_request(), "killed");
  engine.add_request(kPrompt, {}, "last");

  const std::map<std::string, Result> results = finish(engine);
  EXPECT_EQ(results.at("cancelled").status, Status::cancelled);
  EXPECT_THAT(results.at("failed").error, HasSubstr("NaN"));
  EXPECT_EQ(results.at("killed").status, Status::failed);
  EXPECT_THAT(results.at("killed").error, HasSubstr("rank 1 died"));
  expect_as_diffusers(results.at("last"));
}

TEST_F(EmbeddedEngine, ACallbackThatThrowsCancelsWhatGenerateBeganAndNoRankOutlivesTheEngine) {
  {
    Engine engine = load();
    engine.on_progress([](const RequestProgress& /*progress*/) { throw std::domain_error("no"); });
    EXPECT_THROW(engine.generate(kPrompt, long_request()), std::domain_error);
    engine.on_progress(nullptr);
    expect_as_diffusers(engine.generate(kPrompt));
    engine.add_request(kPrompt, long_request());
  }
  EXPECT_THAT(children_of(getpid()), testing::IsEmpty());
}

}  // namespace
}  // namespace weft::test
