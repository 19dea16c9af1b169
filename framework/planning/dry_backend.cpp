#include "framework/planning/dry_backend.h"

#include <torch/csrc/distributed/c10d/Backend.hpp>

namespace weft {
namespace {

using Started = c10::intrusive_ptr<c10d::Work>;

class DryWork : public c10d::Work {
 public:
  DryWork(Timeline& timeline, double done) : timeline_(&timeline), done_(done) {}

  bool wait(std::chrono::milliseconds /*timeout*/) override {
    timeline_->wait_until(done_);
    return true;
  }

 private:
  Timeline* timeline_;
  double done_;
};

class DryBackend : public c10d::Backend {
 public:
  DryBackend(const Members& members, int64_t place, Timeline& timeline,
             std::vector<Tensor>& broadcasts)
      : Backend(static_cast<int>(place), static_cast<int>(members.size)),
        members_(members),
        timeline_(&timeline),
        broadcasts_(&broadcasts) {
    if (place == 0) {
      broadcasts.clear();
    }
  }

  Started alltoall_base(Tensor& received, Tensor& /*sent*/, std::vector<int64_t>& receive_counts,
                        std::vector<int64_t>& send_counts,
                        const c10d::AllToAllOptions& /*options*/) override {
    // Links carry both ways at once, so the busier way counts.
    const auto bytes = [&](bool near) {
      int64_t out = 0;
      int64_t in = 0;
      for (int peer = 0; peer < size_; ++peer) {
        if (peer != rank_ && is_near(peer) == near) {
          out += send_counts[peer];
          in += receive_counts[peer];
        }
      }
      return static_cast<double>(std::max(out, in) * received.element_size());
    };
    return start(bytes(true), bytes(false));
  }

  Started _allgather_base(Tensor& /*received*/, Tensor& sent,
                          const c10d::AllgatherOptions& /*options*/) override {
    return around_ring(sent, size_ - 1);
  }

  Started allreduce(std::vector<Tensor>& tensors,
                    const c10d::AllreduceOptions& /*options*/) override {
    return around_ring(tensors.front(), 2.0 * (size_ - 1) / size_);
  }

  Started broadcast(std::vector<Tensor>& tensors,
                    const c10d::BroadcastOptions& /*options*/) override {
    const Tensor& x = tensors.front();
    if (x.is_cpu() && rank_ == 0) {
      broadcasts_->push_back(x);
    } else if (x.is_cpu()) {
      x.copy_(broadcasts_->at(next_broadcast_++));
    }
    return around_ring(x, 1);
  }

 private:
  bool is_near(int peer) const {
    const int64_t machine = timeline_->hardware().ranks_per_machine;
    return members_[peer] / machine == members_[rank_] / machine;
  }

  /// All of it passes the slowest link.
  Started around_ring(const Tensor& x, double times) {
    const double bytes = times * static_cast<double>(x.numel() * x.element_size());
    return is_near(0) && is_near(size_ - 1) ? start(bytes, 0) : start(0, bytes);
  }

  Started start(double bytes_in_machine, double bytes_beyond) {
    return c10::make_intrusive<DryWork>(*timeline_,
                                        timeline_->transfer(bytes_in_machine, bytes_beyond));
  }

  Members members_;
  Timeline* timeline_;
  std::vector<Tensor>* broadcasts_;
  size_t next_broadcast_ = 0;
};

}  // namespace

Connector dry_connector(Timeline& timeline, Broadcasts& broadcasts) {
  return [&](const Members& members, int64_t place) {
    return Group(
        place, members.size,
        std::make_shared<DryBackend>(members, place, timeline, broadcasts[members.name()]));
  };
}

}  // namespace weft
