#include "framework/parallel/backends.h"

#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "framework/plugins/shared_library.h"
#include "framework/system/environment.h"
#include "weft/error.h"

namespace weft {
namespace {

using c10d::ProcessGroupGloo;
using GlooDevices = decltype(ProcessGroupGloo::Options::devices);

GlooDevices gloo_devices(const std::optional<std::string>& address) {
  if (!address) {
    return {ProcessGroupGloo::createDeviceForInterface("lo")};
  }
  const auto chosen = process_variable("GLOO_SOCKET_IFNAME");
  if (!chosen) {
    return {ProcessGroupGloo::createDeviceForHostname(*address)};
  }
  GlooDevices devices;
  std::istringstream names(*chosen);
  for (std::string name; std::getline(names, name, ',');) {
    try {
      devices.push_back(ProcessGroupGloo::createDeviceForInterface(name));
    } catch (const std::exception&) {
      throw InputError("GLOO_SOCKET_IFNAME: there is no interface ", name, " with an address");
    }
  }
  return devices;
}

}  // namespace

std::shared_ptr<c10d::Backend> make_gloo_backend(const Membership& membership,
                                                 const std::optional<std::string>& address) {
  auto options = ProcessGroupGloo::Options::create(kCollectiveTimeout);
  options->devices = gloo_devices(address);
  return shared(c10::make_intrusive<ProcessGroupGloo>(membership.store, membership.rank,
                                                      membership.size, options));
}

NcclMaker* load_nccl_backend(const std::filesystem::path& module) {
  return *static_cast<NcclMaker* const*>(load_symbol(module, "weft_nccl_backend"));
}

}  // namespace weft
