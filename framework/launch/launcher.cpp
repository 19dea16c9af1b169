#include "framework/launch/launcher.h"

#include <algorithm>
#include <array>
#include <boost/crc.hpp>
#include <regex>

#include "framework/system/text.h"
#include "weft/settings.h"

namespace weft {
namespace {

/// A launcher's names for its variables. It counts as present if it has set the first three.
struct Convention {
  std::string_view launcher;
  const char* rank;
  const char* size;
  const char* local_rank;
  const char* local_size;  // Slurm's is a list, which is one number on one machine
};

// The innermost comes first: srun may start torchrun, and mpirun starts its helpers through srun.
constexpr std::array<Convention, 4> kConventions = {{
    {"torchrun", "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"},
    {"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"mpirun", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"},
}};

int64_t read_number(const Environment& environment, const char* name, Bounds<int64_t> bounds) {
  const std::string text = environment(name).value_or("");
  const int64_t number = number_in<int64_t>(text).value_or(-1);
  if (number < bounds.min || number > bounds.max) {
    throw InputError(name, ": expected a number from ", bounds.min, " to ", bounds.max, ", found ",
                     text);
  }
  return number;
}

bool is_present(const Convention& convention, const Environment& environment, bool terminal) {
  if (!environment(convention.rank) || !environment(convention.size) ||
      !environment(convention.local_rank)) {
    return false;
  }
  if (terminal && environment("SLURM_PTY_PORT") && !environment("TORCHELASTIC_RUN_ID")) {
    return false;  // the shell of `srun --pty`, whose other tasks do not run weft
  }
  return convention.launcher != "torchrun" ||
         (environment("MASTER_ADDR") && environment("MASTER_PORT"));
}

/// "gpu07" of "gpu[07-09,12],login1".
std::string first_host(const std::string& list) {
  const std::string names = std::regex_replace(list, std::regex(R"(\[(\d+)[^\]]*\])"), "$1");
  return names.substr(0, names.find(','));
}

std::string host_of(const Launch& launch, const Environment& environment) {
  if (launch.one_machine && !launch.has_store) {
    return "127.0.0.1";
  }
  if (const auto given = environment("MASTER_ADDR")) {
    return *given;
  }
  if (const auto list = environment("SLURM_STEP_NODELIST"); list && launch.launcher == "srun") {
    return first_host(*list);
  }
  throw InputError(launch.launcher, " started ", launch.size,
                   " ranks on several machines; set MASTER_ADDR to the address of rank 0's");
}

/// Unless one is given, a port that differs from run to run, below those that Linux hands out.
uint16_t port_of(const Launch& launch, const Environment& environment) {
  if (environment("MASTER_PORT")) {
    return read_number(environment, "MASTER_PORT", {1, 65535});
  }
  boost::crc_32_type run;
  for (const char* name :
       {"SLURM_JOB_ID", launch.launcher == "srun" ? "SLURM_STEP_ID" : "PMIX_NAMESPACE"}) {
    const std::string value = environment(name).value_or("") + "/";
    run.process_bytes(value.data(), value.size());
  }
  return 20000 + run.checksum() % 10000;
}

std::optional<Launch> read_launch(const Convention& convention, const Environment& environment) {
  const int64_t size = read_number(environment, convention.size, {1, 1 << 20});
  if (size == 1) {
    return std::nullopt;
  }
  const bool is_torchrun = convention.launcher == "torchrun";
  const auto threads = environment("OMP_NUM_THREADS");
  Launch launch{.launcher = std::string(convention.launcher),
                .rank = read_number(environment, convention.rank, {0, size - 1}),
                .size = size,
                .local_rank = read_number(environment, convention.local_rank, {0, size - 1}),
                .one_machine = environment(convention.local_size) == std::to_string(size),
                .has_store = is_torchrun && environment("TORCHELASTIC_USE_AGENT_STORE") == "True",
                // torchrun makes it 1 wherever it was not set.
                .threads_chosen = threads && !(is_torchrun && threads == "1")};
  launch.host = host_of(launch, environment);
  launch.port = port_of(launch, environment);
  return launch;
}

}  // namespace

std::optional<Launch> find_launch(const Environment& environment, bool terminal) {
  const std::string choice = environment("WEFT_LAUNCHER").value_or("auto");
  if (choice != "auto" && choice != "none") {
    throw InputError("WEFT_LAUNCHER: expected auto or none, found ", choice);
  }
  const auto found = std::ranges::find_if(kConventions, [&](const Convention& convention) {
    return choice == "auto" && is_present(convention, environment, terminal);
  });
  return found != kConventions.end() ? read_launch(*found, environment) : std::nullopt;
}

}  // namespace weft
