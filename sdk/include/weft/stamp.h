#pragma once

#include <c10/macros/Macros.h>
#include <torch/headeronly/version.h>

#include <array>
#include <cstdint>

#ifdef _GLIBCXX_DEBUG
#define WEFT_CONTAINER_ABI "debug"
#else
#define WEFT_CONTAINER_ABI "normal"
#endif

/// What a plugin and its host must agree on, a field a line. The SDK's CMake target defines
/// WEFT_SDK_VERSION.
#define WEFT_ABI_FIELDS                               \
  "sdk=" WEFT_SDK_VERSION "\nlibtorch=" TORCH_VERSION \
  "\ncxx11_abi=" C10_STRINGIZE(_GLIBCXX_USE_CXX11_ABI) "\ncontainers=" WEFT_CONTAINER_ABI "\n"

namespace weft {

/// An ELF note. The host reads it from the file, because dlopen would already run initialisers.
struct StampNote {
  using Text = std::array<char, 256>;

  std::uint32_t owner_size = sizeof("weft");
  std::uint32_t text_size = sizeof(Text);
  std::uint32_t type = 1;
  std::array<char, 8> owner = {"weft"};
  Text text = {};
};

}  // namespace weft
