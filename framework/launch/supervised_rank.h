#pragma once

#include <fstream>
#include <thread>

#include "framework/launch/rank.h"
#include "framework/launch/supervisor.h"

namespace weft {

/// A rank that weft's own supervisor started. It talks only through files and over loopback.
class SupervisedRank : public Rank {
 public:
  SupervisedRank(RunFolder folder, int64_t rank, int64_t size);

  bool decides() const override { return false; }
  nlohmann::json follow(const std::string& name,
                        const std::function<nlohmann::json()>& decide) override;
  Seat take_seat(Device& device) override;
  int finish(const Outcome& outcome) override;

 private:
  c10::intrusive_ptr<c10d::Store> store() override;
  void beat(const std::stop_token& stop);
  void write_pulse();

  RunFolder folder_;
  c10::intrusive_ptr<c10d::Store> store_;
  std::mutex file_mutex_;
  std::ofstream pulse_file_;
  std::jthread heart_;
};

}  // namespace weft
