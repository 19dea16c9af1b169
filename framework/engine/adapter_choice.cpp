#include "framework/engine/adapter_choice.h"

#include "framework/job/input_keys.h"

namespace weft {
namespace {

constexpr size_t kMostAdapters = 32;

const PlannedComponent& target_of(const Settings& table, const Blueprint& blueprint) {
  std::vector<std::string> names;
  for (const PlannedComponent& component : blueprint.components()) {
    if (component.role != Role::autoencoder) {
      names.push_back(component.name);
    }
  }
  const auto usual = std::ranges::find(names, drawing_component(blueprint.components()).name);
  if (usual == names.end()) {
    throw table.error("path", "the job has nothing that an adapter could change");
  }
  std::rotate(names.begin(), usual, usual + 1);
  return *std::ranges::find(blueprint.components(), table.choice("target", names),
                            &PlannedComponent::name);
}

}  // namespace

Adapters choose_adapters(const Settings& request, const Blueprint& blueprint) {
  const std::vector<Settings> tables = request.tables(kAdaptersKey, "path");
  if (tables.size() > kMostAdapters) {
    throw request.error(kAdaptersKey, concat("expected at most ", kMostAdapters,
                                             " adapters, found ", tables.size()));
  }
  Adapters adapters;
  for (const Settings& table : tables) {
    const auto place = table.require<std::string>("path");
    const auto file_name = table.get<std::string>("weight_name", "");
    const double scale = table.get("scale", 1.0);
    const PlannedComponent& target = target_of(table, blueprint);
    table.refuse_unknown_keys();
    if (auto adapter = blueprint.adapter(place, file_name, target)) {
      adapters.push_back({std::move(adapter), scale});
    }
  }
  return adapters;
}

nlohmann::json describe_adapters(const Adapters& adapters) {
  nlohmann::json list = nlohmann::json::array();
  for (const auto& [adapter, scale] : adapters) {
    list.push_back({{"path", adapter->tensors().path().filename()},
                    {"scale", scale},
                    {"target", adapter->target()}});
  }
  return list;
}

}  // namespace weft
