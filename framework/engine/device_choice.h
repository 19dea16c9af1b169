#pragma once

#include "framework/plugins/registry.h"

namespace weft {

struct ChosenDevice {
  std::string name;
  std::unique_ptr<Device> device;
  std::unique_ptr<Ops> ops;  // null if a job only describes the device
};

/// The device that `model.device` names. The CUDA module is loaded only if it may be the one.
ChosenDevice choose_device(const std::string& name, Registry& registry, Warnings& warnings);

}  // namespace weft
