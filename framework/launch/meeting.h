#pragma once

#include <chrono>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "framework/launch/launcher.h"

namespace weft {

/// The two ends of a connection, as numeric addresses. Both are empty if it stays on loopback.
struct Route {
  std::string own;
  std::string peer;
};

/// A connection to the store that rank 0 serves for the length of one run.
struct Meeting {
  c10::intrusive_ptr<c10d::Store> store;
  Route route;
};

/// Rank 0 opens the store, and the others wait up to `limit` for it.
Meeting meet_at_rank_zero(const Launch& launch, std::chrono::seconds limit);

}  // namespace weft
