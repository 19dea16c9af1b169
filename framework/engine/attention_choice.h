#pragma once

#include "framework/plugins/registry.h"

namespace weft {

/// Chooses the backends of one component's layers, as an [attention] table says.
class AttentionChoice {
 public:
  struct Chosen {
    std::string name;
    std::shared_ptr<const AttentionBackend> backend;
  };

  /// An empty table means auto. With `recorded`, each backend must bear being replayed.
  AttentionChoice(const Settings& table, const Registry& registry, Placement placement,
                  const std::string& class_name = "", bool recorded = false);

  /// Throws an InputError if the backend that was asked for objects.
  Chosen choose(AttentionKind kind) const;
  std::shared_ptr<const AttentionBackend> operator()(const AttentionKind& kind) const {
    return choose(kind).backend;
  }

 private:
  struct Candidate {
    std::string name;
    AttentionFactory factory;
    Settings parameters;
    std::shared_ptr<const AttentionBackend> backend;  // null if it is built for each layer
  };

  /// Throws for bad parameters.
  static Candidate candidate(const std::string& name, const Registry& registry,
                             const Settings& parameters);
  std::shared_ptr<const AttentionBackend> build(const Candidate& candidate, const Chosen& exact,
                                                const AttentionKind& kind) const;
  Chosen automatic(const AttentionKind& kind) const;

  Placement placement_;
  bool recorded_;
  std::multimap<int, Candidate> by_preference_;
  std::optional<Candidate> asked_;
};

}  // namespace weft
