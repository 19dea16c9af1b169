#pragma once

#include "framework/planning/hardware.h"

namespace weft {

/// What a stretch of a run costs one rank.
struct Cost {
  double seconds = 0;
  double waiting = 0;  // the part of the seconds in which it only communicates
  int64_t sent_bytes = 0;
  double operations = 0;  // in products and attention

  Cost operator+(const Cost& other) const {
    return {seconds + other.seconds, waiting + other.waiting, sent_bytes + other.sent_bytes,
            operations + other.operations};
  }
  Cost operator*(int64_t times) const {
    const auto factor = static_cast<double>(times);
    return {seconds * factor, waiting * factor, sent_bytes * times, operations * factor};
  }
};

/// The clock and the memory of one rank in a dry run, which computes on tensors without values.
/// While it exists it sees each of them made and freed, and charges a pass over memory for it.
class Timeline {
 public:
  explicit Timeline(const Hardware& hardware);
  ~Timeline();
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  const Hardware& hardware() const { return *hardware_; }
  /// From now on, this many ranks work at once.
  void share_with(int64_t working) { share_ = hardware_->share(working); }
  double now() const { return now_; }
  double waited() const { return waited_; }
  double operations() const { return operations_; }

  /// A kernel that reads and writes this many bytes in all.
  void stream(size_t bytes);
  /// A kernel of `operations` at `rate`, in `tiles` that each fill a multiprocessor, unless reading
  /// its `bytes` takes longer. What `allocate` makes is its result, and costs nothing more.
  Tensor compute(double operations, double rate, int64_t tiles, size_t bytes,
                 const std::function<Tensor()>& allocate);

  /// Queues a collective behind the earlier ones, and returns when it will be done.
  double transfer(double bytes_in_machine, double bytes_beyond);
  void wait_until(double time);

  int64_t peak_bytes() const;
  /// As Device::release_buffers.
  void release_buffers();

 private:
  class Memory;
  class Allocator;

  const Hardware* hardware_;
  std::shared_ptr<Memory> memory_;  // tensors may outlive the timeline
  double share_ = 1;
  double now_ = 0;
  double waited_ = 0;
  double operations_ = 0;
  double links_free_ = 0;
};

}  // namespace weft
