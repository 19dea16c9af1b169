#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "weft/tensor.h"

namespace c10d {
class Backend;
}

namespace weft {

/// A collective failed, most likely because another rank did.
class PeerLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Whether this process is waiting in a collective. Any thread may ask.
bool waits_for_peers();

/// Some ranks, and the collectives among them. A group of one needs no backend.
class Group {
 public:
  Group() = default;
  /// Tensors travel from the device `wire`. With no backend, the group serves only to plan shards.
  Group(int64_t rank, int64_t size, std::shared_ptr<c10d::Backend> backend = nullptr,
        at::Device wire = at::kCPU);

  int64_t rank() const { return rank_; }
  int64_t size() const { return size_; }
  int64_t sent_bytes() const { return *sent_bytes_; }

  /// Sends outgoing[r] to rank r. What rank r sends here is shaped like outgoing[rank()], but is
  /// lengths[r] long on `axis`. Returns those pieces joined on that axis.
  Tensor exchange(std::span<const Tensor> outgoing, int64_t axis,
                  const std::vector<int64_t>& lengths) const;
  /// Every rank's `x`, joined on `axis`.
  Tensor gather(const Tensor& x, int64_t axis, const std::vector<int64_t>& lengths) const;
  /// The sum of every rank's `x`, which it may overwrite.
  Tensor sum(const Tensor& x) const;
  /// Rank 0's tensors on `device`. The other ranks need not know their names or shapes.
  std::vector<NamedTensors> broadcast(std::vector<NamedTensors> tables, at::Device device) const;

 private:
  Tensor broadcast(const Tensor& x) const;

  int64_t rank_ = 0;
  int64_t size_ = 1;
  std::shared_ptr<c10d::Backend> backend_;
  at::Device wire_ = at::kCPU;
  std::shared_ptr<int64_t> sent_bytes_ = std::make_shared<int64_t>(0);
};

}  // namespace weft
