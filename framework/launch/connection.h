#pragma once

#include "framework/launch/crew.h"
#include "framework/parallel/backends.h"

namespace weft {

struct Transport {
  c10::intrusive_ptr<c10d::Store> store;
  at::Device device;
  bool nccl;
  /// For Gloo, under an outside launcher: the address at which the other ranks reach this one.
  std::optional<std::string> address = {};
};

/// Makes a rank's groups, and keeps their backends. Closing one waits for the other ranks, which
/// may never come after a failure. So they stay open until close(), whatever becomes of the groups.
class Connections {
 public:
  Connections(Transport transport, Vitals& vitals);

  /// For a rank that is one of `sharers` on these cores. It connects through this object.
  Seat seat(int cores, int64_t sharers);
  /// In the order in which they were made, which is the same on all ranks.
  void close();

 private:
  std::shared_ptr<c10d::Backend> make_backend(const Membership& membership) const;
  Group connect(const Members& members, int64_t place);

  Transport transport_;
  Vitals* vitals_;
  std::vector<std::shared_ptr<c10d::Backend>> backends_;
};

}  // namespace weft
