#include <ATen/ops/tensor.h>

#include <nlohmann/json.hpp>

#include "framework/sampling/flow_match_euler.h"
#include "framework/sampling/seeded_noise.h"
#include "framework/sampling/unipc.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

TEST(FlowMatchEuler, EveryOptionGivesDiffusersTimesteps) {
  const nlohmann::json reference = read_json(references() / "schedules.json");
  ASSERT_FALSE(reference["cases"].empty());
  for (const nlohmann::json& each : reference["cases"]) {
    Warnings warnings;
    const FlowMatchEuler scheduler({each["config"], ""}, {reference["sigmas"], reference["tokens"]},
                                   warnings);
    EXPECT_THAT(
        scheduler.timesteps(),
        testing::Pointwise(testing::FloatNear(1e-3), each["timesteps"].get<std::vector<float>>()))
        << each["config"];
    EXPECT_THAT(warnings, testing::IsEmpty());
  }
}

TEST(FlowMatchEuler, OneStepWithATerminalShiftStartsFromPureNoise) {
  Warnings warnings;
  const FlowMatchEuler scheduler({{{"shift_terminal", 0.02}, {"shift", 3}}, ""}, {{1.0}, 256},
                                 warnings);
  EXPECT_THAT(scheduler.timesteps(), testing::ElementsAre(1000));
}

TEST(UniPc, EveryOptionFollowsDiffusersPath) {
  const nlohmann::json cases = read_json(references() / "unipc.json")["cases"];
  ASSERT_FALSE(cases.empty());
  const auto tensor = [](const nlohmann::json& row) {
    return at::tensor(row.get<std::vector<float>>());
  };
  for (const nlohmann::json& each : cases) {
    const auto timesteps = each["timesteps"].get<std::vector<float>>();
    Warnings warnings;
    UniPc scheduler({each["config"], ""}, {std::vector(timesteps.size(), 1.0), 256, Spacing::own},
                    warnings);
    EXPECT_EQ(scheduler.timesteps(), timesteps) << each["config"];

    SeededNoise noise({}, {});
    Tensor latents = tensor(each["path"][0]);
    for (int64_t step = 0; step < std::ssize(timesteps); ++step) {
      latents = scheduler.step(step, tensor(each["predictions"][step]), latents, noise);
      EXPECT_LT(max_difference(latents, tensor(each["path"][step + 1])), 1e-5)
          << each["config"] << " at step " << step;
    }
  }
}

}  // namespace
}  // namespace weft::test
