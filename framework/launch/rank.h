#pragma once

#include "framework/launch/connection.h"
#include "framework/launch/crew.h"

namespace weft {

/// One of several processes, which share a store.
class Rank : public Crew {
 public:
  int64_t draw_number() override;
  nlohmann::json collect(const std::string& name, const nlohmann::json& own) override;

 protected:
  virtual c10::intrusive_ptr<c10d::Store> store() = 0;
  void post(const std::string& key, const nlohmann::json& value);
  nlohmann::json await(const std::string& key);

  /// A seat in this rank's replica, for one of `sharers` on these cores.
  Seat connect(Transport transport, int cores, int64_t sharers);
  void disconnect();

 private:
  std::optional<Connections> connections_;
};

}  // namespace weft
