#include "framework/launch/supervisor.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "framework/launch/interrupt.h"
#include "framework/system/child_process.h"
#include "weft/error.h"

namespace weft {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// Nothing before the rank has written one, or while it does.
std::optional<Pulse> read_pulse(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(stream), {});
  try {
    return Pulse::decode(bytes);
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

bool is_stopped(pid_t process) {
  siginfo_t info{};
  return waitid(P_PID, process, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

Outcome outcome_of(int wait_status, const Outcome& last_words) {
  if (interrupt_requested()) {
    return {Outcome::kInterrupted};  // it may have come too early for the rank to catch it
  }
  if (WIFSIGNALED(wait_status)) {
    const int signal = WTERMSIG(wait_status);
    return {Outcome::kDied,
            concat(strsignal(signal), signal == SIGKILL ? " (out of memory?)" : "")};
  }
  const int status = WEXITSTATUS(wait_status);
  return status == last_words.status ? last_words
                                     : Outcome{Outcome::kDied, concat("exit status ", status)};
}

}  // namespace

Supervisor::Supervisor(const Muster& muster, const nlohmann::json& decisions)
    : first_(muster.first),
      pulses_(muster.count),
      referee_(muster.count, {std::max(muster.timeout, Patience::kUsualArrival), muster.timeout},
               "its process is stopped") {
  std::ofstream stream(folder_.decisions(), std::ios::binary);
  nlohmann::json::to_cbor(decisions, stream);
  if (!stream.flush()) {
    throw std::runtime_error("cannot write " + folder_.decisions().string());
  }
  keep_statuses_of_children();
  try {
    for (int64_t rank = 0; rank < muster.count; ++rank) {
      processes_.push_back(start(rank, muster));
    }
  } catch (const std::system_error&) {
    end_ranks();
    throw;
  }
}

void Supervisor::end_ranks() const {
  signal_ranks(SIGKILL);
  for (size_t rank = 0; rank < processes_.size(); ++rank) {
    if (!pulses_[rank].ended) {
      waitpid(processes_[rank], nullptr, 0);
    }
  }
}

void Supervisor::signal_ranks(int signal) const {
  for (size_t rank = 0; rank < processes_.size(); ++rank) {
    if (!pulses_[rank].ended) {
      kill(processes_[rank], signal);
    }
  }
}

pid_t Supervisor::start(int64_t rank, Muster muster) const {
  std::vector<std::string> environment = {concat(RunFolder::kVariable, "=", folder_.path.string()),
                                          concat(RunFolder::kRankVariable, "=", first_ + rank),
                                          concat(RunFolder::kSizeVariable, "=", muster.total)};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    environment.emplace_back(*variable);
  }
  const std::vector<char*> argv = null_terminated(muster.arguments);
  const std::vector<char*> envp = null_terminated(environment);
  const pid_t supervisor = getpid();
  const pid_t process = fork();
  if (process < 0) {
    throw std::system_error(errno, std::generic_category(), concat("cannot start rank ", rank));
  }
  if (process == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!muster.lines.empty()) {
      dup2(muster.lines[rank], STDIN_FILENO);
      closefrom(STDERR_FILENO + 1);  // the files of a program that embeds the engine
      std::signal(SIGINT, SIG_IGN);
      std::signal(SIGTERM, SIG_IGN);
    }
    if (getppid() == supervisor) {
      execve(muster.program.c_str(), argv.data(), envp.data());
    }
    _exit(Outcome::kFailed);
  }
  return process;
}

void Supervisor::take_pulse(int64_t rank) {
  Pulse& pulse = pulses_[rank];
  int wait_status = 0;
  const bool ended = waitpid(processes_[rank], &wait_status, WNOHANG) != 0;
  // The kernel's word stands for the rank's own beats, which a loaded machine could delay.
  const int64_t beats = pulse.beats + (pulse.beats > 0 && is_stopped(processes_[rank]) ? 0 : 1);
  pulse = read_pulse(folder_.pulse(first_ + rank)).value_or(pulse);
  pulse.beats = beats;
  pulse.interrupted = pulse.interrupted || interrupt_requested();
  pulse.ended = ended;
  pulse.outcome = ended ? outcome_of(wait_status, pulse.outcome) : Outcome();
}

std::optional<Outcome> Supervisor::examine(bool have_work) {
  for (int64_t rank = 0; rank < std::ssize(pulses_); ++rank) {
    if (!pulses_[rank].ended) {
      take_pulse(rank);
    }
  }
  if (!have_work) {
    referee_.excuse(clock_.now());
  }
  return referee_.judge(pulses_, clock_.now());
}

Outcome Supervisor::run() {
  for (bool passed_on = false;; std::this_thread::sleep_for(25ms)) {
    if (interrupt_requested() && !std::exchange(passed_on, true)) {
      signal_ranks(SIGTERM);
      signal_ranks(SIGCONT);
    }
    if (const auto outcome = examine()) {
      return *outcome;
    }
  }
}

}  // namespace weft
