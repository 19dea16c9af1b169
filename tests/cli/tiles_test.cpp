#include <nlohmann/json.hpp>

#include "framework/decoding/tile_grid.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

class Tiles : public Workspace {
 protected:
  void expect_diffusers_tiles(const std::string& table, const std::string& reference,
                              const std::string& device = "cpu") const {
    write_job("[vae]\ntiled = true\n" + table);
    const Finished run =
        run_job({"-o", "a.safetensors", "--overwrite", "--set", "model.dtype=float32", "--set",
                 "model.device=" + device, "--plugin-dir", test_plugin_folder("strict_device")});
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_LT(max_difference(read_tensor(path("a.safetensors"), "pixels"),
                             read_tensor(references() / "tiled.safetensors", reference)),
              1e-4)
        << table;
  }
};

TEST_F(Tiles, AreBlendedAsDiffusersBlendsThem) {
  for (const auto& [size, stride] : {std::pair(32, 24), {32, 8}, {32, 32}, {64, 48}, {80, 40}}) {
    expect_diffusers_tiles(
        concat("tile_size = [", size, ", ", size, "]\ntile_stride = [", stride, ", ", stride, "]"),
        concat(size, "-", stride));
  }
}

TEST_F(Tiles, ASizeAloneKeepsTheOverlapOnAnyDevice) {
  expect_diffusers_tiles("tile_size = [32, 32]", "32-24", "strict");
}

TEST_F(Tiles, TheDefaultComesFromTheConfig) {
  copy_twin("dev");
  nlohmann::json config = read_json(path("model/vae/config.json"));
  for (const nlohmann::json& size : {nlohmann::json(64), nlohmann::json({64, 64})}) {
    config["sample_size"] = size;
    write("model/vae/config.json", config.dump());
    expect_diffusers_tiles("", "64-48");
  }
}

TEST_F(Tiles, ADecoderWithoutThemRefuses) {
  EXPECT_THAT([] { choose_tiles({}, Decoder(), "Whole"); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("tiled: Whole cannot")));
}

}  // namespace
}  // namespace weft::test
