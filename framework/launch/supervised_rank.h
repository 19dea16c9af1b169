#pragma once

#include <fstream>
#include <thread>

#include "framework/launch/connection.h"
#include "framework/launch/crew.h"
#include "framework/launch/supervisor.h"

namespace weft {

/// A rank that weft's own supervisor started. It talks only through files and over loopback.
class SupervisedRank : public Crew {
 public:
  SupervisedRank(RunFolder folder, int64_t rank, int64_t size);

  bool decides() const override { return false; }
  nlohmann::json follow(const std::string& name,
                        const std::function<nlohmann::json()>& decide) override;
  Seat take_seat(Device& device) override;
  int finish(const Outcome& outcome) override;

 private:
  void beat(const std::stop_token& stop);
  void write_pulse();

  RunFolder folder_;
  std::optional<Connections> connections_;
  std::mutex file_mutex_;
  std::ofstream pulse_file_;
  std::jthread heart_;
};

}  // namespace weft
