#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "weft/device.h"
#include "weft/names.h"
#include "weft/pipeline.h"
#include "weft/plans.h"
#include "weft/step_cache.h"
#include "weft/weights.h"

namespace weft {

using PipelineFactory = std::function<std::unique_ptr<Pipeline>(const ModelInfo&)>;
/// Called twice: first on weights without values, to check the checkpoint before reading it.
using ComponentFactory =
    std::function<std::unique_ptr<Component>(const Settings& config, const Weights&)>;
using TokenizerFactory =
    std::function<std::unique_ptr<Tokenizer>(const std::filesystem::path& folder)>;
using SchedulerFactory =
    std::function<std::unique_ptr<Scheduler>(const Settings& config, const Schedule&, Warnings&)>;
using CacheFactory =
    std::function<std::unique_ptr<CacheMethod>(const Settings& table, int64_t steps, Warnings&)>;
using CpPlanner = std::function<CpPlan(const Settings& config)>;
using TpPlanner = std::function<TpPlan(const Settings& config, int64_t degree)>;
using NameTableFactory = std::function<NameTable(const Settings& config)>;
using DeviceFactory = std::function<std::unique_ptr<Device>()>;
using OpsFactory = std::function<std::unique_ptr<Ops>()>;

struct AttentionFactory {
  std::function<std::unique_ptr<AttentionBackend>(const Settings& parameters)> make;
  /// `auto` takes the backend that fits with the highest preference. It never takes one of zero,
  /// which is what a lossy backend must have.
  int preference = 0;
};

using Provider = std::variant<PipelineFactory, ComponentFactory, TokenizerFactory, SchedulerFactory,
                              CpPlanner, TpPlanner, AttentionFactory, DeviceFactory, OpsFactory,
                              CacheFactory, NameTableFactory>;

struct Registration {
  std::string name;
  Provider provider;
};

/// Collects what a plugin offers. The host takes all of it, or none if the entry point throws.
class Registrar {
 public:
  // Under their class names in diffusers or transformers.
  /// T is built from the model, and then any `variant`.
  template <class T, class... Variant>
  void pipeline(std::string class_name, Variant... variant) {
    add(std::move(class_name), PipelineFactory([=](const ModelInfo& model) {
          return std::make_unique<T>(model, variant...);
        }));
  }
  template <class T>
  void component(std::string class_name) {
    add(std::move(class_name), ComponentFactory(construct<T, const Settings&, const Weights&>));
  }
  template <class T>
  void tokenizer(std::string class_name) {
    add(std::move(class_name), TokenizerFactory(construct<T, const std::filesystem::path&>));
  }
  template <class T>
  void scheduler(std::string class_name) {
    add(std::move(class_name),
        SchedulerFactory(construct<T, const Settings&, const Schedule&, Warnings&>));
  }

  // A component gets the planner, and the table, with the longest prefix of its class name. A
  // final $ stands for the name's end.
  void cp_planner(std::string prefix, CpPlanner plan) { add(std::move(prefix), std::move(plan)); }
  void tp_planner(std::string prefix, TpPlanner plan) { add(std::move(prefix), std::move(plan)); }
  void name_table(std::string prefix, NameTableFactory table) {
    add(std::move(prefix), std::move(table));
  }

  /// T is built from the job's [attention] table.
  template <class T>
  void attention_backend(std::string name, int preference = 0) {
    add(std::move(name), AttentionFactory{construct<T, const Settings&>, preference});
  }
  /// T is built from a request's [cache] table, its number of steps, and its warnings.
  template <class T>
  void cache_method(std::string name) {
    add(std::move(name), CacheFactory(construct<T, const Settings&, int64_t, Warnings&>));
  }
  template <class T>
  void device(std::string name) {
    add(std::move(name), DeviceFactory(construct<T>));
  }
  template <class T>
  void op_backend(std::string device_name) {
    add(std::move(device_name), OpsFactory(construct<T>));
  }

  const std::vector<Registration>& registrations() const { return registrations_; }

 private:
  template <class T, class... Arguments>
  static std::unique_ptr<T> construct(Arguments... arguments) {
    return std::make_unique<T>(arguments...);
  }
  void add(std::string name, Provider provider) {
    registrations_.push_back({std::move(name), std::move(provider)});
  }

  std::vector<Registration> registrations_;
};

}  // namespace weft
