#pragma once

#include "framework/job/job.h"
#include "weft/device.h"

namespace weft {

/// What the cost model knows of the processors and the links between them. Rates are what good
/// kernels reach rather than the peaks, in operations or bytes a second.
struct Hardware {
  /// A job's [hardware] table, over the figures for the name that it gives, or for the device.
  Hardware(const Job& job, const Device& device, std::optional<int64_t> local_ranks);

  /// How much of the rates a rank has while `working` ranks work. On a CPU, its cores.
  double share(int64_t working) const;
  /// A rate for bfloat16, in another format.
  double in_format(double rate, at::ScalarType dtype) const;

  std::string name;
  bool is_cpu;  // the rates are those of one core, and the machine's ranks share its memory
  int64_t ranks_per_machine;
  int64_t cores;
  int64_t threads;
  int64_t multiprocessors;  // a kernel's last wave of tiles leaves some idle
  int64_t base_bytes;       // what a rank holds before any tensor
  double memory_bytes;
  double product_rate;
  double attention_rate;
  double float32_share;
  double memory_rate;
  double link_rate;     // from one rank to others of its machine
  double network_rate;  // and to those of other machines
  double latency;       // of a collective, in seconds
  double launch;        // of a kernel
};

/// A stand-in for the GPU that the job's [hardware] table names, which can only be planned for.
/// Null if the table names none.
std::unique_ptr<Device> described_device(const Job& job);

}  // namespace weft
