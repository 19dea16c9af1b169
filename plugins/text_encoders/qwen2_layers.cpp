#include "qwen2_layers.h"

namespace weft::text {

GatedMlp::GatedMlp(const Weights& weights, int64_t width, int64_t hidden, Activation activation,
                   Bias bias)
    : in_(weights / "gate_proj", width, hidden, bias),
      activation_(activation),
      gated_(weights / "up_proj", width, hidden, bias),
      out_(weights / "down_proj", hidden, width, bias) {}

}  // namespace weft::text
