#pragma once

#include <functional>
#include <memory>
#include <optional>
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

using Shape = std::vector<int64_t>;

/// Tensors on their way here, one from each rank. Taking them waits, and is done once.
class Transfer {
 public:
  std::vector<Tensor> pieces();
  Tensor joined(int64_t axis);

 private:
  friend class Group;
  Transfer(std::vector<Shape> shapes, std::function<Tensor()> receive)
      : shapes_(std::move(shapes)), receive_(std::move(receive)) {}

  std::vector<Shape> shapes_;
  std::function<Tensor()> receive_;  // waits, and gives all the values in the order of the ranks
};

/// Some ranks, and the collectives among them, which all must start in the same order.
class Group {
 public:
  /// A group of one.
  Group() = default;
  /// Tensors travel from the device `wire`, or else from where they are. With no backend, the group
  /// serves only to plan shards.
  Group(int64_t rank, int64_t size, std::shared_ptr<c10d::Backend> backend = nullptr,
        std::optional<at::Device> wire = {});

  int64_t rank() const { return rank_; }
  int64_t size() const { return size_; }
  int64_t sent_bytes() const { return *sent_bytes_; }

  /// Starts to send outgoing[r], if it is defined, to rank r, and to receive incoming[r] from it,
  /// in the format and on the device of `like`. Nothing may write to `outgoing` until it has gone.
  Transfer send(std::span<const Tensor> outgoing, std::vector<Shape> incoming,
                const Tensor& like) const;
  /// The same, where what comes is shaped like outgoing[rank()], but is lengths[r] long on `axis`.
  Transfer exchange(std::span<const Tensor> outgoing, int64_t axis,
                    const std::vector<int64_t>& lengths) const;
  /// Starts to send `x` to every rank.
  Transfer share(const Tensor& x, int64_t axis, const std::vector<int64_t>& lengths) const;
  /// Every rank's `x`, joined on `axis`.
  Tensor gather(const Tensor& x, int64_t axis, const std::vector<int64_t>& lengths) const;
  /// The sum of every rank's `x`, which it may overwrite.
  Tensor sum(const Tensor& x) const;
  /// Rank 0's tensors on `device`. The other ranks need not know their names or shapes.
  NamedTensors broadcast(NamedTensors tensors, at::Device device) const;

 private:
  Tensor on_wire(const Tensor& x) const { return x.to(wire_.value_or(x.device())).contiguous(); }
  Tensor broadcast(const Tensor& x) const;

  int64_t rank_ = 0;
  int64_t size_ = 1;
  std::shared_ptr<c10d::Backend> backend_;
  std::optional<at::Device> wire_;
  std::shared_ptr<int64_t> sent_bytes_ = std::make_shared<int64_t>(0);
};

/// The shape of `x`, but `length` long on `axis`.
Shape shape_with(const Tensor& x, int64_t axis, int64_t length);

}  // namespace weft
