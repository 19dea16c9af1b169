#include <gmock/gmock.h>

#include <map>

#include "framework/launch/launcher.h"
#include "framework/launch/referee.h"
#include "weft/error.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using Variables = std::map<std::string, std::string>;

const Variables kTorchrun = {{"RANK", "5"},           {"WORLD_SIZE", "8"},
                             {"LOCAL_RANK", "1"},     {"LOCAL_WORLD_SIZE", "4"},
                             {"MASTER_ADDR", "head"}, {"MASTER_PORT", "29500"}};
const Variables kSrun = {{"SLURM_PROCID", "2"},  {"SLURM_STEP_NUM_TASKS", "4"},
                         {"SLURM_LOCALID", "0"}, {"SLURM_STEP_NODELIST", "r[2-3]n[07-09,12],x1"},
                         {"SLURM_JOB_ID", "77"}, {"SLURM_STEP_ID", "0"}};

std::optional<Launch> launch_with(const Variables& base, Variables changes = {},
                                  bool terminal = false) {
  changes.insert(base.begin(), base.end());
  const auto environment = [&](const std::string& name) {
    return changes[name].empty() ? std::nullopt : std::optional(changes[name]);
  };
  return find_launch(environment, terminal);
}

TEST(Launchers, TheInnermostOneCounts) {
  const Launch launch = launch_with(kSrun, kTorchrun).value();
  EXPECT_EQ(std::tuple(launch.rank, launch.size, launch.local_rank, launch.host, launch.port),
            std::tuple(5, 8, 1, "head", 29500));
  Variables alone = kTorchrun;
  alone["WORLD_SIZE"] = "1";
  EXPECT_FALSE(launch_with(kSrun, alone));
}

TEST(Launchers, SlurmsRanksMeetOnTheFirstNodeAtAPortOfTheStep) {
  const Launch launch = launch_with(kSrun).value();
  EXPECT_EQ(launch.host, "r2n07");
  EXPECT_EQ(launch.port, launch_with(kSrun, {{"SLURM_PROCID", "0"}}).value().port);
  EXPECT_NE(launch.port, launch_with(kSrun, {{"SLURM_STEP_ID", "1"}}).value().port);
}

TEST(Launchers, InheritedVariablesMakeNoRank) {
  EXPECT_FALSE(launch_with(kSrun, {{"SLURM_STEP_NUM_TASKS", ""}, {"SLURM_NTASKS", "4"}}));
  EXPECT_FALSE(launch_with(kSrun, {{"SLURM_PTY_PORT", "4000"}}, /*terminal=*/true));
  EXPECT_TRUE(launch_with(kSrun, {{"SLURM_PTY_PORT", "4000"}}, /*terminal=*/false));
  EXPECT_FALSE(launch_with(kTorchrun, {{"LOCAL_RANK", ""}}));
  EXPECT_FALSE(launch_with(kTorchrun, {{"MASTER_ADDR", ""}}));
  EXPECT_FALSE(launch_with(kTorchrun, {{"WEFT_LAUNCHER", "none"}}));
}

TEST(Launchers, ABadVariableIsNamed) {
  const auto expect_refusal = [](const Variables& base, const Variables& changes,
                                 const char* words) {
    EXPECT_THAT([&] { launch_with(base, changes); },
                testing::ThrowsMessage<InputError>(HasSubstr(words)));
  };
  expect_refusal(kTorchrun, {{"RANK", "8"}}, "RANK: expected a number from 0 to 7, found 8");
  expect_refusal(kTorchrun, {{"MASTER_PORT", "80x"}}, "MASTER_PORT");
  expect_refusal(kTorchrun, {{"WEFT_LAUNCHER", "off"}}, "WEFT_LAUNCHER");
  expect_refusal({{"PMI_RANK", "0"}, {"PMI_SIZE", "2"}, {"MPI_LOCALRANKID", "0"}}, {},
                 "set MASTER_ADDR");
}

/// Three ranks that have arrived, on a clock that the test moves.
class Refereeing : public testing::Test {
 protected:
  /// The ruling's message, if there is one within this time. All ranks beat but the `silent` one.
  std::string ruling_within(Referee::Time time, size_t silent = 3) {
    for (const auto end = now_ + time; now_ < end; now_ += kPulseInterval) {
      for (size_t rank = 0; rank < pulses.size(); ++rank) {
        pulses[rank].beats += rank == silent ? 0 : 1;
      }
      if (const auto ruling = referee_.judge(pulses, now_)) {
        return ruling->message;
      }
    }
    return "none";
  }

  std::vector<Pulse> pulses{3, {.beats = 1, .progress = 1}};

 private:
  Referee referee_{3, {300s, 60s}, "gone"};
  Referee::Time now_{};
};

TEST_F(Refereeing, RanksMayWaitForEverForOneThatAdvances) {
  pulses[1].waits = pulses[2].waits = true;
  for (int round = 0; round < 5; ++round, ++pulses[0].progress) {
    EXPECT_EQ(ruling_within(59s), "none");
  }
  EXPECT_THAT(ruling_within(61s), HasSubstr("rank 0 stalled"));
}

TEST_F(Refereeing, RanksThatAllWaitHaveStalled) {
  pulses.assign(3, {.progress = 1, .waits = true});
  EXPECT_THAT(ruling_within(61s), HasSubstr("all ranks waited for each other"));
}

TEST_F(Refereeing, ALostConnectionIsBlamedOnlyIfNoCauseShows) {
  pulses[0].ended = true;
  pulses[0].outcome = {Outcome::kPeerLost, "reset"};
  EXPECT_EQ(ruling_within(2s), "none");
  EXPECT_EQ(ruling_within(2s), "rank 0 failed: reset");
  pulses[2].outcome = {Outcome::kFailed, "on fire"};
  EXPECT_EQ(ruling_within(1s), "rank 2 failed: on fire");
}

TEST_F(Refereeing, ALaunchersSignalDoesNotHideTheDeathThatCausedIt) {
  pulses.assign(3, {.beats = 1, .progress = 1, .waits = true});
  pulses[0].interrupted = pulses[1].interrupted = true;
  EXPECT_EQ(ruling_within(3s, /*silent=*/2), "rank 2 went silent: gone");
}

TEST_F(Refereeing, SilenceEndsTheRunWithinTenSecondsAndWithTheAdvice) {
  pulses[0].advice = "; decode it";
  EXPECT_EQ(ruling_within(6s, /*silent=*/1), "none");
  EXPECT_EQ(ruling_within(2s, /*silent=*/1), "rank 1 went silent: gone; decode it");
}

}  // namespace
}  // namespace weft::test
