#include "framework/job/plan_tables.h"

#include <nlohmann/json.hpp>

namespace weft {
namespace {

using Table = nlohmann::ordered_json;

const std::vector<std::string> kSplits = {"column", "row", "gathered"};  // in the order of Split

TokenAxis read_axis(const Settings& table) {
  const int64_t dimensions = table.integer("dimensions", 2, {1, 8});
  const int64_t axis = table.integer("axis", 0, {0, dimensions - 1});
  table.refuse_unknown_keys();
  return {axis, dimensions};
}

std::vector<Settings> read_list(const Settings& table, const std::string& key) {
  std::vector<Settings> items = table.tables(key);
  if (items.empty()) {
    throw table.missing(key, "a list of tables, as weft plan prints it");
  }
  return items;
}

}  // namespace

CpPlan read_cp_plan(const Settings& table) {
  CpPlan plan;
  for (const Settings& input : read_list(table, "inputs")) {
    const auto name = input.require<std::string>("name");
    if (!plan.inputs.emplace(name, read_axis(input)).second) {
      throw input.error("name", name + " is given twice");
    }
  }
  plan.attending = table.require<std::vector<std::string>>("attending");
  plan.output = read_axis(table.table("output"));
  table.refuse_unknown_keys();
  return plan;
}

TpPlan read_tp_plan(const Settings& table) {
  TpPlan plan;
  for (const Settings& rule : read_list(table, "rules")) {
    rule.require<std::string>("split");
    const auto split = std::ranges::find(kSplits, rule.choice("split", kSplits)) - kSplits.begin();
    plan.push_back({rule.require<std::string>("pattern"), static_cast<Split>(split),
                    rule.dimension("unit", 1), rule.integer("groups", 0, {0, 1024})});
    rule.refuse_unknown_keys();
  }
  table.refuse_unknown_keys();
  return plan;
}

Table table_of(const CpPlan& plan) {
  Table inputs = Table::array();
  for (const auto& [name, tokens] : plan.inputs) {
    inputs.push_back({{"name", name}, {"axis", tokens.axis}, {"dimensions", tokens.dimensions}});
  }
  return {{"inputs", inputs},
          {"attending", plan.attending},
          {"output", {{"axis", plan.output.axis}, {"dimensions", plan.output.dimensions}}}};
}

Table table_of(const TpPlan& plan) {
  Table rules = Table::array();
  for (const TpRule& rule : plan) {
    rules.push_back({{"pattern", rule.pattern},
                     {"split", kSplits[static_cast<size_t>(rule.split)]},
                     {"unit", rule.unit}});
    if (rule.groups > 0) {
      rules.back()["groups"] = rule.groups;
    }
  }
  return {{"rules", rules}};
}

}  // namespace weft
