#include <nlohmann/json.hpp>

#include "framework/sampling/flow_match_euler.h"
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

}  // namespace
}  // namespace weft::test
