#include <csignal>
#include <fstream>

#include "tests/support/workspace.h"
#include "weft/error.h"
#include "weft/files.h"

namespace weft::test {
namespace {

/// The state and the parent of a process; 'X' if it is gone.
std::pair<char, pid_t> status_of(const std::string& process) {
  std::string skipped;
  std::pair<char, pid_t> status{'X', 0};
  std::ifstream("/proc/" + process + "/stat") >> skipped >> skipped >> status.first >>
      status.second;
  return status;
}

/// A run that is far from finished.
class LongRun : public Workspace {
 protected:
  void begin(int rank_count) {
    write_job("[request]\nnum_inference_steps = 1000\nwidth = 1024\nheight = 512");
    process = start({"run", "job.toml", "--ranks", std::to_string(rank_count)});
    ASSERT_TRUE(
        eventually([&] { return read_file(path("stderr")).find("step 1/") != std::string::npos; }));
    for (const fs::path& entry : fs::directory_iterator("/proc")) {
      if (status_of(entry.filename()).second == process) {
        ranks.push_back(std::stoi(entry.filename()));
      }
    }
    ASSERT_EQ(ranks.size(), rank_count == 1 ? 0 : rank_count);
  }

  void TearDown() override {
    for (const pid_t rank : ranks) {
      EXPECT_TRUE(eventually([&] {
        return std::string("XZ").find(status_of(std::to_string(rank)).first) != std::string::npos;
      }));
    }
  }

  pid_t process = 0;
  std::vector<pid_t> ranks;
};

TEST_F(LongRun, CtrlCStopsOneRank) {
  ASSERT_NO_FATAL_FAILURE(begin(1));
  kill(process, SIGINT);
  expect_failure(wait_for(process), 130, {"interrupted"});
}

TEST_F(LongRun, CtrlCStopsEveryRank) {
  ASSERT_NO_FATAL_FAILURE(begin(2));
  kill(process, SIGINT);
  expect_failure(wait_for(process), 130, {"interrupted"});
}

TEST_F(LongRun, AKilledRankIsNamedAndEndsTheRun) {
  ASSERT_NO_FATAL_FAILURE(begin(2));
  const bool is_second =
      read_file(concat("/proc/", ranks[0], "/environ")).find("WEFT_RANK=1") != std::string::npos;
  kill(ranks[is_second ? 0 : 1], SIGKILL);
  expect_failure(wait_for(process), 1, {"rank 1 died"});
}

TEST_F(LongRun, RanksDieWithTheirSupervisor) {
  set_variable("TMPDIR", path(""));  // a killed supervisor cannot remove its folder
  begin(2);
  kill(process, SIGKILL);
  EXPECT_EQ(wait_for(process).status, -SIGKILL);
}

}  // namespace
}  // namespace weft::test
