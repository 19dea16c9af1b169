#include <regex>

#include "tests/support/workspace.h"
#include "weft/error.h"
#include "weft/files.h"

namespace weft::test {
namespace {

class JobFiles : public Workspace {
 protected:
  /// Puts an adapter for the twin in the workspace's cache, under each name that the job gives.
  void cache_adapters(const std::string& job, const std::string& twin) const {
    const std::regex adapter("path = \"(.+)/(.+)\"\nweight_name = \"(.+)\"");
    const std::string commit(40, 'a');
    for (std::sregex_iterator each(job.begin(), job.end(), adapter), end; each != end; ++each) {
      const std::string repository = each->format("huggingface/hub/models--$1--$2/");
      write(repository + "refs/main", commit);
      write(concat(repository, "snapshots/", commit, "/", each->str(3)),
            read_file(references() / concat("lora/adapters/recipe_", twin, ".safetensors")));
    }
  }
};

struct StandIn {
  std::string twin;
  Arguments more = {};
};

Arguments controlled_by(const std::string& twin) {
  return {concat("--set=model.controlnet=", references() / twin / "controlnet")};
}

/// What stands in for the model of each file in configs/. They run in the order of their names.
std::map<std::string, StandIn> stand_ins() {
  const Arguments one_step = {"--set=request.num_inference_steps=1"};  // a reference is large
  return {{"bench-flux", {"dev"}},
          {"bench-ltx", {"ltx095"}},
          {"bench-qwen-image", {"qwen"}},
          {"bench-wan", {"wan21"}},
          {"flux-controlnet", {"canny", controlled_by("canny")}},
          {"flux-controlnet-union", {"union", controlled_by("union")}},
          {"flux-dev", {"dev"}},
          {"flux-fill", {"fill"}},
          {"flux-img2img", {"dev"}},
          {"flux-inpaint", {"dev"}},
          {"flux-kontext", {"kontext", {one_step[0], "--set=request.max_area=1024"}}},
          {"flux-schnell", {"schnell"}},
          {"ltx-0.9.0", {"ltx090"}},
          {"ltx-0.9.5", {"ltx095"}},
          {"ltx-0.9.7-distilled", {"ltx097"}},
          {"ltx-conditions", {"ltx095", {"--set=request.num_frames=161"}}},
          {"ltx-image", {"ltx090"}},
          {"ltx-upscale-1", {"ltx097"}},
          {"ltx-upscale-2", {"upsampler", {"--set=request.latents=ltx-upscale-1.safetensors"}}},
          {"ltx-upscale-3", {"ltx097", {"--set=request.latents=ltx-upscale-2.safetensors"}}},
          {"qwen-image", {"qwen"}},
          {"qwen-image-controlnet", {"qwen_control", controlled_by("qwen_control")}},
          {"qwen-image-edit", {"edit", one_step}},
          {"qwen-image-edit-lightning", {"edit", one_step}},
          {"qwen-image-edit-plus", {"edit_plus", one_step}},
          {"qwen-image-edit-plus-lightning", {"edit_plus", one_step}},
          {"qwen-image-img2img", {"qwen"}},
          {"qwen-image-inpaint", {"qwen"}},
          {"qwen-image-lightning", {"qwen"}},
          {"wan2.1-1.3b", {"wan21"}},
          {"wan2.1-14b", {"wan14b"}},
          {"wan2.1-14b-lightx2v", {"wan14b"}},
          {"wan2.1-first-last", {"wan_flf"}},
          {"wan2.1-i2v", {"wan21_i2v"}},
          {"wan2.1-i2v-lightx2v", {"wan21_i2v"}},
          {"wan2.1-vace", {"vace", {"--set=request.num_frames=81"}}},
          {"wan2.2-a14b", {"wan22"}},
          {"wan2.2-a14b-lightning", {"wan22"}},
          {"wan2.2-i2v-a14b", {"wan_i2v"}},
          {"wan2.2-i2v-a14b-lightning", {"wan_i2v"}},
          {"wan2.2-ti2v-5b", {"ti2v"}},
          {"wan2.2-ti2v-5b-image", {"ti2v"}}};
}

fs::path job_folder() { return fs::path(WEFT_DEMO_JOB).parent_path(); }

TEST_F(JobFiles, EachHasAStandIn) {
  for (const fs::path& job : fs::directory_iterator(job_folder())) {
    EXPECT_TRUE(job.extension() != ".toml" || job == WEFT_DEMO_JOB ||
                stand_ins().contains(job.stem()))
        << job;
  }
}

TEST_F(JobFiles, EachRunsOnItsTwinWithoutAWarning) {
  for (const auto& each : stand_ins()) {
    const std::string& name = each.first;
    const StandIn& stand_in = each.second;
    SCOPED_TRACE(name);
    const fs::path job = job_folder() / (name + ".toml");
    const std::string text = read_file(job);
    cache_adapters(text, stand_in.twin);
    const auto has = [&](const std::string& words) { return text.contains(words); };
    const auto makes = [&](const char* extension) { return has(concat("out/", name, extension)); };
    const char* extension = makes(".mp4") ? ".mp4" : makes(".png") ? ".png" : ".safetensors";
    Arguments arguments = name.starts_with("bench") ? Arguments{"bench", "--repeat=1"}
                                                    : Arguments{"run", "-o", name + extension};
    arguments.insert(arguments.end(), {job, "--model", references() / stand_in.twin});
    if (has("prompt =")) {
      arguments.emplace_back("--prompt=a red circle");
    }
    if (!has("latents =")) {
      arguments.insert(arguments.end(), {"--set=request.width=32", "--set=request.height=32"});
    }
    if (has("num_frames")) {
      arguments.emplace_back("--set=request.num_frames=9");
    }
    arguments.insert(arguments.end(), stand_in.more.begin(), stand_in.more.end());
    const Finished run = weft(arguments);
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.err, testing::Not(testing::HasSubstr("warning")));
  }
}

}  // namespace
}  // namespace weft::test
