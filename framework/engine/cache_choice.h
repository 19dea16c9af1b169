#pragma once

#include "framework/engine/blueprint.h"

namespace weft {

/// A request's own [cache] table lies over the job's, unless the two name different methods.
Settings cache_table(const Settings& request, const Job& job);

/// The method that a table names, checked against the model. Null for none.
std::shared_ptr<const CacheMethod> choose_cache(const Settings& table, const Blueprint& blueprint,
                                                int64_t steps, Warnings& warnings);

}  // namespace weft
