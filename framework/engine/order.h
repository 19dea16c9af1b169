#pragma once

#include <set>

#include "framework/engine/blueprint.h"
#include "framework/media/result_file.h"
#include "framework/sampling/seeded_noise.h"

namespace weft {

/// One result to make: a checked request, or one picture of it.
struct Order {
  std::shared_ptr<const Task> task;
  Settings scheduler;
  Draw draw;
  std::filesystem::path output;  // no two orders of a job have the same
  FileFormat format;
  Warnings warnings;
  std::string settings;  // JSON for the file's metadata; it holds no paths
};

/// The identities of the files that the orders name.
std::set<std::filesystem::path> outputs_of(const std::vector<Order>& orders);

/// Checks every request of a job, each over the keys in `base`.
std::vector<Order> take_orders(const Job& job, const Blueprint& blueprint,
                               const Settings& base = {});

}  // namespace weft
