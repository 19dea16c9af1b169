#pragma once

#include <functional>
#include <string>

#include "weft/pipeline.h"
#include "weft/quantization.h"
#include "weft/tensor.h"

namespace weft {

/// Queues recorded kernels again, on the same addresses. It holds the memory that they work in.
using Replay = std::function<void()>;

/// A kind of processor that jobs can name in `model.device`.
class Device {
 public:
  virtual ~Device() = default;
  /// Takes the processor that serves this rank. Throws an InputError if there is none.
  virtual at::Device open(int64_t rank) = 0;
  virtual at::DeviceType type() const = 0;
  virtual std::string description() const = 0;
  /// The format that is fast here and does not overflow.
  virtual at::ScalarType preferred_dtype(Role role) const = 0;
  /// The 8-bit format that it multiplies when `asked` for one; none if it refuses.
  virtual Quantization quantization_for(Quantization /*asked*/) const { return Quantization::none; }
  virtual bool can_record() const { return false; }
  /// Queues `work`, and records it. What that allocates, it must free.
  virtual Replay record(const std::function<void()>& /*work*/) {
    throw std::logic_error("this device cannot record");
  }
  /// Whether this many ranks can talk through NCCL. If not, Gloo carries tensors by the host.
  virtual bool supports_nccl(int64_t /*ranks*/) const { return false; }
  /// Waits for queued work.
  virtual void synchronize() {}
  /// Gives back memory that was kept for reuse. The host calls it after loading and unloading.
  virtual void release_buffers() {}
  virtual int64_t peak_bytes() const = 0;
  /// The memory of one processor, for choosing a mesh; zero if it is not known.
  virtual int64_t capacity_bytes() const { return 0; }
  /// How much of that other programs and limits leave to this one. Only a process that will compute
  /// on the device asks, unless it is the CPU.
  virtual int64_t available_bytes() const { return capacity_bytes(); }
};

}  // namespace weft
