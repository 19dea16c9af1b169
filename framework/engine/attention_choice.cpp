#include "framework/engine/attention_choice.h"

namespace weft {
namespace {

AttentionChooser chooser_for(const Settings& table, const Registry& registry, Placement placement) {
  std::vector<std::string> choices = registry.names<AttentionFactory>();
  choices.insert(choices.begin(), "auto");
  const std::string chosen = table.choice("backend", choices);

  std::multimap<int, std::shared_ptr<const AttentionBackend>, std::greater<>> candidates;
  for (const std::string& name : registry.names<AttentionFactory>()) {
    if (name != chosen && chosen != "auto") {
      continue;
    }
    const auto factory = registry.get<AttentionFactory>(name, "attention.backend");
    if (name == chosen || factory.preference > 0) {
      candidates.emplace(factory.preference, factory.make(name == chosen ? table : Settings()));
    }
  }
  table.refuse_unknown_keys();

  return [=](const AttentionKind& kind) {
    std::string reason;
    for (const auto& [preference, backend] : candidates) {
      const auto objection = backend->objection(kind, placement);
      if (!objection) {
        return backend;
      }
      reason = *objection;
    }
    throw table.error("backend", concat(chosen, " does not fit: ", reason));
  };
}

}  // namespace

AttentionChooser attention_chooser(const Settings& table, const Registry& registry,
                                   Placement placement, bool recorded) {
  return [recorded, asked = chooser_for(table, registry, placement),
          automatic = chooser_for(Settings(), registry, placement)](AttentionKind kind) {
    kind.recorded = recorded;
    return kind.cross ? automatic(kind) : asked(kind);
  };
}

}  // namespace weft
