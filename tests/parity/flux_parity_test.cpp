#include <nlohmann/json.hpp>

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
};

void PrintTo(const Setting& setting, std::ostream* out) {
  *out << setting.twin << "_ulysses" << setting.ulysses << "_tensor" << setting.tensor << "_"
       << setting.device << "_" << setting.attention;
}

class Parity : public Workspace, public testing::WithParamInterface<Setting> {};

TEST_P(Parity, Float32PixelsMatchDiffusers) {
  const Setting& setting = GetParam();
  write("job.toml",
        concat("model = { path = ", references() / setting.twin, ", dtype = 'float32', device = '",
               setting.device, "' }\nattention.backend = '", setting.attention,
               "'\nparallel = { ulysses = ", setting.ulysses, ", tensor = ", setting.tensor, " }\n",
               read_file(references() / (setting.twin + "-requests.toml"))));
  const Finished run =
      run_job({"--plugin-dir", test_plugin_folder("strict_device"), "--report", "report.json"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(read_json(path("report.json"))["ranks"].size(), setting.ulysses * setting.tensor);

  double worst = 0;
  int request = 0;
  for (;; ++request) {
    const std::string stem = concat(setting.twin, "-", request);
    const fs::path reference = references() / (stem + ".safetensors");
    if (!fs::exists(reference)) {
      break;
    }
    const auto pixels = read_tensor(reference, "pixels").split(1);
    const auto latents = read_tensor(reference, "latents").split(1);
    for (size_t i = 0; i < pixels.size(); ++i) {
      const fs::path output =
          path(concat(stem, pixels.size() > 1 ? concat("-", i + 1) : "", ".safetensors"));
      const double difference = max_difference(read_tensor(output, "pixels"), pixels[i]);
      EXPECT_LT(difference, 1e-4) << output;
      EXPECT_LT(relative_error(read_tensor(output, "latents"), latents[i]), 1e-4) << output;
      worst = std::max(worst, difference);
    }
  }
  EXPECT_GE(request, 3);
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
  for (const char* parallel : {"ranks=1", "ulysses=2", "tensor=2"}) {
    EXPECT_LT(relative_error(latents("bfloat16", parallel), expected), 0.05) << parallel;
  }
}

TEST_F(HalfParity, Float16DoesToo) {
  EXPECT_LT(relative_error(latents("float16"),
                           read_tensor(references() / "float16.safetensors", "latents")),
            0.05);
}

using StrictDevice = Workspace;

TEST_F(StrictDevice, StepsNeverWaitForTheHost) {
  write_job("negative_prompt = ''\ntrue_cfg_scale = 2");
  const auto waits = [&](int steps) {
    const Finished run =
        run_job({"--plugin-dir", test_plugin_folder("strict_device"), "--set",
                 "model.device=strict", "--set", concat("request.num_inference_steps=", steps)});
    EXPECT_EQ(run.status, 0) << run.err;
    const std::string label = "strict device: ";
    return std::stoi(run.err.substr(run.err.find(label) + label.size()));
  };
  const int in_one_step = waits(1);
  EXPECT_GT(in_one_step, 0);
  EXPECT_EQ(waits(5), in_one_step);
}

}  // namespace
}  // namespace weft::test
