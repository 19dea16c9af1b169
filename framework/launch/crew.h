#pragma once

#include <memory>
#include <nlohmann/json.hpp>

#include "framework/launch/launcher.h"
#include "framework/launch/referee.h"
#include "framework/parallel/mesh.h"
#include "weft/device.h"

namespace weft {

/// Names, and values that every rank must have alike.
using Fingerprint = std::map<std::string, std::string>;

/// What one rank computes with.
struct Seat {
  at::Device processor;
  int threads;       // while all ranks work
  int solo_threads;  // while the others wait
  std::string transport = "none";
  Connector connect = {};
};

/// The processes of a run, as one of them sees it. This class itself is the process that a user
/// started, which is alone unless it goes on to supervise ranks.
class Crew {
 public:
  /// A rank that weft or an outside launcher started, or else a process that is alone.
  static std::unique_ptr<Crew> of_this_process();
  virtual ~Crew() = default;

  int64_t rank() const { return rank_; }
  bool is_alone() const { return size_ == 1; }
  /// Whether this process speaks for the run, and writes its report.
  bool leads() const { return rank_ == 0; }
  /// Whether this process checks the outputs, and makes the decisions that all ranks follow.
  virtual bool decides() const { return leads(); }
  /// What an outside launcher said, if one started this process.
  virtual const Launch* launch() const { return nullptr; }

  /// Divides the ranks among copies of a mesh of this many.
  void form_replicas(int64_t mesh_ranks) { mesh_ranks_ = mesh_ranks; }
  int64_t replicas() const { return std::max<int64_t>(size_ / mesh_ranks_, 1); }
  int64_t replica() const { return rank_ / mesh_ranks_; }
  /// The first rank of each replica writes the files that it makes.
  int64_t mesh_rank() const { return rank_ % mesh_ranks_; }
  /// 0, 1, 2 and so on, each to the one process that asks first.
  virtual int64_t draw_number() { return drawn_++; }
  /// Every rank's value, by rank, in the leading process. All ranks ask.
  virtual nlohmann::json collect(const std::string& /*name*/, const nlohmann::json& own) {
    return nlohmann::json::array({own});
  }

  /// Finds the other ranks. It comes before all that follows.
  virtual void meet(Patience /*patience*/) {}
  /// Throws an InputError if this rank's `subject`, such as "job", is not the same as rank 0's.
  virtual void require_same(const std::string& /*subject*/,
                            const std::function<Fingerprint()>& /*take*/) {}
  /// What `decide` gives in the one process that decides, and only there is it called.
  virtual nlohmann::json follow(const std::string& name,
                                const std::function<nlohmann::json()>& decide);
  /// How many ranks an outside launcher put on this machine. All ranks ask together.
  virtual std::optional<int64_t> ranks_on_machine() { return std::nullopt; }
  /// Opens this rank's processor, and shares out the cores.
  virtual Seat take_seat(Device& device);

  /// Starts local ranks, which follow the decisions made so far, and returns when they have ended.
  Outcome supervise(int64_t ranks, const std::vector<std::string>& arguments,
                    std::chrono::seconds timeout) const;
  const nlohmann::json& decisions() const { return decisions_; }

  Vitals& vitals() { return vitals_; }
  /// Has a failure printed, and returns the exit status. A rank of a failed run exits in here.
  virtual int finish(const Outcome& outcome);

 protected:
  void set_place(int64_t rank, int64_t size);
  int64_t size() const { return size_; }

 private:
  int64_t rank_ = 0;
  int64_t size_ = 1;
  int64_t mesh_ranks_ = 1;
  int64_t drawn_ = 0;
  Vitals vitals_;
  nlohmann::json decisions_ = nlohmann::json::object();
};

}  // namespace weft
