#pragma once

#include <set>

#include "framework/engine/blueprint.h"
#include "framework/media/file_format.h"
#include "framework/sampling/seeded_noise.h"

namespace weft {

/// One result to make: a checked request, or one picture or video of it.
struct Order {
  std::shared_ptr<const Task> task;
  Settings scheduler;
  std::shared_ptr<const CacheMethod> cache;  // null if no step may be skipped
  Adapters adapters;
  int64_t steps;  // as its scheduler takes them
  Draw draw;
  std::filesystem::path output;  // no two orders of a job have the same
  FileFormat format;
  Warnings warnings;
  std::string settings;  // JSON for the file's metadata; it holds no paths
};

/// The identities of the files that the orders name.
std::set<std::filesystem::path> outputs_of(const std::vector<Order>& orders);

/// Checks one request, and returns its first order, with no number in its output.
Order check_request(const Settings& request, const Job& job, const Blueprint& blueprint);

/// A new scheduler for a checked order.
std::unique_ptr<Scheduler> scheduler_of(const Order& order, const Blueprint& blueprint);

/// Makes a request's first order into the one of this index.
void choose_draw(Order& order, int64_t index);

/// Checks every request of a job, each over the keys in `base`.
std::vector<Order> take_orders(const Job& job, const Blueprint& blueprint,
                               const Settings& base = {});

}  // namespace weft
