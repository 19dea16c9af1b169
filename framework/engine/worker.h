#pragma once

#include <future>

#include "framework/engine/engine.h"
#include "framework/system/descriptor.h"

namespace weft {

/// Where one result goes.
class Destination {
 public:
  /// Writes the result's bytes as its frames are decoded, or throws what stopped the decoding.
  /// Returns the seconds that it took, less its waits for frames.
  using Fill = std::function<double(const Descriptor& file)>;

  virtual ~Destination() = default;
  /// Before decoding, when the result before this one has been delivered.
  virtual void prepare(const Denoised& /*denoised*/) {}
  /// On a thread of its own. `denoised` has all its seconds once `fill` has returned.
  virtual void deliver(const Denoised& denoised, const Fill& fill) = 0;
};

/// Takes orders through the engine. The leading rank encodes and writes a result on another thread,
/// while the next is being denoised. Every rank of a mesh makes the same calls.
class Worker {
 public:
  explicit Worker(const Engine& engine) : engine_(&engine) {}

  /// Returns when the result is decoded. It also throws what an earlier delivery has thrown.
  void make(const Order& order, Observer& observer,
            const std::shared_ptr<Destination>& destination);
  /// The same, for an order that has been denoised.
  void decode(const Order& order, Denoised denoised, Observer& observer,
              const std::shared_ptr<Destination>& destination);
  /// Waits for the last delivery, and throws what that threw.
  void finish();

  /// What the leading rank passes, on every rank of the mesh.
  int64_t leaders_word(int64_t word) const;

 private:
  const Engine* engine_;
  std::future<void> delivery_;
};

}  // namespace weft
