#include "framework/sampling/seeded_noise.h"

#include <ATen/ops/from_blob.h>

#include <boost/algorithm/hex.hpp>

#include "weft/error.h"

namespace weft {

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
