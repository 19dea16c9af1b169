#pragma once

#include <cstdint>

namespace weft {

enum class Activation : std::uint8_t { none, relu, silu, gelu, gelu_tanh, quick_gelu };

}  // namespace weft
