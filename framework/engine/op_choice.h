#pragma once

#include "framework/plugins/registry.h"

namespace weft {

/// Which backend serves each op of one component.
class OpChoice {
 public:
  /// Throws an InputError if two plugins have an equal claim to an op.
  OpChoice(const Registry& registry, const std::string& device, const std::string& class_name);

  /// By op: the plugin's name, or "plain" for the SDK's definition.
  std::map<std::string, std::string> plugins() const;
  /// `own` are the device's, and outlive the result.
  std::shared_ptr<const Ops> over(const Ops& own) const;

 private:
  enum class Claim : std::uint8_t { plain, device, all_models, this_class };
  struct Server {
    Claim claim = Claim::plain;
    std::string plugin = "plain";
    std::string name = {};  // of its overrides
  };

  void offer(const OpsFactory& factory, const Server& server, const std::string& class_name);

  std::map<std::string, Server> by_op_;
  std::map<std::string, OpsFactory> overrides_;  // by name
};

}  // namespace weft
