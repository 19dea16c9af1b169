#include "framework/job/parallel_options.h"

#include <nlohmann/json.hpp>
#include <numeric>

#include "framework/job/plan_tables.h"

namespace weft {
namespace {

constexpr Bounds<int64_t> kRanks{1, 256};
constexpr std::array kModules = {std::pair("text_encoder", Role::text_encoder),
                                 std::pair("controlnet", Role::controlnet),
                                 std::pair("vae", Role::autoencoder)};

std::optional<Degrees> read_degrees(const Settings& table) {
  bool given = false;
  const auto degree = [&](const char* key) {
    given = given || table.set_by_user(key);
    return table.integer(key, 1, kRanks);
  };
  const Degrees degrees{degree("cfg"), degree("ring"), degree("ulysses"), degree("tensor")};
  if (degrees.ranks() > kRanks.max) {
    throw table.error("ranks", concat("expected at most ", kRanks.max, ", but ", degrees.text(),
                                      " makes ", degrees.ranks()));
  }
  if (degrees.cfg > Degrees::kWidestCfg) {
    Degrees fitting = degrees;
    fitting.cfg = std::gcd(degrees.cfg, Degrees::kWidestCfg);
    fitting.ulysses *= degrees.cfg / fitting.cfg;
    throw table.error("cfg", concat("guidance has ", Degrees::kWidestCfg, " branches, too few for ",
                                    degrees.cfg, " ranks. This mesh would work: ", fitting.text()));
  }
  return given ? std::optional(degrees) : std::nullopt;
}

std::optional<std::set<Role>> read_modules(const Settings& table) {
  const auto names = table.find<std::vector<std::string>>("modules");
  if (!names) {
    return std::nullopt;
  }
  std::set<Role> roles;
  for (const std::string& name : *names) {
    const auto* known =
        std::ranges::find_if(kModules, [&](const auto& each) { return name == each.first; });
    if (known == kModules.end()) {
      throw table.error("modules", "expected text_encoder, controlnet or vae, found " + name);
    }
    roles.insert(known->second);
  }
  return roles;
}

template <class Plan>
std::optional<Plan> read_inline(const Settings& table, const std::string& key,
                                const std::string& planner_key, Plan (*read)(const Settings&)) {
  const Settings plan = table.table(key);
  if (!table.set_by_user(key)) {
    return std::nullopt;
  }
  if (table.set_by_user(planner_key)) {
    throw table.error(key, concat("expected a plan or a planner, found ", planner_key, " too"));
  }
  return read(plan);
}

}  // namespace

ParallelOptions::ParallelOptions(const Settings& table)
    : degrees(read_degrees(table)),
      fsdp(table.find<bool>("fsdp")),
      modules(read_modules(table)),
      cp_planner(table.find<std::string>("cp_planner")),
      tp_planner(table.find<std::string>("tp_planner")),
      cp_plan(read_inline(table, "cp_plan", "cp_planner", read_cp_plan)),
      tp_plan(read_inline(table, "tp_plan", "tp_planner", read_tp_plan)),
      overlap(table.integer("overlap", 0, {0, 16})),
      threads(table.integer("threads", 0, {0, 1024})),
      timeout(table.integer("timeout", 1800, {1, 86400})),
      table(table) {
  ranks = table.integer("ranks", degrees.value_or(Degrees()).ranks(), kRanks);
  replicas = table.integer("replicas", 1, {1, kRanks.max / ranks});
  table.refuse_unknown_keys();
  if (degrees && ranks != degrees->ranks()) {
    throw table.error("ranks", concat("expected cfg * ulysses * ring * tensor = ", degrees->cfg,
                                      " * ", degrees->ulysses, " * ", degrees->ring, " * ",
                                      degrees->tensor, " = ", degrees->ranks(), ", found ", ranks));
  }
}

Arrangement arrangement_of(const nlohmann::json& keys) {
  const ParallelOptions options(Settings(keys, ""));
  return {*options.degrees, *options.fsdp, *options.modules};
}

nlohmann::ordered_json keys_of(const Arrangement& arrangement) {
  std::vector<std::string> modules;
  for (const auto& [name, role] : kModules) {
    if (arrangement.modules.contains(role)) {
      modules.emplace_back(name);
    }
  }
  const Degrees& degrees = arrangement.degrees;
  return {{"ranks", degrees.ranks()}, {"cfg", degrees.cfg},       {"ulysses", degrees.ulysses},
          {"ring", degrees.ring},     {"tensor", degrees.tensor}, {"fsdp", arrangement.fsdp},
          {"modules", modules}};
}

}  // namespace weft
