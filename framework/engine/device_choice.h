#pragma once

#include "framework/plugins/registry.h"

namespace weft {

struct ChosenDevice {
  std::unique_ptr<Device> device;
  std::unique_ptr<Ops> ops;
};

/// The device that `model.device` names. The CUDA module is loaded only if it may be the one.
ChosenDevice choose_device(const std::string& name, Registry& registry, Warnings& warnings);

}  // namespace weft
