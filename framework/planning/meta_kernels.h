#pragma once

namespace weft {

/// Lets every ATen operator take tensors without values. LibTorch leaves many of those kernels to
/// Python. Each that it lacks finds its shapes by running on zeros.
void complete_meta_kernels();

}  // namespace weft
