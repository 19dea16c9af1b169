#include "framework/weights/safetensors.h"
#include "tests/support/twin_workspace.h"
#include "weft/error.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

class RequestKeys : public TwinWorkspace {
 protected:
  /// Each request gets one warning with these words in it, or none if there are no words.
  json expect_warnings(const std::string& twin,
                       const std::vector<std::pair<json, std::string>>& cases) const {
    json requests;
    for (const auto& [request, words] : cases) {
      requests.push_back(request);
    }
    json entries = report_on(twin, requests);
    for (size_t i = 0; i < cases.size(); ++i) {
      SCOPED_TRACE(concat(twin, ", request ", i));
      const Words warnings = entries.at(i)["warnings"];
      if (cases[i].second.empty()) {
        EXPECT_THAT(warnings, ElementsAre());
      } else {
        EXPECT_THAT(warnings, ElementsAre(HasSubstr(cases[i].second)));
      }
    }
    return entries;
  }

  /// The report and the file agree on [frames, height, width].
  void expect_extent(const json& entry, const std::array<int64_t, 3>& extent) const {
    EXPECT_EQ(json({entry["num_frames"], entry["height"], entry["width"]}), json(extent));
    EXPECT_THAT(SafetensorsFile(path(entry["output"])).read("pixels").sizes().vec(),
                ElementsAre(extent[0], extent[1], extent[2], 3));
  }

  void expect_refusals(const std::string& twin,
                       const std::vector<std::pair<std::string, Words>>& faults) const {
    write_job_for(twin);
    for (const auto& [assignment, words] : faults) {
      SCOPED_TRACE(concat(twin, ": ", assignment));
      const Finished run = run_job({"--set", assignment});
      expect_failure(run, 2, words);
      EXPECT_THAT(run.err, testing::Not(HasSubstr("loaded")));
    }
  }
};

TEST_F(RequestKeys, GuidanceThatAModelCannotUseAndAPictureUnderPureNoiseGetWarnings) {
  expect_warnings("schnell", {{{{"guidance_scale", 4}}, "guidance_scale has no effect"},
                              {{{"guidance_scale", 0}}, ""}});
  const std::string picture = references() / "inputs/exact.png";
  expect_warnings("dev", {{{{"image", picture}, {"strength", 0.9}}, "image does not show"},
                          {{{"image", picture}, {"strength", 0.5}}, ""}});
}

TEST_F(RequestKeys, EveryCommandGivesARequestsWarningOnce) {
  write_job_for("dev", "[request]\nwidth = 40\nnum_images_per_prompt = 2");
  for (Arguments command : std::vector<Arguments>{{"plan"},
                                                  {"bench", "--repeat=1"},
                                                  {"check", "--meshes=1"},
                                                  {"calibrate", "--samples=1", "--trials=1"}}) {
    command.emplace_back("job.toml");
    const std::string said = weft(command).err;
    EXPECT_THAT(said, HasSubstr("warning: width"));
    EXPECT_EQ(said.find("warning: width"), said.rfind("warning: width")) << said;
  }
}

TEST_F(RequestKeys, APromptOverItsEncodersLimitIsCutWithAWarningThatSaysHowMuch) {
  const json encoders = read_json(references() / "long-prompts.json")["encoders"];
  ASSERT_FALSE(encoders.empty());
  for (const json& encoder : encoders) {
    const std::string key = encoder["key"];
    const int64_t limit = encoder["limit"];
    std::vector<std::pair<json, std::string>> cases;
    for (const json& prompt : encoder["prompts"]) {
      json request = encoder["request"];
      request[key] = prompt["text"];
      const int64_t cut = prompt["tokens"].get<int64_t>() - limit;
      const std::string warning =
          concat(key, " was truncated for ", encoder["name"].get<std::string>(), ", which reads ",
                 limit, " tokens: the last ", cut, " ");
      cases.emplace_back(request, cut > 0 ? warning : "");
    }
    expect_warnings(encoder["twin"], cases);
  }
}

TEST_F(RequestKeys, WanRoundsFramesAsDiffusersDoesAndSaysSo) {
  const json entries = expect_warnings("wan21", {{{{"num_frames", 15}}, "rounded to 13"},
                                                 {{{"num_frames", 33}}, ""},
                                                 {{{"num_frames", 80}}, "rounded to 81"}});
  expect_extent(entries[0], {13, 32, 32});
  expect_extent(entries[1], {33, 32, 32});
  expect_extent(entries[2], {81, 32, 32});
}

TEST_F(RequestKeys, WanTi2vRoundsASideDownToItsTokens) {
  expect_extent(expect_warnings("ti2v", {{{{"height", 80}}, "rounded down to 64"}})[0],
                {9, 64, 32});
}

TEST_F(RequestKeys, LtxRoundsFramesDownAndSaysSo) {
  for (const char* twin : {"ltx090", "ltx095"}) {
    expect_extent(expect_warnings(twin, {{{{"num_frames", 100}}, "rounded to 97"}})[0],
                  {97, 32, 32});
  }
}

TEST_F(RequestKeys, ASideThatDiffusersRefusesIsRefusedWithTheNearestOnes) {
  expect_refusals("wan21", {{"request.height=1080", {"request.height", "1072 and 1088"}}});
  expect_refusals("ti2v", {{"request.height=1080", {"request.height", "1056 and 1088"}}});
  expect_refusals("ltx095", {{"request.height=720", {"request.height", "704 and 736"}}});
}

TEST_F(RequestKeys, QwenImageWarnsOfWhatHasNoEffect) {
  expect_warnings("qwen", {{{{"true_cfg_scale", 4}, {"negative_prompt", ""}}, ""},
                           {{{"true_cfg_scale", 4}}, "true_cfg_scale has no effect"},
                           {{{"negative_prompt", " "}}, "negative_prompt has no effect"},
                           {{{"guidance_scale", 4}}, "guidance_scale has no effect"},
                           {{{"sigmas", {1, 0.5}}}, "num_inference_steps has no effect"},
                           {{{"scheduler.shift", 2}}, "scheduler.shift has no effect"},
                           {{{"width", 40}}, "rounded down to 32"}});
}

TEST_F(RequestKeys, WanWarnsOfWhatHasNoEffect) {
  expect_warnings(
      "wan22",
      {{{{"guidance_scale", 4}, {"guidance_scale_2", 3}, {"negative_prompt", " "}}, ""},
       {{{"guidance_scale", 1}}, ""},
       {{{"guidance_scale", 0}}, "guidance_scale has no effect"},
       {{{"guidance_scale", 1}, {"negative_prompt", ""}}, "negative_prompt has no effect"},
       {{{"guidance_scale", 1}, {"guidance_scale_2", 3}}, "guidance_scale_2 has no effect"},
       {{{"scheduler.max_shift", 2}}, "scheduler.max_shift has no effect"}});
}

TEST_F(RequestKeys, LtxWarnsOfWhatHasNoEffect) {
  expect_warnings(
      "ltx090",
      {{{{"guidance_scale", 0}}, "guidance_scale has no effect"},
       {{{"guidance_scale", 1}, {"negative_prompt", " "}}, "negative_prompt has no effect"},
       {{{"guidance_scale", 1}, {"guidance_rescale", 0.7}}, "guidance_rescale has no effect"},
       {{{"decode_timestep", 0.05}}, "this VAE takes no timestep"},
       {{{"timesteps", {1000, 700, 300}}}, "shift and spacing have no effect"}});
  expect_warnings("ltx097", {{{{"decode_timestep", 0.05}, {"timesteps", {1000, 700, 300}}}, ""},
                             {{{"timesteps", {1000, 500}}}, "num_inference_steps has no effect"},
                             {{{"scheduler.shift", 2}}, "shift and spacing have no effect"}});
}

TEST_F(RequestKeys, AMisspeltKeyIsRefusedWithTheNearestOne) {
  expect_refusals("qwen", {{"request.true_cfg=2", {"did you mean true_cfg_scale"}},
                           {"request.num_frames=9", {"request.num_frames", "unknown key"}}});
  expect_refusals("wan22", {{"request.guidance_scale2=2", {"did you mean guidance_scale"}},
                            {"request.frames=9", {"did you mean num_frames"}},
                            {"scheduler.shift=5", {"scheduler.shift", "did you mean flow_shift"}}});
  expect_refusals("ltx095", {{"request.decode_timesteps=0", {"did you mean decode_timestep"}},
                             {"request.framerate=24", {"did you mean frame_rate"}}});
}

TEST_F(RequestKeys, AValueOutOfRangeIsRefused) {
  expect_refusals("qwen", {{"request.max_sequence_length=1025", {"1 to 1024"}}});
  expect_refusals("wan21", {{"request.num_frames=0", {"request.num_frames", "1 to 4001"}},
                            {"request.frame_rate=0", {"request.frame_rate", "1 to 240"}},
                            {"request={width=16000,height=16000,num_frames=81}", {"4000000"}},
                            {"request.guidance_scale_2=3", {"no second expert"}},
                            {"request.output=a.png", {"9 frames", ".mp4"}},
                            {"scheduler.thresholding=true", {"scheduler.thresholding"}},
                            {"scheduler.use_karras_sigmas=true", {"scheduler.use_karras_sigmas"}}});
  expect_refusals("ltx095", {{"request.timesteps=[500,700]", {"below the one before"}},
                             {"request.timesteps=[1001]", {"request.timesteps", "0 to 1000"}},
                             {"request.decode_timestep=50", {"decode_timestep", "0 to 1"}}});
}

}  // namespace
}  // namespace weft::test
