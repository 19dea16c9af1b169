#pragma once

#include "weft/device.h"

namespace weft::cpu {

class CpuDevice : public Device {
 public:
  at::Device open(int64_t rank) override;
  at::DeviceType type() const override { return at::kCPU; }
  std::string description() const override;
  at::ScalarType preferred_dtype(Role role) const override;
  Quantization quantization_for(Quantization asked) const override {
    return asked == Quantization::int8 ? asked : Quantization::none;
  }
  void release_buffers() override;
  int64_t peak_bytes() const override;
  int64_t capacity_bytes() const override;
  int64_t available_bytes() const override;
};

}  // namespace weft::cpu
