#include <boost/algorithm/string/replace.hpp>
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "framework/launch/machine.h"
#include "tests/support/launch.h"
#include "tests/support/tensors.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Arguments kRun = {"run", "job.toml"};

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class Launched : public LaunchWorkspace {
 protected:
  Launched() { write_exact_job(); }

  void expect_success_with(const std::function<Arguments(int)>& variables) const {
    const pid_t follower = start_rank(1, variables(1), kRun + Arguments{"--report", "1.json"});
    const pid_t leader = start_rank(0, variables(0), kRun + Arguments{"--report", "0.json"});
    const Finished first = wait_for_rank(0, leader);
    const Finished second = wait_for_rank(1, follower);
    ASSERT_EQ(first.status, 0) << first.err;
    EXPECT_EQ(first.out, "out/picture.safetensors\n");
    EXPECT_EQ(std::tuple(second.status, second.out, second.err), std::tuple(0, "", ""));
    EXPECT_EQ(read_json(path("0.json"))["plan"]["ranks"], 2);
    EXPECT_FALSE(fs::exists(path("1.json")));
    expect_one_ranks_picture();
  }

  /// Both ranks refuse, before any weight is loaded, if rank 1 has these arguments too.
  void expect_refusal(const Arguments& extra, const std::vector<std::string>& words) const {
    for (const Finished& rank : run_ranks(kRun, kRun + extra)) {
      expect_failure(rank, 2, words);
      EXPECT_THAT(rank.err, testing::Not(HasSubstr("loaded")));
    }
  }

  void copy_model_to(const std::string& folder) const {
    fs::copy(references() / "dev", path(folder), fs::copy_options::recursive);
  }
};

TEST_F(Launched, BySlurmsVariables) {
  expect_success_with([&](int rank) -> Arguments {
    return {concat("SLURM_PROCID=", rank),
            "SLURM_LOCALID=0",
            "SLURM_STEP_NUM_TASKS=2",
            "SLURM_STEP_TASKS_PER_NODE=1(x2)",
            "SLURM_STEP_NODELIST=127.0.0.[1-2]",
            "MASTER_PORT=" + port};
  });
}

TEST_F(Launched, ByOpenMpisVariables) {
  expect_success_with([&](int rank) -> Arguments {
    return {concat("OMPI_COMM_WORLD_RANK=", rank), concat("OMPI_COMM_WORLD_LOCAL_RANK=", rank),
            "OMPI_COMM_WORLD_SIZE=2", "OMPI_COMM_WORLD_LOCAL_SIZE=2", "PMIX_NAMESPACE=" + port};
  });
}

TEST_F(Launched, ByMpichsVariables) {
  expect_success_with([&](int rank) -> Arguments {
    return {concat("PMI_RANK=", rank), "MPI_LOCALRANKID=0",     "PMI_SIZE=2",
            "MPI_LOCALNRANKS=1",       "MASTER_ADDR=localhost", "MASTER_PORT=" + port};
  });
}

TEST_F(Launched, RanksShareOutTheCoresUnlessTheUserChoseTheirThreads) {
  const auto device_with = [&](const std::string& threads) {
    set_variable("OMP_NUM_THREADS", threads);
    const Arguments bench = {"bench", "job.toml", "--json", "--repeat", "1"};
    return nlohmann::json::parse(run_ranks(bench, bench)[0].out)["device"].get<std::string>();
  };
  EXPECT_THAT(device_with("1"), HasSubstr(concat("(", std::max(1, usable_cores() / 2), " thread")));
  EXPECT_THAT(device_with("2"), HasSubstr(concat("(", std::min(2, usable_cores()), " thread")));
}

TEST_F(Launched, AllFollowRankZerosSeedsAndSkipsWhateverTheirOwnFilesSay) {
  write_exact_job("[scheduler]\nstochastic_sampling = true\n[[request]]\nwidth = 64\n[[request]]");
  const std::string job = boost::replace_first_copy(read_file(path("job.toml")), "seed = 7", "");
  write("job.toml", job);
  write("out/picture.safetensors", "finished");
  write("elsewhere/job.toml", job);
  write("elsewhere/out/picture-1.safetensors", "only here");
  copy_model_to("elsewhere/copy");
  write("elsewhere/copy/README.md", "not part of the model");
  const auto ranks =
      run_ranks({"run", "job.toml", "--resume", "--report", "report.json"},
                {"run", "elsewhere/job.toml", "--resume", "--model", "elsewhere/copy"});
  ASSERT_EQ(ranks[0].out, "out/picture-1.safetensors\n") << ranks[0].err;
  EXPECT_THAT(names_in("elsewhere/out"), ElementsAre("picture-1.safetensors"));

  const auto seed = read_json(path("report.json"))["requests"][0]["seed"];
  write_exact_job("[scheduler]\nstochastic_sampling = true");
  ASSERT_EQ(run_job({"--set", concat("request.seed=", seed), "-o", "one.safetensors"}).status, 0);
  EXPECT_LT(max_difference(read_tensor(path("out/picture-1.safetensors"), "pixels"),
                           read_tensor(path("one.safetensors"), "pixels")),
            1e-4);
}

TEST_F(Launched, WithNothingToResumeAllRanksSucceed) {
  write("out/picture.safetensors", "finished");
  for (const Finished& rank : run_ranks(kRun + Arguments{"--resume"}, kRun)) {
    EXPECT_EQ(std::tuple(rank.status, rank.out), std::tuple(0, "")) << rank.err;
  }
}

TEST_F(Launched, OnlyRankZeroDecodes) {
  ASSERT_EQ(run_job().status, 0);
  const Arguments decode = {"decode", "job.toml", "out/picture.safetensors", "-o", "again/a.png"};
  EXPECT_EQ(run_ranks(decode, decode)[1].status, 0);
  EXPECT_THAT(names_in("again"), ElementsAre("a.png"));
}

TEST_F(Launched, AJobForAnotherNumberOfRanksIsRefusedWithBothNumbers) {
  for (const char* key : {"parallel.ranks=4", "parallel.tensor=4"}) {
    const Arguments run = kRun + Arguments{"--set", key};
    for (const Finished& rank : run_ranks(run, run)) {
      expect_failure(rank, 2, {" 4, but torchrun started 2 ranks"});
    }
  }
}

TEST_F(Launched, AnotherJobIsRefusedWithItsKey) {
  expect_refusal({"--set", "defaults.width=96"},
                 {"rank 1: its job", "defaults.width is 96, but 80 on rank 0"});
}

TEST_F(Launched, OneRanksBadInputIsToldByAll) {
  expect_refusal({"--set", "paralel.ranks=2"}, {"rank 1: ", "paralel"});
  expect_refusal({"--model", "nowhere"}, {"rank 1: ", "nowhere is not a folder"});
}

TEST_F(Launched, AnotherSetOfPluginsIsRefused) {
  expect_refusal({"--plugin-dir", test_plugin_folder("faulty_device")},
                 {"rank 1: its installation", "the plugin faulty", "absent on rank 0"});
}

TEST_F(Launched, AnotherConfigOrTokenizerIsRefused) {
  copy_model_to("copy");
  auto config = read_json(path("copy/vae/config.json"));
  config["scaling_factor"] = 0.25;
  write("copy/vae/config.json", config.dump());
  std::ofstream(path("copy/tokenizer/vocab.json"), std::ios::app) << "\n";
  expect_refusal({"--model", "copy"}, {"rank 1: its model", "tokenizer/vocab.json is ",
                                       "vae/config.json: scaling_factor is 0.25"});
}

TEST_F(Launched, OtherValuesInOneTensorAreRefused) {
  copy_model_to("copy");
  const std::string file = "copy/vae/diffusion_pytorch_model.safetensors";
  const std::string name = "decoder.conv_in.weight";
  std::string weights = read_file(path(file));
  const Tensor tensor = read_tensor(path(file), name);
  const std::string_view values(static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes());
  write(file, weights.replace(weights.find(values), values.size(), values.size(), '\0'));
  expect_refusal({"--model", "copy"}, {"rank 1: its model", "tensor " + name + " of vae"});
}

TEST_F(Launched, ARankThatNeverArrivesIsNamed) {
  const Arguments run = kRun + Arguments{"--set", "parallel.timeout=1"};
  expect_failure(wait_for_rank(0, start_rank(0, run)), 1,
                 {"rank 1 of 2 did not arrive within 1 s"});
  expect_failure(wait_for_rank(1, start_rank(1, run)), 1,
                 {"rank 0 did not arrive within 1 s at 127.0.0.1:" + port});
}

TEST_F(Launched, APortThatIsTakenIsNamed) {
  const pid_t waiting = start_rank(0, kRun);
  EXPECT_TRUE(eventually([&] {
    const std::string listener = concat(":", std::hex, std::uppercase, std::stoi(port), " ");
    return read_file("/proc/net/tcp").contains("0100007F" + listener);
  }));
  expect_failure(wait_for_rank(1, start_rank(1, variables_of(0), kRun)), 1,
                 {"cannot listen on port " + port, "MASTER_PORT"});
  kill(waiting, SIGINT);
  expect_failure(wait_for_rank(0, waiting), 130, {"interrupted"});
}

TEST_F(Launched, AnUnknownInterfaceIsRefused) {
  set_variable("GLOO_SOCKET_IFNAME", "none7");
  expect_refusal({}, {"GLOO_SOCKET_IFNAME", "none7"});
}

TEST_F(Launched, ABatchScriptsRunStartsItsOwnRanks) {
  const Arguments inherited = {"SLURM_PROCID=0", "SLURM_LOCALID=0",       "SLURM_NTASKS=8",
                               "RANK=3",         "MASTER_ADDR=127.0.0.1", "MASTER_PORT=" + port,
                               "WORLD_SIZE=8"};
  const Finished run = wait_for_rank(0, start_rank(0, inherited, kRun + Arguments{"--ranks", "2"}));
  ASSERT_EQ(run.status, 0) << run.err;
  expect_one_ranks_picture();
}

/// Runs under the real torchrun.
class Torchrun : public Launched {
 protected:
  void SetUp() override {
    if (wait_for(spawn({WEFT_PYTHON, "--version"})).status != 0) {
      GTEST_SKIP() << "needs " WEFT_PYTHON;
    }
  }

  static Arguments torchrun(const Arguments& options) {
    return Arguments{WEFT_PYTHON, "-m", "torch.distributed.run", "--no-python"} + options;
  }
  Arguments two_here() const {
    return torchrun({"--nproc-per-node=2", "--master-addr=127.0.0.1", "--master-port=" + port});
  }
  Arguments weft_run() const { return Arguments{program()} + kRun; }
};

TEST_F(Torchrun, ARestartForgetsTheAttemptThatFailed) {
  arrange_faults("1:denoising:allocate");
  const Finished run = wait_for(
      spawn(two_here() +
            Arguments{"--max-restarts=1", "sh", "-c",
                      R"([ $TORCHELASTIC_RESTART_COUNT = 0 ] || unset WEFT_TEST_FAULTS; exec "$@")",
                      "sh"} +
            weft_run()));
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.err, HasSubstr("rank 1 failed while denoising: out of memory"));
  expect_one_ranks_picture();
}

TEST_F(Torchrun, RanksDieWithIt) {
  arrange_faults("0:denoising:hang");
  const pid_t launcher = spawn(two_here() + weft_run());
  ASSERT_TRUE(prints("hanging"));
  const std::vector<pid_t> ranks = children_of(launcher, "WORLD_SIZE=2");
  kill(launcher, SIGKILL);
  wait_for(launcher);
  EXPECT_EQ(ranks.size(), 2);
  EXPECT_TRUE(eventually([&] { return std::ranges::all_of(ranks, has_ended); }));
  EXPECT_TRUE(prints("the process that started it has ended"));
}

/// Two network namespaces, joined by a cable and to nothing else.
class TwoMachines : public Torchrun {
 protected:
  void SetUp() override {
    Torchrun::SetUp();
    const Finished made = shell(R"(
      ip netns add $0 && ip netns add $1 &&
      ip -n $0 link add cable type veth peer name cable netns $1 &&
      ip -n $0 address add 10.99.0.1/24 dev cable && ip -n $1 address add 10.99.0.2/24 dev cable &&
      for name in $0 $1; do ip -n $name link set lo up && ip -n $name link set cable up; done)");
    if (made.status != 0) {
      GTEST_SKIP() << "needs network namespaces, and so root and iproute2: " << made.err;
    }
  }
  void TearDown() override { shell("ip netns delete $0; ip netns delete $1"); }

  static std::string machine(int index) { return concat("weft-", getpid(), "-", index); }
  static Arguments on_machine(int index) { return {"ip", "netns", "exec", machine(index)}; }
  Finished shell(const std::string& script) const {
    return wait_for(spawn({"sh", "-c", script, machine(0), machine(1)}));
  }

  /// Without torchrun, and with the master known to its own machine by a loopback address.
  pid_t start_plainly(int rank) const {
    return start_rank(rank,
                      variables_of(rank) +
                          Arguments{"LOCAL_RANK=0", "LOCAL_WORLD_SIZE=1",
                                    rank == 0 ? "MASTER_ADDR=127.0.1.1" : "MASTER_ADDR=10.99.0.1"} +
                          on_machine(rank),
                      kRun);
  }
};

TEST_F(TwoMachines, TorchrunGivesOneRanksPicture) {
  std::vector<pid_t> launchers;
  for (const int node : {0, 1}) {
    launchers.push_back(spawn(on_machine(node) +
                                  torchrun({"--nnodes=2", concat("--node-rank=", node),
                                            "--nproc-per-node=2", "--master-addr=10.99.0.1"}) +
                                  weft_run() + Arguments{"--report", "report.json"},
                              std::to_string(node)));
  }
  for (const int node : {0, 1}) {
    const Finished run = wait_for_rank(node, launchers[node]);
    EXPECT_EQ(run.status, 0) << run.err;
  }
  EXPECT_EQ(read_json(path("report.json"))["ranks"].size(), 4);
  expect_one_ranks_picture();
}

TEST_F(TwoMachines, ACutCableEndsTheRunOnBothSides) {
  write_job("[request]\nnum_inference_steps = 1000\nwidth = 1024\nheight = 512");
  const pid_t leader = start_plainly(0);
  const pid_t follower = start_plainly(1);
  EXPECT_TRUE(prints("step 1/", "0"));
  EXPECT_EQ(shell("ip -n $1 link set cable down").status, 0);
  expect_failure(wait_for_rank(0, leader), 1, {"rank 1 went silent", "cannot be reached"});
  expect_failure(wait_for_rank(1, follower), 1, {"rank 0 went silent", "cannot be reached"});
}

}  // namespace
}  // namespace weft::test
