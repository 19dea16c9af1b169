#include "framework/engine/attention_choice.h"

namespace weft {

AttentionChoice::AttentionChoice(const Settings& table, const Registry& registry,
                                 Placement placement, const std::string& class_name, bool recorded)
    : placement_(placement), recorded_(recorded) {
  std::vector<std::string> names = registry.names<AttentionFactory>();
  for (const std::string& name : names) {
    const auto factory = registry.find<AttentionFactory>(name);
    if (factory.preference > 0 &&
        (factory.classes.empty() || std::ranges::contains(factory.classes, class_name))) {
      by_preference_.emplace(factory.preference, candidate(name, registry, Settings()));
    }
  }
  names.insert(names.begin(), "auto");
  if (const std::string name = table.choice("backend", names); name != "auto") {
    asked_ = candidate(name, registry, table);
    build(*asked_, automatic({}), {});  // so that it reads its keys
  }
  table.refuse_unknown_keys();
}

AttentionChoice::Candidate AttentionChoice::candidate(const std::string& name,
                                                      const Registry& registry,
                                                      const Settings& parameters) {
  const auto factory = registry.get<AttentionFactory>(name, "attention.backend");
  return {name, factory, parameters, factory.needs_exact ? nullptr : factory.make(parameters, {})};
}

std::shared_ptr<const AttentionBackend> AttentionChoice::build(const Candidate& candidate,
                                                               const Chosen& exact,
                                                               const AttentionKind& kind) const {
  if (candidate.backend || !exact.backend) {
    return candidate.backend;
  }
  return candidate.factory.make(candidate.parameters,
                                {exact.backend, exact.backend->shortcuts(kind, placement_)});
}

AttentionChoice::Chosen AttentionChoice::automatic(const AttentionKind& kind) const {
  Chosen best;
  for (const auto& [preference, each] : by_preference_) {
    if (auto backend = build(each, best, kind); backend && !backend->objection(kind, placement_)) {
      best = {each.name, std::move(backend)};
    }
  }
  if (!best.backend) {
    throw InputError("attention.backend: none fits this model on this device");
  }
  return best;
}

AttentionChoice::Chosen AttentionChoice::choose(AttentionKind kind) const {
  kind.recorded = recorded_;
  if (!asked_ || kind.cross) {
    return automatic(kind);
  }
  const auto backend = asked_->backend ? asked_->backend : build(*asked_, automatic(kind), kind);
  if (const auto objection = backend->objection(kind, placement_)) {
    throw asked_->parameters.error("backend", concat(asked_->name, " does not fit: ", *objection));
  }
  return {asked_->name, backend};
}

}  // namespace weft
