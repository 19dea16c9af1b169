#include "framework/adapters/adapter.h"

namespace weft {
namespace {

/// Of the longest that the name has.
size_t prefix_length(const std::string& name, const NameTable& names) {
  size_t longest = 0;
  for (const std::string& prefix : names.prefixes) {
    longest = std::max(longest, name.starts_with(prefix) ? prefix.size() : 0);
  }
  return longest;
}

std::string without_prefixes(std::string name, const NameTable& names) {
  while (const size_t length = prefix_length(name, names)) {
    name.erase(0, length);
  }
  return name;
}

std::string without_ending(std::string name, std::string_view ending) {
  while (name.ends_with(ending)) {
    name.resize(name.size() - ending.size());
  }
  return name;
}

/// A table may have a rule for the layer, or only for its tensor, which some call a scale.
std::vector<OwnName> own_weights(const NameTable& names, const std::string& layer) {
  const std::string as_weight = layer + ".weight";
  const std::string as_scale = layer + ".scale";
  std::vector<OwnName> own = own_names(names.renames, as_scale);
  return own.size() == 1 && own.front().name.ends_with(".weight")
             ? own
             : own_names(names.renames, as_weight);
}

}  // namespace

std::string layer_key(const NameTable& names, std::string name) {
  return without_ending(flat(without_prefixes(std::move(name), names)), "_weight");
}

Adapter::Adapter(const std::filesystem::path& place, std::string target,
                 const NameTable& target_names, const Tables& encoders)
    : file_(place), target_(std::move(target)) {
  for (const auto& named : file_.layers()) {
    const auto encoder = std::ranges::find_if(encoders, [&](const auto& each) {
      return prefix_length(named.first, each.second) > prefix_length(named.first, target_names);
    });
    if (encoder != encoders.end()) {
      add_layer(named.first, named.second, encoder->first, encoder->second);
    } else {
      add_layer(named.first, named.second, target_, target_names);
    }
  }
}

void Adapter::add_layer(const std::string& stored, const AdapterFile::Layer& layer,
                        const std::string& component, const NameTable& names) {
  const std::string name = without_prefixes(stored, names);
  const auto add = [&](const OwnName& own, const std::string& tensor, double factor = 1,
                       const std::string& down = "") {
    if (!tensor.empty()) {
      changes_[component].push_back({layer_key(names, own.name), tensor, down, own.share, factor});
    }
  };
  for (const OwnName& own : own_weights(names, name)) {
    const std::string own_layer = without_ending(own.name, ".weight");
    const OwnName bias = {own_layer + ".bias", own.share};
    add(own, layer.weight);
    add(bias, layer.bias);
    if (!layer.down.empty()) {
      const double factor = file_.factor(layer, stored.substr(0, stored.find('.')), own_layer);
      add(own, layer.up, factor, layer.down);
      add(bias, layer.up_bias, factor);
    }
  }
  for (const OwnName& own :
       own_names(names.renames, without_ending(name, ".modulation") + ".modulation")) {
    add(own, layer.modulation);
  }
}

Adapters adapters_of(const std::string& component, Adapters all) {
  std::erase_if(all, [&](const AdapterUse& use) {
    return use.scale == 0 || !use.adapter->changes().contains(component);
  });
  return all;
}

}  // namespace weft
