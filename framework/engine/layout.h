#pragma once

#include "framework/engine/blueprint.h"

namespace weft {

struct ComponentLayout {
  int64_t ranks = 1;  // the first so many hold it
  TpPlan tp_plan = {};
  CpPlan cp_plan = {};
};

/// An arrangement, with the plans that fit each component to it.
struct Layout : Arrangement {
  /// Throws an InputError that names a mesh that would work, if this one cannot. A submodule is
  /// never refused: it takes as many ranks as it can use.
  Layout(const Arrangement& arrangement, const ParallelOptions& options, const Blueprint& blueprint,
         const Registry& registry);
  /// Of the submodules alone, which depend only on the number of ranks.
  Layout(int64_t ranks, std::set<Role> spread, const Blueprint& blueprint,
         const Registry& registry);

  std::map<std::string, ComponentLayout> components;
};

/// What the table asks for that has no effect in the layout.
Warnings idle_keys(const ParallelOptions& options, const Layout& layout,
                   const Blueprint& blueprint);

}  // namespace weft
