#include <nlohmann/json.hpp>

#include "framework/weights/safetensors.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

struct Setting {
  std::string twin;
  int ulysses = 1;
  int tensor = 1;
  std::string device = test_device();
  std::string attention = "auto";
  int ring = 1;
  int cfg = 1;
  bool spread = false;  // the submodules too
  bool fsdp = false;
  bool whole_control = false;
};

void PrintTo(const Setting& setting, std::ostream* out) {
  *out << setting.twin << "_ulysses" << setting.ulysses << "_tensor" << setting.tensor << "_"
       << setting.device << "_" << setting.attention
       << (setting.ring > 1 ? concat("_ring", setting.ring) : "") << (setting.cfg > 1 ? "_cfg" : "")
       << (setting.spread ? "_spread" : "") << (setting.fsdp ? "_fsdp" : "")
       << (setting.whole_control ? "_whole_control" : "");
}

class Parity : public Workspace, public testing::WithParamInterface<Setting> {};

TEST_P(Parity, Float32PixelsMatchDiffusers) {
  const Setting& setting = GetParam();
  fs::create_directory_symlink(references() / "inputs", path("inputs"));
  write("job.toml", concat("model.path = ", references() / setting.twin,
                           "\nmodel.dtype = 'float32'\nmodel.device = '", setting.device,
                           "'\nattention.backend = '", setting.attention,
                           "'\nparallel = { ulysses = ", setting.ulysses,
                           ", tensor = ", setting.tensor, ", ring = ", setting.ring,
                           ", cfg = ", setting.cfg, ", fsdp = ", setting.fsdp ? "true" : "false",
                           ", modules = [", setting.whole_control ? "" : "'controlnet', ",
                           setting.spread ? "'text_encoder', 'vae'" : "", "] }\n",
                           read_file(references() / (setting.twin + "-requests.toml"))));
  const Finished run =
      run_job({"--plugin-dir", test_plugin_folder("strict_device"), "--report", "report.json"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(read_json(path("report.json"))["ranks"].size(),
            setting.ulysses * setting.tensor * setting.ring * setting.cfg);

  double worst = 0;
  int request = 0;
  for (;; ++request) {
    const std::string stem = concat(setting.twin, "-", request);
    const fs::path reference = references() / (stem + ".safetensors");
    if (!fs::exists(reference)) {
      break;
    }
    const auto latents = read_tensor(reference, "latents").split(1);
    const auto pixels = read_tensor(reference, "pixels").chunk(std::ssize(latents));
    for (size_t i = 0; i < pixels.size(); ++i) {
      const fs::path output =
          path(concat(stem, pixels.size() > 1 ? concat("-", i + 1) : "", ".safetensors"));
      const double difference = max_difference(read_tensor(output, "pixels"), pixels[i]);
      EXPECT_LT(difference, 1e-4) << output;
      EXPECT_LT(relative_error(read_tensor(output, "latents"), latents[i]), 1e-4) << output;
      worst = std::max(worst, difference);
      if (const Metadata expected = SafetensorsFile(reference).metadata();
          expected.contains("pipeline")) {
        EXPECT_EQ(nlohmann::json::parse(SafetensorsFile(output).metadata().at("weft"))["pipeline"],
                  expected.at("pipeline"));
      }
    }
  }
  EXPECT_GE(request, 1);
  std::cout << "largest pixel difference: " << worst << "\n";
}

INSTANTIATE_TEST_SUITE_P(
    Flux, Parity,
    testing::Values(Setting{"dev"}, Setting{"dev", 2, 1}, Setting{"dev", 1, 2},
                    Setting{"dev", 3, 1}, Setting{"dev", 2, 2}, Setting{"schnell"},
                    Setting{"schnell", 2, 1}, Setting{"schnell", 1, 2}, Setting{"schnell", 4, 1},
                    Setting{.twin = "dev", .attention = "sdpa"}, Setting{"dev", 1, 1, "strict"},
                    Setting{"dev", 2, 2, "strict"}, Setting{"schnell", 1, 1, "strict"}),
    testing::PrintToStringParamName());

/// Each twin on one rank, Ulysses 2, TP 2 and the strict device; then the other settings.
std::vector<Setting> on_each_mesh(const std::vector<std::string>& twins,
                                  std::vector<Setting> more) {
  for (const std::string& twin : twins) {
    more.insert(more.end(), {{twin}, {twin, 2, 1}, {twin, 1, 2}, {twin, 1, 1, "strict"}});
  }
  return more;
}

INSTANTIATE_TEST_SUITE_P(QwenImage, Parity,
                         testing::ValuesIn(on_each_mesh({"qwen"},
                                                        {{"qwen", 2, 2}, {"qwen_tiled"}})),
                         testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(Wan, Parity,
                         testing::ValuesIn(on_each_mesh({"wan21", "wan14b", "wan22", "ti2v"},
                                                        {{"wan21", 4, 1},
                                                         {"wan14b", 1, 3},
                                                         {"wan22", 2, 2, "strict"},
                                                         {.twin = "wan21", .attention = "sdpa"},
                                                         {"wan_euler"},
                                                         {"wan21_tiled"},
                                                         {"ti2v_tiled"},
                                                         {"ti2v_tiled", 1, 1, "strict"}})),
                         testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(LtxVideo, Parity,
                         testing::ValuesIn(on_each_mesh({"ltx090", "ltx095", "ltx097"},
                                                        {{"ltx090", 4, 1},
                                                         {"ltx095", 2, 2},
                                                         {"ltx_noisy"},
                                                         {"ltx_noisy", 1, 1, "strict"},
                                                         {"ltx095_tiled"}})),
                         testing::PrintToStringParamName());

/// Each way to divide a run, with the submodules spread too.
std::vector<Setting> divided_settings() {
  std::vector<Setting> settings = {
      {.twin = "dev", .attention = "sdpa", .ring = 2},
      {.twin = "qwen", .ulysses = 2, .ring = 2, .spread = true},
      {.twin = "qwen", .ring = 5, .spread = true},  // more ranks than its encoder has key heads
      {.twin = "ti2v", .ring = 2, .spread = true},
      {.twin = "ltx090", .ring = 2, .spread = true},
      {.twin = "ltx_noisy", .ring = 2, .spread = true}};
  for (const char* twin : {"dev", "qwen", "wan22", "ltx095"}) {
    settings.insert(
        settings.end(),
        {{.twin = twin, .ring = 3, .spread = true},
         {.twin = twin, .tensor = 2, .cfg = 2, .fsdp = true},
         {.twin = twin, .device = "strict", .ring = 2, .cfg = 2, .spread = true, .fsdp = true}});
  }
  for (const char* twin : {"qwen_tiled", "wan21_tiled", "ltx095_tiled"}) {
    settings.push_back({.twin = twin, .ulysses = 4, .spread = true});
  }
  settings.push_back({.twin = "ti2v_tiled", .ulysses = 2, .device = "strict", .spread = true});
  return settings;
}

INSTANTIATE_TEST_SUITE_P(Meshes, Parity, testing::ValuesIn(divided_settings()),
                         testing::PrintToStringParamName());

std::vector<Setting> task_settings() {
  std::vector<Setting> settings = {
      {"schnell_redraw"},
      {"edit_grid"},
      {.twin = "union", .tensor = 2, .ring = 3, .whole_control = true},
      {.twin = "union", .device = "strict", .ring = 2, .cfg = 2, .fsdp = true},
      {.twin = "vace", .ulysses = 2, .tensor = 2, .fsdp = true},
      {.twin = "ltx095_picture", .ring = 3, .fsdp = true}};
  for (const char* twin :
       {"dev_redraw", "canny", "union", "hint", "fill", "kontext", "qwen_redraw", "qwen_control",
        "edit", "edit_plus", "wan_i2v", "wan21_i2v", "wan_flf", "ti2v_picture", "vace",
        "ltx090_picture", "ltx095_picture", "upsampler"}) {
    settings.insert(settings.end(), {{twin},
                                     {twin, 1, 1, "strict"},
                                     {.twin = twin, .ulysses = 2, .ring = 2, .spread = true},
                                     {.twin = twin, .tensor = 2, .cfg = 2}});
  }
  for (const char* twin : {"qwen_tiles", "ti2v_tiles", "ltx_tiles"}) {
    settings.insert(settings.end(),
                    {{twin}, {.twin = twin, .device = "strict", .ring = 3, .spread = true}});
  }
  return settings;
}

INSTANTIATE_TEST_SUITE_P(Tasks, Parity, testing::ValuesIn(task_settings()),
                         testing::PrintToStringParamName());

class HalfParity : public Workspace {
 protected:
  Tensor latents(const std::string& dtype, const std::string& parallel = "ranks=1") const {
    write_job("[request]\nnum_inference_steps = 1\nguidance_scale = 4");
    const Finished run =
        run_job({"-o", "half.safetensors", "--overwrite", "--set", "model.dtype=" + dtype, "--set",
                 "model.device=" + test_device(), "--set", "parallel." + parallel});
    EXPECT_EQ(run.status, 0) << run.err;
    return read_tensor(path("half.safetensors"), "latents");
  }
};

// Other noise would give an error near 1. The bound on rounding is TrueWidth's to test.
TEST_F(HalfParity, Bfloat16StartsFromTheNoiseThatDiffusersDraws) {
  const Tensor expected = read_tensor(references() / "bfloat16.safetensors", "latents");
  for (const char* parallel : {"ranks=1", "ulysses=2", "ring=2", "tensor=2"}) {
    EXPECT_LT(relative_error(latents("bfloat16", parallel), expected), 0.05) << parallel;
  }
}

TEST_F(HalfParity, Float16DoesToo) {
  EXPECT_LT(relative_error(latents("float16"),
                           read_tensor(references() / "float16.safetensors", "latents")),
            0.05);
}

TEST_F(HalfParity, QwenImageDoesToo) {
  write("job.toml",
        concat("model = { path = ", references() / "qwen", ", dtype = 'bfloat16', device = '",
               test_device(), "' }\n", read_file(references() / "qwen_bfloat16-requests.toml")));
  ASSERT_EQ(run_job().status, 0);
  const std::string result = "qwen_bfloat16-0.safetensors";
  EXPECT_LT(relative_error(read_tensor(path(result), "latents"),
                           read_tensor(references() / result, "latents")),
            0.05);
}

class StrictDevice : public Workspace, public testing::WithParamInterface<std::string> {};

TEST_P(StrictDevice, StepsNeverWaitForTheHost) {
  write(
      "job.toml",
      concat("model = { path = ", references() / GetParam(), ", device = 'strict' }\n",
             "[request]\nprompt = 'a'\nnegative_prompt = ''\nwidth = 32\nheight = 32\n",
             GetParam() == "dev" || GetParam() == "qwen" ? "true_cfg_scale = 2" : "num_frames = 9",
             "\noutput = 'result.safetensors'"));
  const auto waits = [&](int steps) {
    const Finished run = run_job({"--plugin-dir", test_plugin_folder("strict_device"), "--set",
                                  concat("request.num_inference_steps=", steps)});
    EXPECT_EQ(run.status, 0) << run.err;
    const std::string label = "strict device: ";
    return std::stoi(run.err.substr(run.err.find(label) + label.size()));
  };
  const int in_two_steps = waits(2);  // one for each expert
  EXPECT_GT(in_two_steps, 0);
  EXPECT_EQ(waits(6), in_two_steps);
}

INSTANTIATE_TEST_SUITE_P(Families, StrictDevice, testing::Values("dev", "qwen", "wan22", "ltx095"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace weft::test
