#include <random>

#include "tests/support/mesh_workspace.h"

namespace weft::test {
namespace {

struct Twin {
  const char* name;
  int64_t heads;
  int64_t side_unit;
  int64_t frame_unit;  // zero for pictures
};

// Families take turns, so that a few cases cover them all.
constexpr std::array<Twin, 12> kTwins = {{{"dev", 4, 16, 0},
                                          {"qwen", 3, 16, 0},
                                          {"wan21", 3, 16, 4},
                                          {"ltx095", 4, 32, 8},
                                          {"schnell", 3, 16, 0},
                                          {"qwen", 3, 16, 0},
                                          {"wan22", 4, 16, 4},
                                          {"ltx_noisy", 4, 32, 8},
                                          {"dev", 4, 16, 0},
                                          {"wan14b", 5, 16, 4},
                                          {"ti2v", 3, 32, 4},
                                          {"ltx090", 3, 32, 8}}};

/// All that one case is, drawn from its number.
class Dice {
 public:
  explicit Dice(int number) : engine_(number) {}

  int64_t from(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(engine_() % (most - least + 1));
  }
  bool one_in(int64_t times) { return from(1, times) == 1; }

  Arrangement arrangement(int64_t heads) {
    constexpr int64_t kMostRanks = 8;
    Arrangement drawn;
    while (drawn.degrees.ranks() == 1 || drawn.degrees.ranks() > kMostRanks) {
      const auto degree = [&](int64_t most) { return one_in(2) ? 1 : from(2, most); };
      drawn.degrees = {degree(2), degree(kMostRanks), degree(kMostRanks), degree(heads)};
    }
    drawn.fsdp = one_in(3);
    for (const Role role : {Role::text_encoder, Role::autoencoder}) {
      if (!one_in(3)) {
        drawn.modules.insert(role);
      }
    }
    return drawn;
  }

 private:
  std::mt19937 engine_;  // whose values, unlike a distribution's, are the same everywhere
};

class Sweep : public MeshWorkspace, public testing::WithParamInterface<int> {};

TEST_P(Sweep, AnyMeshGivesOneRanksPixelsAndThePlannedTraffic) {
  Dice dice(GetParam());
  const Twin& twin = kTwins[GetParam() % kTwins.size()];
  const int64_t unit = twin.side_unit;
  std::string request = concat("width = ", unit * dice.from(1, 5), "\n");
  request += concat("height = ", unit * dice.from(1, 5), "\n");
  request += concat("prompt = '", words(dice.from(0, 30)), "'\n");
  request += concat("max_sequence_length = ", dice.from(1, 40), "\n");
  request += concat("negative_prompt = '", words(dice.from(0, 4)), " '\n");
  request += concat(twin.frame_unit > 0 ? "guidance_scale = " : "true_cfg_scale = ",
                    dice.one_in(4) ? 1 : 3, "\n");
  if (twin.frame_unit > 0) {
    request += concat("num_frames = ", 1 + twin.frame_unit * dice.from(0, 2), "\n");
  }
  if (dice.one_in(4)) {
    request += concat("[vae]\ntiled = true\ntile_size = [", 2 * unit, ", ", 3 * unit,
                      "]\ntile_stride = [", unit, ", ", 2 * unit, "]\n");
  }
  nlohmann::json keys = keys_of(dice.arrangement(twin.heads));
  keys["overlap"] = dice.from(1, 3);
  SCOPED_TRACE(concat(twin.name, "\n", request));

  write_request(twin.name, request);
  const nlohmann::json measured = expect_as_one_rank(on(keys))["ranks"];
  const nlohmann::json planned = plan(on(keys))["ranks"];
  ASSERT_EQ(measured.size(), keys["ranks"]);
  for (size_t rank = 0; rank < measured.size(); ++rank) {
    EXPECT_EQ(planned[rank]["sent_bytes"], measured[rank]["sent_bytes"])
        << keys << " rank " << rank;
    EXPECT_EQ(planned[rank]["weight_bytes"], measured[rank]["weight_bytes"])
        << keys << " rank " << rank;
  }
}

int case_count() {
  const char* count = std::getenv("WEFT_SWEEP_CASES");
  return count != nullptr ? std::stoi(count) : static_cast<int>(kTwins.size());
}

INSTANTIATE_TEST_SUITE_P(Meshes, Sweep, testing::Range(0, case_count()));

}  // namespace
}  // namespace weft::test
