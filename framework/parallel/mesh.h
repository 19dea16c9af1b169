#pragma once

#include <functional>
#include <map>
#include <string>

#include "framework/parallel/degrees.h"
#include "framework/parallel/group.h"

namespace weft {

/// Evenly spaced ranks.
struct Members {
  int64_t first;
  int64_t stride;
  int64_t size;
  std::string lane = {};  // a group with a lane of its own does not queue behind its twin

  int64_t operator[](int64_t place) const { return first + place * stride; }
  std::string name() const { return concat(first, "+", stride, "x", size, lane); }
};

/// Connects this process, which is members[place], with the others.
using Connector = std::function<Group(const Members& members, int64_t place)>;

/// One rank's place among all, and the groups that it belongs to. A group connects when it is first
/// asked for, which all its members must do together. Copies share their groups.
class Mesh {
 public:
  /// One rank alone.
  Mesh() = default;
  Mesh(Degrees degrees, int64_t rank, Connector connect);

  const Degrees& degrees() const { return degrees_; }
  int64_t rank() const { return rank_; }
  bool leads() const { return rank_ == 0; }
  int64_t sent_bytes() const;
  /// For collectives that a device replays, which no group sees.
  void count_as_sent(int64_t bytes) const { *replayed_bytes_ += bytes; }

  Group world() const { return first(degrees_.ranks()); }
  /// The first ranks, of which this must be one.
  Group first(int64_t count) const { return line(1, count); }
  Group tensor() const { return line(1, degrees_.tensor); }
  Group ulysses() const { return line(degrees_.tensor, degrees_.ulysses); }
  Group ring() const { return line(degrees_.tensor * degrees_.ulysses, degrees_.ring); }
  /// The ranks that divide one branch's tokens: the ring's Ulysses groups, one after another.
  Group sequence() const { return line(degrees_.tensor, degrees_.sequence()); }
  Group cfg() const { return line(degrees_.tensor * degrees_.sequence(), degrees_.cfg); }
  /// The ranks that need the same weights.
  Group sharers() const {
    return line(degrees_.tensor, degrees_.cfg * degrees_.sequence(), " weights");
  }

  /// The same ranks for a single branch: the ring takes those of CFG too.
  Mesh without_cfg() const;

 private:
  Group line(int64_t stride, int64_t size, const std::string& lane = {}) const;

  Degrees degrees_;
  int64_t rank_ = 0;
  Connector connect_;
  std::shared_ptr<int64_t> replayed_bytes_ = std::make_shared<int64_t>(0);
  std::shared_ptr<std::map<std::string, Group>> groups_ =
      std::make_shared<std::map<std::string, Group>>();
};

}  // namespace weft
