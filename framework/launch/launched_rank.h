#pragma once

#include "framework/launch/meeting.h"
#include "framework/launch/peer_watch.h"
#include "framework/launch/rank.h"

namespace weft {

/// A rank that torchrun, mpirun or srun started. It may share no file with the others.
class LaunchedRank : public Rank {
 public:
  explicit LaunchedRank(Launch launch);

  const Launch* launch() const override { return &launch_; }
  void meet(Patience patience) override;
  void require_same(const std::string& subject, const std::function<Fingerprint()>& take) override;
  nlohmann::json follow(const std::string& name,
                        const std::function<nlohmann::json()>& decide) override;
  std::optional<int64_t> ranks_on_machine() override;
  Seat take_seat(Device& device) override;
  int finish(const Outcome& outcome) override;

 private:
  c10::intrusive_ptr<c10d::Store> store() override { return meeting_.store; }
  /// Every rank's value, by rank, on every rank.
  nlohmann::json gather(const std::string& name, const nlohmann::json& own);
  /// How many ranks give the same text as this one.
  int64_t count_alike(const std::string& name, const std::string& own);
  std::string reachable_address();

  Launch launch_;
  bool tried_to_meet_ = false;
  Meeting meeting_;
  std::optional<PeerWatch> watch_;
};

}  // namespace weft
