#include "framework/launch/launched_rank.h"

#include <ATen/Parallel.h>

#include <csignal>

#include "framework/launch/fingerprint.h"
#include "framework/launch/machine.h"

namespace weft {
namespace {

using nlohmann::json;

/// For a rank that failed before the meeting, and only comes to say why.
constexpr Patience kBrief{std::chrono::seconds(5), std::chrono::seconds(5)};

}  // namespace

LaunchedRank::LaunchedRank(Launch launch) : launch_(std::move(launch)) {
  set_place(launch_.rank, launch_.size);
  std::signal(SIGPIPE, SIG_IGN);  // the store's server may write to a rank that has died
}

void LaunchedRank::meet(Patience patience) {
  tried_to_meet_ = true;
  meeting_ = meet_at_rank_zero(launch_, patience.arrival);
  watch_.emplace(launch_, meeting_.store->clone(), patience, vitals());
}

json LaunchedRank::follow(const std::string& name, const std::function<json()>& decide) {
  const std::string key = "decisions/" + name;
  if (!decides()) {
    return await(key);
  }
  json decision = decide();
  post(key, decision);
  return decision;
}

json LaunchedRank::gather(const std::string& name, const json& own) {
  json all = collect(name, own);
  return follow(name, [&] { return all; });
}

void LaunchedRank::require_same(const std::string& subject,
                                const std::function<Fingerprint()>& take) {
  const Fingerprint own = take();
  const Fingerprint leaders = follow("same " + subject, [&] { return json(own); });
  if (own != leaders) {
    throw InputError("its ", subject,
                     " is not the same as rank 0's: ", describe_differences(own, leaders));
  }
}

int64_t LaunchedRank::count_alike(const std::string& name, const std::string& own) {
  const std::vector<std::string> all = gather(name, own);
  return std::ranges::count(all, own);
}

std::string LaunchedRank::reachable_address() {
  // Rank 0's machine may know its own name as a loopback address. The others know better.
  const std::vector<std::string> ways_in = gather("routes", meeting_.route.peer);
  const auto outside = std::ranges::find_if_not(ways_in, &std::string::empty);
  if (!meeting_.route.own.empty()) {
    return meeting_.route.own;
  }
  return outside != ways_in.end() ? *outside : "127.0.0.1";
}

std::optional<int64_t> LaunchedRank::ranks_on_machine() {
  return count_alike("machines", boot_id());
}

Seat LaunchedRank::take_seat(Device& device) {
  const at::Device processor = device.open(launch_.local_rank);
  const std::vector<bool> votes =
      gather("nccl", device.supports_nccl(count_alike("gpus", visible_gpus_name())));
  const bool nccl = !std::ranges::contains(votes, false);
  const int64_t sharers = count_alike("cores", usable_cores_name());
  const Transport transport{store(), processor, nccl, reachable_address()};
  return launch_.threads_chosen ? connect(transport, at::get_num_threads(), 1)
                                : connect(transport, usable_cores(), sharers);
}

int LaunchedRank::finish(const Outcome& outcome) {
  if (outcome.status == 0) {
    disconnect();
  }
  vitals().end(outcome);
  if (!tried_to_meet_) {
    try {
      meet(kBrief);
    } catch (const std::exception&) {  // the first failure is the one to tell
    }
  }
  if (!watch_) {
    return Crew::finish(blame(rank(), vitals().take_pulse()));
  }
  watch_->await_ruling();
  return 0;
}

}  // namespace weft
