#include "framework/engine/cache_choice.h"

#include <strings.h>

namespace weft {
namespace {

void warn_of_idle_keys(const Settings& table, const std::string& reason, Warnings& warnings) {
  for (const auto& item : table.effective().items()) {
    if (item.key() != "method" && table.set_by_user(item.key())) {
      warnings.push_back(concat("cache.", item.key(), " has no effect: ", reason));
    }
  }
}

void require_middle(KeptBlocks kept, const PlannedComponent& expert, const Settings& table,
                    Warnings& warnings) {
  const std::string counts =
      concat(kept.first, " first and ", kept.last, " last blocks always run, and ", expert.name,
             " has ", expert.blocks);
  if (kept.first < 0 || kept.last < 0 || kept.first + kept.last > expert.blocks) {
    throw table.error(table.set_by_user("last_blocks") && kept.first <= expert.blocks
                          ? "last_blocks"
                          : "first_blocks",
                      counts);
  }
  if (kept.first + kept.last == expert.blocks) {
    warnings.push_back("the cache saves nothing: " + counts);
  }
}

}  // namespace

Settings cache_table(const Settings& request, const Job& job) {
  const Settings own = request.table("cache");
  const auto method = own.find<std::string>("method");
  const auto jobs = job.cache.find<std::string>("method");
  const bool differ = method && jobs && strcasecmp(method->c_str(), jobs->c_str()) != 0;
  return differ ? own : job.cache.overridden_by(own);
}

std::shared_ptr<const CacheMethod> choose_cache(const Settings& table, const Blueprint& blueprint,
                                                int64_t steps, Warnings& warnings) {
  std::vector<std::string> names = blueprint.registry().names<CacheFactory>();
  names.insert(names.begin(), "none");
  const std::string name = table.choice("method", names);
  if (name == "none") {
    for (const std::string& other : blueprint.registry().names<CacheFactory>()) {
      try {
        Warnings unheard;
        blueprint.registry().get<CacheFactory>(other, "cache.method")(table, steps, unheard);
      } catch (const InputError&) {
        continue;  // it has said which keys it knows, and their values do not matter
      }
    }
    table.refuse_unknown_keys();
    warn_of_idle_keys(table, "cache.method is none", warnings);
    return nullptr;
  }
  if (!blueprint.denoises()) {
    throw table.error("method", "this pipeline takes no steps to skip");
  }
  std::shared_ptr<const CacheMethod> method =
      blueprint.registry().get<CacheFactory>(name, "cache.method")(table, steps, warnings);
  table.refuse_unknown_keys();
  for (const PlannedComponent& component : blueprint.components()) {
    if (component.role == Role::transformer) {
      require_middle(method->kept_blocks(), component, table, warnings);
    }
  }
  return method;
}

}  // namespace weft
