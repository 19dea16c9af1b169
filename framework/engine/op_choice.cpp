#include "framework/engine/op_choice.h"

#include "framework/engine/routed_ops.h"

namespace weft {
namespace {

/// A backend may code quantised rows in its own way, and the plain convolution calls convolve().
bool serves(const OpsFactory& factory, const std::string& op) {
  const auto has = [&](const char* name) { return factory.overrides.at(name); };
  if (op == "quantize" || op == "quantized_matrix") {
    return has("quantize") || has("quantized_matrix");
  }
  return factory.overrides.at(op) || (op == "convolution" && has("convolve"));
}

}  // namespace

OpChoice::OpChoice(const Registry& registry, const std::string& device,
                   const std::string& class_name) {
  for (const auto& [op, is_overridden] : ops_overridden_by<Ops>()) {
    by_op_[op] = {};
  }
  if (std::ranges::contains(registry.names<OpsFactory>(), device)) {
    offer(registry.find<OpsFactory>(device),
          {Claim::device, registry.plugin_of<OpsFactory>(device)}, class_name);
  }
  for (const Claim claim : {Claim::this_class, Claim::all_models}) {
    for (const std::string& name : registry.names<OpOverrides>()) {
      const auto offered = registry.find<OpOverrides>(name);
      const bool fits = claim == Claim::all_models
                            ? offered.classes.empty()
                            : std::ranges::contains(offered.classes, class_name);
      if (fits && offered.device == device) {
        overrides_[name] = registry.get<OpOverrides>(name, class_name);
        offer(offered, {claim, registry.plugin_of<OpOverrides>(name), name}, class_name);
      }
    }
  }
}

void OpChoice::offer(const OpsFactory& factory, const Server& server,
                     const std::string& class_name) {
  for (auto& [op, current] : by_op_) {
    if (!serves(factory, op) || current.claim > server.claim) {
      continue;
    }
    if (current.claim == server.claim) {
      throw InputError("the ", op, " of ", class_name, " is overridden by both ", current.name,
                       " (plugin ", current.plugin, ") and ", server.name, " (plugin ",
                       server.plugin, "); remove one of them");
    }
    current = server;
  }
}

std::map<std::string, std::string> OpChoice::plugins() const {
  std::map<std::string, std::string> names;
  for (const auto& [op, server] : by_op_) {
    names[op] = server.plugin;
  }
  return names;
}

std::shared_ptr<const Ops> OpChoice::over(const Ops& own) const {
  const std::shared_ptr<const Ops> borrowed(&own, [](const Ops* /*ops*/) {});
  std::map<std::string, std::shared_ptr<const Ops>> backends = {{"", borrowed}};
  RoutedOps::Routes routes;
  for (const auto& [op, server] : by_op_) {
    auto& backend = backends[server.name];
    routes[op] = backend = backend ? backend : overrides_.at(server.name).make();
  }
  return backends.size() == 1 ? borrowed : std::make_shared<RoutedOps>(routes);
}

}  // namespace weft
