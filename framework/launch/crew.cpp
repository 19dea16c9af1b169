#include "framework/launch/crew.h"

#include <ATen/Parallel.h>
#include <unistd.h>

#include "framework/launch/launched_rank.h"
#include "framework/launch/supervised_rank.h"
#include "framework/system/environment.h"

namespace weft {

std::unique_ptr<Crew> Crew::of_this_process() {
  const auto folder = process_variable(RunFolder::kVariable);
  const auto rank = process_variable(RunFolder::kRankVariable);
  const auto size = process_variable(RunFolder::kSizeVariable);
  if (folder && rank && size) {
    return std::make_unique<SupervisedRank>(RunFolder{*folder}, std::stoll(*rank),
                                            std::stoll(*size));
  }
  const bool terminal = isatty(STDIN_FILENO) != 0 || isatty(STDERR_FILENO) != 0;
  if (const auto launch = find_launch(process_variable, terminal)) {
    return std::make_unique<LaunchedRank>(*launch);
  }
  return std::make_unique<Crew>();
}

void Crew::set_place(int64_t rank, int64_t size) {
  rank_ = rank;
  size_ = size;
}

nlohmann::json Crew::follow(const std::string& name,
                            const std::function<nlohmann::json()>& decide) {
  return decisions_[name] = decide();
}

Seat Crew::take_seat(Device& device) {
  return {device.open(0), at::get_num_threads(), at::get_num_threads()};
}

Outcome Crew::supervise(int64_t ranks, const std::vector<std::string>& arguments,
                        std::chrono::seconds timeout) const {
  const Muster muster{.program = std::filesystem::read_symlink("/proc/self/exe"),
                      .arguments = arguments,
                      .count = ranks,
                      .total = ranks,
                      .timeout = timeout};
  return Supervisor(muster, decisions_).run();
}

int Crew::finish(const Outcome& outcome) {
  print_failure(outcome);
  return outcome.status;
}

}  // namespace weft
