#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

namespace weft {

/// A rank may wait long while another loads or decodes. Deaths and stalls are noticed elsewhere.
constexpr std::chrono::hours kCollectiveTimeout{24 * 7};

/// One rank's place in a group, and a store that only the group uses.
struct Membership {
  c10::intrusive_ptr<c10d::Store> store;
  int rank;
  int size;
};

/// Listens on GLOO_SOCKET_IFNAME or else at `address`. With no address, it keeps to loopback.
std::shared_ptr<c10d::Backend> make_gloo_backend(const Membership& membership,
                                                 const std::optional<std::string>& address = {});

using NcclMaker = std::shared_ptr<c10d::Backend>(const Membership& membership, at::Device device);
/// Loads the module that holds NCCL's backend.
NcclMaker* load_nccl_backend(const std::filesystem::path& module);

/// c10d counts its own references.
inline std::shared_ptr<c10d::Backend> shared(const c10::intrusive_ptr<c10d::Backend>& backend) {
  return {backend.get(), [backend](c10d::Backend* /*kept*/) {}};
}

}  // namespace weft
