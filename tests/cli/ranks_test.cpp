#include <csignal>
#include <thread>

#include "framework/launch/referee.h"
#include "tests/support/launch.h"
#include "weft/error.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kLongRequest =
    "[request]\nnum_inference_steps = 1000\nwidth = 1024\nheight = 512\n";

enum class Starter : std::uint8_t { weft, launcher };

/// Two ranks, of weft's own supervisor or of a launcher that only starts them.
class TwoRanks : public LaunchWorkspace {
 protected:
  virtual Starter starter() const = 0;

  void begin(const Arguments& more = {}) {
    Arguments arguments = {"run", "job.toml", "--set", "parallel.ulysses=2"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    if (starter() == Starter::launcher) {
      ranks = {start_rank(0, arguments), start_rank(1, arguments)};
    } else {
      supervisor = start(arguments);
    }
  }

  /// Returns once rank 0 has printed the text.
  void begin_and_await(const std::string& text) {
    begin();
    ASSERT_TRUE(prints(text, starter() == Starter::launcher ? "0" : ""));
    for (int rank = 0; rank < 2 && starter() == Starter::weft; ++rank) {
      ranks.push_back(children_of(supervisor, concat("WEFT_RANK=", rank)).at(0));
    }
  }

  void begin_long_run() {
    write_job(kLongRequest);
    begin_and_await("step 1/");
  }

  /// How each process that should tell of a failure ended. A launcher would kill the `victim`.
  std::vector<Finished> finish(int victim = -1) {
    if (starter() == Starter::weft) {
      return {wait_for(supervisor)};
    }
    std::vector<Finished> ends;
    for (int rank = 0; rank < 2; ++rank) {
      if (rank != victim) {
        ends.push_back(wait_for_rank(rank, ranks[rank]));
      }
    }
    if (victim >= 0) {
      kill(ranks[victim], SIGKILL);
      wait_for_rank(victim, ranks[victim]);
    }
    return ends;
  }

  void expect_end(int status, const std::vector<std::string>& words, int victim = -1) {
    for (const Finished& end : finish(victim)) {
      expect_failure(end, status, words);
      EXPECT_THAT(end.err, Not(HasSubstr("frame #")));
    }
  }

  void signal_all(int signal) const {
    for (const pid_t process : {supervisor, ranks[0], ranks[1]}) {
      if (process != 0) {
        kill(process, signal);
      }
    }
  }

  void TearDown() override {
    for (const pid_t rank : ranks) {
      EXPECT_TRUE(eventually([&] { return has_ended(rank); }));
    }
  }

  pid_t supervisor = 0;
  std::vector<pid_t> ranks;
};

class Failing : public TwoRanks, public testing::WithParamInterface<Starter> {
 protected:
  Starter starter() const override { return GetParam(); }
  const char* sign_of_death() const {
    return starter() == Starter::weft ? "died while denoising: Killed"
                                      : "went silent: it was killed";
  }
};

class Supervised : public TwoRanks {
 protected:
  Starter starter() const override { return Starter::weft; }
};

TEST_P(Failing, CtrlCStopsEveryRank) {
  ASSERT_NO_FATAL_FAILURE(begin_long_run());
  signal_all(SIGINT);
  expect_end(130, {"interrupted"});
}

TEST_P(Failing, SoDoesInterruptingOneThatIsBusy) {
  write_job();
  arrange_faults("0:denoising:hang");
  ASSERT_NO_FATAL_FAILURE(begin_and_await("hanging"));
  kill(ranks[0], SIGTERM);
  expect_end(130, {"interrupted"});
}

TEST_P(Failing, AKilledRankIsNamed) {
  ASSERT_NO_FATAL_FAILURE(begin_long_run());
  kill(ranks[1], SIGKILL);
  expect_end(1, {concat("rank 1 ", sign_of_death())}, 1);
}

TEST_P(Failing, SoIsTheFirstRank) {
  ASSERT_NO_FATAL_FAILURE(begin_long_run());
  kill(ranks[0], SIGKILL);
  expect_end(1, {concat("rank 0 ", sign_of_death())}, 0);
}

TEST_P(Failing, AStoppedRankIsNamed) {
  ASSERT_NO_FATAL_FAILURE(begin_long_run());
  kill(ranks[1], SIGSTOP);
  expect_end(1, {"rank 1 went silent", "stopped"}, 1);
}

TEST_P(Failing, SoIsAStoppedFirstRank) {
  ASSERT_NO_FATAL_FAILURE(begin_long_run());
  kill(ranks[0], SIGSTOP);
  expect_end(1, {"rank 0 went silent", "stopped"}, 0);
}

TEST_P(Failing, SuspendingTheWholeRunIsNoStall) {
  write_job(concat(kLongRequest, "[parallel]\ntimeout = ", Patience::kSilence.count()));
  ASSERT_NO_FATAL_FAILURE(begin_and_await("step 1/"));
  signal_all(SIGSTOP);
  std::this_thread::sleep_for(Patience::kSilence + std::chrono::seconds(1));
  for (const pid_t process : {supervisor, ranks[0], ranks[1]}) {  // the watchers first
    if (process != 0) {
      kill(process, SIGCONT);
    }
    std::this_thread::sleep_for(3 * kPulseInterval);
  }
  signal_all(SIGINT);
  expect_end(130, {"interrupted"});
}

TEST_P(Failing, ARankThatMakesNoProgressIsNamedAndNotTheOneThatWaitsForIt) {
  write_job("[parallel]\ntimeout = 5");
  arrange_faults("1:denoising:hang");
  begin();
  expect_end(1, {"rank 1 stalled while denoising", "5 s", "parallel.timeout"});
}

TEST_P(Failing, AFailedAllocationEndsEvenARankThatIsBusy) {
  write_job();
  arrange_faults("0:denoising:hang 1:denoising:allocate");
  begin();
  expect_end(1, {"rank 1 failed while denoising: out of memory"});
}

TEST_P(Failing, AFailedAllocationInDecodingLeavesLatentsThatGiveThePicture) {
  write_exact_job();
  arrange_faults("0:decoding:allocate");
  begin();
  for (const Finished& end : finish()) {
    EXPECT_EQ(end.status, 1);
    EXPECT_THAT(end.err, HasSubstr("rank 0 failed while decoding: out of memory"));
    EXPECT_THAT(end.err, HasSubstr("saved in out/picture.latents.safetensors"));
  }
  write_exact_job();
  ASSERT_EQ(
      weft({"decode", "job.toml", "out/picture.latents.safetensors", "-o", "late.safetensors"})
          .status,
      0);
  expect_one_ranks_picture("late.safetensors");
}

INSTANTIATE_TEST_SUITE_P(Ranks, Failing, testing::Values(Starter::weft, Starter::launcher),
                         [](const auto& info) {
                           return info.param == Starter::weft ? "supervised" : "launched";
                         });

TEST_F(Supervised, InterruptingTheSupervisorStopsEveryRank) {
  ASSERT_NO_FATAL_FAILURE(begin_long_run());
  kill(supervisor, SIGINT);
  expect_end(130, {"interrupted"});
}

TEST_F(Supervised, RanksDieWithTheirSupervisor) {
  set_variable("TMPDIR", path(""));  // a killed supervisor cannot remove its folder
  ASSERT_NO_FATAL_FAILURE(begin_long_run());
  kill(supervisor, SIGKILL);
  EXPECT_EQ(wait_for(supervisor).status, -SIGKILL);
}

class ARankThatContinuesTooLate : public LaunchWorkspace {
 protected:
  ARankThatContinuesTooLate() { write_job(kLongRequest); }

  void expect_it_to_say_so_if_stopped_after(const std::string& words) const {
    const pid_t leader = start_rank(0, {"run", "job.toml"});
    const pid_t follower = start_rank(1, {"run", "job.toml"});
    ASSERT_TRUE(prints(words, "0"));
    kill(leader, SIGSTOP);
    expect_failure(wait_for_rank(1, follower), 1, {"rank 0 went silent"});
    kill(leader, SIGCONT);
    expect_failure(wait_for_rank(0, leader), 1, {"rank 0 had been stopped"});
  }
};

TEST_F(ARankThatContinuesTooLate, SaysThatItWasStopped) {
  expect_it_to_say_so_if_stopped_after("step 1/");
}

TEST_F(ARankThatContinuesTooLate, SaysSoEvenIfNoCollectiveFailsToHastenTheRuling) {
  arrange_faults("0:denoising:hang");
  expect_it_to_say_so_if_stopped_after("hanging");
}

TEST_F(Workspace, CtrlCStopsOneRank) {
  write_job(kLongRequest);
  const pid_t process = start({"run", "job.toml"});
  ASSERT_TRUE(prints("step 1/"));
  EXPECT_THAT(children_of(process), testing::IsEmpty());
  kill(process, SIGINT);
  expect_failure(wait_for(process), 130, {"interrupted"});
}

}  // namespace
}  // namespace weft::test
