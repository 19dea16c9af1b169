#pragma once

#include <optional>
#include <set>

#include "framework/parallel/degrees.h"
#include "weft/pipeline.h"
#include "weft/plans.h"

namespace weft {

/// What leaves the device when it is not running. Each saves more memory than the one before.
enum class Offload : std::uint8_t { none, components, blocks };

/// How a job is spread over its ranks.
struct Arrangement {
  std::string text() const { return degrees.text() + (fsdp ? ", fsdp" : ""); }

  Degrees degrees;
  bool fsdp = false;
  std::set<Role> modules = {};  // the submodules that are spread too
  Offload offload = Offload::none;
};

/// The [parallel] table. What it leaves out of the arrangement, the host chooses.
struct ParallelOptions {
  ParallelOptions() = default;
  explicit ParallelOptions(const Settings& table);

  /// Whether the user chose a plan, which is then checked more closely.
  bool has_own_plan() const { return cp_planner || tp_planner || cp_plan || tp_plan; }

  int64_t ranks = 1;     // of one mesh
  int64_t replicas = 1;  // copies of it, which share the requests
  std::optional<Degrees> degrees;
  std::optional<bool> fsdp;
  std::optional<std::set<Role>> modules;

  // For the transformers.
  std::optional<std::string> cp_planner;
  std::optional<std::string> tp_planner;
  std::optional<CpPlan> cp_plan;
  std::optional<TpPlan> tp_plan;

  int64_t overlap = 0;  // the pieces in which Ulysses sends q, k and v; zero for auto
  int64_t threads = 0;
  int64_t timeout = 0;  // the seconds after which a rank that makes no progress has stalled
  Settings table;       // for errors about its keys
};

/// The keys of [parallel] that give this arrangement, and the reverse.
nlohmann::ordered_json keys_of(const Arrangement& arrangement);
Arrangement arrangement_of(const nlohmann::json& keys);

}  // namespace weft
