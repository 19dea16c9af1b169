#pragma once

#include "framework/launch/connection.h"
#include "framework/launch/crew.h"
#include "framework/launch/meeting.h"
#include "framework/launch/peer_watch.h"

namespace weft {

/// A rank that torchrun, mpirun or srun started. It may share no file with the others.
class LaunchedRank : public Crew {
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
  void post(const std::string& key, const nlohmann::json& value);
  nlohmann::json await(const std::string& key);
  /// Every rank's value, by rank.
  nlohmann::json gather(const std::string& name, const nlohmann::json& own);
  /// How many ranks give the same text as this one.
  int64_t count_alike(const std::string& name, const std::string& own);
  std::string reachable_address();

  Launch launch_;
  bool tried_to_meet_ = false;
  Meeting meeting_;
  std::optional<Connections> connections_;
  std::optional<PeerWatch> watch_;
};

}  // namespace weft
