#pragma once

#include "framework/engine/held_component.h"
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

/// A model's components by name, as far as one rank holds them. Under offloading, each is loaded
/// when it is asked for, in place of those that do not run with it.
class LoadedComponents {
 public:
  struct Entry {
    PlannedComponent plan;
    ComponentLayout layout;
    std::unique_ptr<Bands> bands = nullptr;
    std::optional<HeldComponent::Holding> holding = {};  // on the ranks that have a share of it
    std::shared_ptr<HeldComponent> held = nullptr;
  };

  /// Reads this rank's share of the weights, unless they are offloaded. `release` gives memory back
  /// to the system. The folder and the ops outlive it.
  LoadedComponents(const ModelFolder& folder, const std::vector<PlannedComponent>& components,
                   const Layout& layout, Site site, std::function<void()> release,
                   Observer& observer);

  const Site& site() const { return site_; }
  Offload offload() const { return offload_; }
  /// The most that it has held at once.
  int64_t weight_bytes() const { return weight_bytes_; }
  const Entry& entry(const std::string& name) const { return entries_.at(name); }
  /// The most ranks that any component of the role has.
  int64_t ranks_of(Role role) const;

  /// These change the components from now on. Those that are loaded get ready for them.
  void adapt(Adapters adapters, Observer& observer);
  const Adapters& adapters() const { return adapters_; }
  /// They keep references. Under offloading, they are unloaded when the result is dropped.
  Stacks stacks(Observer& observer);

  /// The error about a component that is not of the kind that its pipeline needs.
  InputError misfit(const std::string& name) const {
    return InputError(folder_->index_file(), ": ", name, ": a ", folder_->class_of(name),
                      " cannot serve as this");
  }

  /// Loading it would interrupt the observer's `stage`.
  template <class Kind>
  std::shared_ptr<const Kind> get(const std::string& name, Observer& observer, const char* stage) {
    auto found = std::dynamic_pointer_cast<const Kind>(component(name, observer, stage));
    if (!found) {
      throw misfit(name);
    }
    return found;
  }

 private:
  /// Connects the groups that it needs.
  HeldComponent::Holding holding_of(const Entry& entry, bool fsdp) const;
  void load(Entry& entry, Observer& observer);
  void count_weights();
  std::shared_ptr<const Component> component(const std::string& name, Observer& observer,
                                             const char* stage);
  template <class Model>
  Stack<Model> stack(const std::string& name, Observer& observer);

  const ModelFolder* folder_;
  Site site_;
  Offload offload_;
  std::function<void()> release_;
  std::map<std::string, Entry> entries_;
  std::vector<std::string> experts_;
  Adapters adapters_;
  int64_t weight_bytes_ = 0;
};

}  // namespace weft
