#include "framework/engine/device_choice.h"

#include <algorithm>

#include "framework/plugins/shared_library.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

ChosenDevice make_device(const std::string& name, Registry& registry) {
  if (name == "cuda") {
    const fs::path module = library_folder() / "cuda.so";
    if (!fs::exists(module)) {
      throw InputError("model.device: this weft was built without CUDA");
    }
    registry.load_file(module);
  }
  const auto with_kernels = registry.names<OpsFactory>();
  return {name, registry.get<DeviceFactory>(name, "model.device")(),
          std::ranges::contains(with_kernels, name)
              ? registry.get<OpsFactory>(name, "model.device").make()
              : std::make_unique<Ops>()};
}

}  // namespace

ChosenDevice choose_device(const std::string& name, Registry& registry, Warnings& warnings) {
  if (name != "auto") {
    return make_device(name, registry);
  }
  if (fs::exists("/dev/nvidiactl") || fs::exists("/dev/dxg")) {  // the driver, on Linux or WSL
    try {
      return make_device("cuda", registry);
    } catch (const InputError& error) {
      warnings.push_back(
          concat("running on the CPU, although there is a GPU driver: ", error.what()));
    }
  }
  return make_device("cpu", registry);
}

}  // namespace weft
