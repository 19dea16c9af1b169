#pragma once

#include "framework/engine/layout.h"
#include "framework/sampling/branches.h"

namespace weft {

/// Where a rank computes, and with whom.
struct Site {
  const Ops* ops;
  at::Device processor;
  Mesh mesh;
  int64_t pieces;              // see ShardedSequence
  Device* recorder = nullptr;  // of graphs; a dry run has none
};

/// A model's components by name, as far as one rank holds them. The folder and the ops outlive it.
class LoadedComponents {
 public:
  struct Entry {
    PlannedComponent plan;
    ComponentLayout layout;
    Group group = {};  // that divides its layers
    std::unique_ptr<ShardedWeights> stored = nullptr;
    std::unique_ptr<Bands> bands = nullptr;
    std::unique_ptr<Component> component = nullptr;  // null on the ranks that do not hold it
  };

  /// Reads this rank's share of the weights.
  LoadedComponents(const ModelFolder& folder, const std::vector<PlannedComponent>& components,
                   const Layout& layout, Site site, Observer& observer);

  const Site& site() const { return site_; }
  int64_t weight_bytes() const { return weight_bytes_; }
  const Entry& entry(const std::string& name) const { return entries_.at(name); }
  const Stacks& stacks() const { return stacks_; }
  /// The most ranks that any component of the role has.
  int64_t ranks_of(Role role) const;

  /// The error about a component that is not of the kind that its pipeline needs.
  InputError misfit(const std::string& name) const {
    return InputError(folder_->index_file(), ": ", name, ": a ", folder_->class_of(name),
                      " cannot serve as this");
  }

  template <class Kind>
  const Kind& get(const std::string& name) const {
    const auto* found = dynamic_cast<const Kind*>(entry(name).component.get());
    if (found == nullptr) {
      throw misfit(name);
    }
    return *found;
  }

 private:
  void load(Entry& entry, Observer& observer);

  const ModelFolder* folder_;
  Site site_;
  std::map<std::string, Entry> entries_;
  Stacks stacks_;
  int64_t weight_bytes_ = 0;
};

}  // namespace weft
