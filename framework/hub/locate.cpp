#include "framework/hub/locate.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "framework/adapters/adapter_config.h"
#include "framework/hub/hub_folder.h"
#include "framework/weights/checkpoint_names.h"
#include "weft/files.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr const char* kIndex = "model_index.json";
constexpr const char* kConfig = "config.json";

/// A network is described by its config. A tokenizer or a scheduler takes all of its files.
bool describes_part(const fs::path& name, const HubFolder& model) {
  const fs::path config = name.parent_path() / kConfig;
  return model.has(config) ? name == config : !names_weights(name);
}

std::string only_adapter(const HubFolder& folder) {
  const auto candidates =
      folder.names([](const fs::path& name) { return name.extension() == ".safetensors"; });
  if (candidates.empty()) {
    throw folder.lacks(".safetensors file", names_weights);
  }
  // As trainers name their result, which may lie among its earlier checkpoints.
  for (const char* usual : {"pytorch_lora_weights.safetensors", kPeftFile}) {
    if (folder.has(usual)) {
      return usual;
    }
  }
  if (candidates.size() > 1) {
    throw InputError(folder.id(),
                     " has several files; choose one with weight_name: ", short_list(candidates));
  }
  return candidates.front();
}

}  // namespace

fs::path local_model(const std::string& place) {
  if (!is_on_hub(place)) {
    return place;
  }
  const HubFolder model(HubAddress::parse(place));
  if (!model.has(kIndex)) {
    throw model.lacks(concat(kIndex, ", which a model in diffusers' layout has"),
                      [](const fs::path& name) { return name.filename() == kIndex; });
  }
  model.fetch({kIndex});
  const nlohmann::json index = read_json(model.path() / kIndex);
  model.fetch(model.names([&](const fs::path& name) {
    return index.contains(name.parent_path().string()) && describes_part(name, model);
  }));
  return model.path();
}

fs::path local_component(const std::string& place) {
  if (!is_on_hub(place)) {
    return place;
  }
  const HubFolder component(HubAddress::parse(place));
  component.fetch({kConfig});
  return component.path();
}

fs::path local_weights(const std::string& place) {
  if (!is_on_hub(place)) {
    return place;
  }
  const HubFolder component(HubAddress::parse(place));
  const auto* const first =
      std::ranges::find_if(kCheckpointNames, [&](const char* name) { return component.has(name); });
  if (first == kCheckpointNames.end()) {
    throw component.lacks(concat("weights under the names ", comma_list(kCheckpointNames)),
                          names_weights);
  }
  if (names_weights(*first)) {
    component.fetch_weights({*first});
  } else {
    component.fetch({*first});
    const std::set<std::string> shards = shard_names(component.path() / *first);
    component.fetch_weights({shards.begin(), shards.end()});
  }
  return component.path();
}

fs::path local_file(const std::string& place, const std::string& name) {
  if (!is_on_hub(place)) {
    return name.empty() ? fs::path(place) : fs::path(place) / name;
  }
  HubAddress address = HubAddress::parse(place);
  fs::path file = std::exchange(address.path, "");
  const HubFolder repository(address);
  if (!name.empty()) {
    file /= name;
  } else if (!repository.has(file) && !names_weights(file)) {
    file /= only_adapter(HubFolder(HubAddress::parse(place)));
  }
  std::vector<std::string> names = {file};
  if (const auto config =
          config_beside(file, [&](const fs::path& each) { return repository.has(each); })) {
    names.push_back(*config);
  }
  repository.fetch_weights(names);
  return repository.path() / file;
}

}  // namespace weft
