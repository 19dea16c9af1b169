#include "kernels/cpu/cpu_device.h"

#include <ATen/Parallel.h>
#include <sys/resource.h>

#include "kernels/cpu/buffer_pool.h"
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

int64_t CpuDevice::peak_bytes() const {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

}  // namespace weft::cpu
