#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace weft {

/// What torchrun, mpirun or srun has told one of several processes that it started.
struct Launch {
  std::string launcher;
  int64_t rank = 0;
  int64_t size = 1;
  int64_t local_rank = 0;
  bool one_machine = false;

  /// Where the ranks meet.
  std::string host = {};
  uint16_t port = 0;
  /// Whether the launcher itself serves a store there. Otherwise rank 0 does.
  bool has_store = false;
  /// Whether OMP_NUM_THREADS holds a user's choice for each rank.
  bool threads_chosen = false;
};

/// Gives a variable's value, unless it is unset or empty.
using Environment = std::function<std::optional<std::string>(const std::string& name)>;

/// Nothing unless a launcher started this very process, and others with it. A batch script, a
/// container or a `terminal` of srun's has only some of the variables, or inherits them.
std::optional<Launch> find_launch(const Environment& environment, bool terminal);

}  // namespace weft
