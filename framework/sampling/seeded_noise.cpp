#include "framework/sampling/seeded_noise.h"

#include <ATen/ops/from_blob.h>

#include <boost/algorithm/hex.hpp>

#include "weft/error.h"

namespace weft {

Tensor SeededNoise::draw_in(at::ScalarType dtype, at::IntArrayRef shape) {
  // LibTorch draws float32 in runs of this length, so whole runs need not be drawn at once.
  constexpr int64_t kRun = 16;
  const bool in_turns = dtype == at::kFloat && c10::multiply_integers(shape) % kRun == 0;
  const int64_t at_once = in_turns ? 1 : draw_.count;
  std::vector<int64_t> batch = shape.vec();
  batch.insert(batch.begin(), at_once);
  Tensor own;
  for (int64_t first = 0; first < draw_.count; first += at_once) {
    const Tensor drawn = at::randn(batch, generator_, dtype);
    if (first == draw_.index / at_once * at_once) {
      own = drawn[draw_.index - first].to(at::kFloat, false, /*copy=*/at_once > 1);
    }
  }
  return own.to(model_.device);
}

std::string SeededNoise::state() const {
  const Tensor bytes = generator_.get_state();
  return boost::algorithm::hex(
      std::string(static_cast<const char*>(bytes.const_data_ptr()), bytes.numel()));
}

void SeededNoise::resume(const std::string& state) {
  try {
    std::string bytes = boost::algorithm::unhex(state);
    generator_.set_state(at::from_blob(bytes.data(), {std::ssize(bytes)}, at::kByte));
  } catch (const std::exception&) {
    throw InputError("noise_state: not the state of a generator");
  }
}

}  // namespace weft
