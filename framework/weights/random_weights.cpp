#include "framework/weights/random_weights.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/randn.h>

namespace weft {

StoredRows RandomWeights::read(const std::string& name, at::IntArrayRef shape) {
  if (shape.size() == 1 && name.ends_with("weight")) {
    return StoredRows::of(at::ones(shape));  // a norm's gain
  }
  constexpr int64_t kPeriod = 1'000'003;  // drawing billions of values would take minutes
  constexpr double kDeviation = 0.02;
  const int64_t count = c10::multiply_integers(shape);
  if (!values_.defined() || values_.numel() < count) {
    const Tensor drawn = at::randn({kPeriod}, at::detail::createCPUGenerator(0)).mul_(kDeviation);
    values_ = drawn.to(at::kBFloat16).repeat(count / kPeriod + 1);
  }
  return StoredRows::of(values_.narrow(0, 0, count).view(shape));
}

StoredRows RandomWeights::outline(const std::string& /*name*/, at::IntArrayRef shape,
                                  at::ScalarType dtype) {
  return StoredRows::of(at::empty({}, Placement{at::kMeta, dtype}.options()).expand(shape));
}

}  // namespace weft
