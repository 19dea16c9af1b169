#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "weft/device.h"
#include "weft/names.h"
#include "weft/op_names.h"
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

/// Class names of components, such as "FluxTransformer2DModel". None stands for all.
using ModelClasses = std::vector<std::string>;

struct OpsFactory {
  std::function<std::unique_ptr<Ops>()> make;
  std::map<std::string, bool> overrides = {};
};

/// Ops that take the place of a device's own.
struct OpOverrides : OpsFactory {
  std::string device;
  ModelClasses classes;
};

struct AttentionFactory {
  std::function<std::unique_ptr<AttentionBackend>(const Settings& parameters, ExactAttention)> make;
  /// `auto` takes the backend that fits with the highest preference. It never takes one of zero,
  /// which is what a lossy backend must have.
  int preference = 0;
  ModelClasses classes = {};  // for which `auto` may take it
  bool needs_exact = false;
};

using Provider = std::variant<PipelineFactory, ComponentFactory, TokenizerFactory, SchedulerFactory,
                              CpPlanner, TpPlanner, AttentionFactory, DeviceFactory, OpsFactory,
                              CacheFactory, NameTableFactory, OpOverrides>;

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

  /// T is built from the job's [attention] table, and an ExactAttention if it takes one.
  template <class T>
  void attention_backend(std::string name, int preference = 0, ModelClasses classes = {}) {
    constexpr bool kNeedsExact = std::is_constructible_v<T, const Settings&, ExactAttention>;
    const auto make = [](const Settings& parameters, [[maybe_unused]] const ExactAttention& exact) {
      if constexpr (kNeedsExact) {
        return std::make_unique<T>(parameters, exact);
      } else {
        return std::make_unique<T>(parameters);
      }
    };
    add(std::move(name), AttentionFactory{make, preference, std::move(classes), kNeedsExact});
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
  /// The device's own kernels.
  template <class T>
  void op_backend(std::string device_name) {
    add(std::move(device_name), OpsFactory{construct<T>, ops_overridden_by<T>()});
  }
  /// The ops that T overrides serve on any plugin's device, and the device's own serve the rest.
  /// Overrides that name a component's class come before those for all.
  template <class T>
  void op_overrides(std::string name, std::string device_name, ModelClasses classes = {}) {
    add(std::move(name),
        OpOverrides{
            {construct<T>, ops_overridden_by<T>()}, std::move(device_name), std::move(classes)});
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
