#include "framework/launch/connection.h"

#include <torch/csrc/distributed/c10d/PrefixStore.hpp>

#include "framework/plugins/shared_library.h"

namespace weft {

Connections::Connections(Transport transport, Vitals& vitals)
    : transport_(std::move(transport)), vitals_(&vitals) {
  if (transport_.nccl && !transport_.address) {
    setenv("NCCL_SOCKET_IFNAME", "lo", /*replace=*/0);
  }
}

Seat Connections::seat(int cores, int64_t sharers) {
  return {.processor = transport_.device,
          .threads = std::max(1, cores / static_cast<int>(sharers)),
          .solo_threads = cores,
          .transport = transport_.nccl ? "nccl" : "gloo",
          .connect = std::bind_front(&Connections::connect, this)};
}

std::shared_ptr<c10d::Backend> Connections::make_backend(const Membership& membership) const {
  NcclMaker* make_nccl =
      transport_.nccl ? load_nccl_backend(library_folder() / "nccl.so") : nullptr;
  try {
    return make_nccl != nullptr ? make_nccl(membership, transport_.device)
                                : make_gloo_backend(membership, transport_.address);
  } catch (const InputError&) {
    throw;
  } catch (const c10::Error& error) {
    throw PeerLost(concat("the ranks could not connect: ", error.what_without_backtrace()));
  } catch (const std::exception& error) {
    throw PeerLost(concat("the ranks could not connect: ", error.what()));
  }
}

Group Connections::connect(const Members& members, int64_t place) {
  const Membership membership{
      c10::make_intrusive<c10d::PrefixStore>("groups/" + members.name(), transport_.store),
      static_cast<int>(place), static_cast<int>(members.size)};
  backends_.push_back(vitals_->waiting([&] { return make_backend(membership); }));
  return {place, members.size, backends_.back(), transport_.nccl ? transport_.device : at::kCPU};
}

void Connections::close() {
  for (auto& backend : backends_) {
    vitals_->waiting([&] { backend->shutdown(); });
  }
  backends_.clear();
}

}  // namespace weft
