#include "kernels/cpu/cpu_device.h"

#include <ATen/Parallel.h>
#include <unistd.h>

#include <fstream>

#include "kernels/cpu/buffer_pool.h"
#include "kernels/cpu/free_memory.h"
#include "kernels/cpu/panels.h"

namespace weft::cpu {

at::Device CpuDevice::open(int64_t /*rank*/) {
  pool_buffers();
  return at::kCPU;
}

std::string CpuDevice::description() const {
  return concat("cpu (", at::get_num_threads(),
                at::get_num_threads() == 1 ? " thread)" : " threads)");
}

at::ScalarType CpuDevice::preferred_dtype(Role role) const {
  // Without bfloat16 instructions, linear layers still run as fast as in float32, at half the
  // memory. Convolutions do not.
  return role != Role::autoencoder || has_bfloat16_products() ? at::kBFloat16 : at::kFloat;
}

void CpuDevice::release_buffers() { release_idle_buffers(); }

// Not getrusage(), whose peak includes that of the program that started this one.
int64_t CpuDevice::peak_bytes() const {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

int64_t CpuDevice::capacity_bytes() const {
  return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

int64_t CpuDevice::available_bytes() const { return std::min(capacity_bytes(), free_memory()); }

}  // namespace weft::cpu
