#include "weft/patches.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/cartesian_prod.h>

namespace weft {

Tensor TokenGrid::pack(const Tensor& latents) const {
  const Tensor patches = latents.reshape({-1, frames, rows, patch, columns, patch});
  return patches.permute({1, 2, 4, 0, 3, 5}).reshape({tokens(), -1}).contiguous();
}

Tensor TokenGrid::unpack(const Tensor& tokens) const {
  const Tensor patches = tokens.reshape({frames, rows, columns, -1, patch, patch});
  return patches.permute({3, 0, 1, 4, 2, 5}).reshape(latent_shape(tokens.size(1)));
}

Tensor TokenGrid::positions() const {
  return at::cartesian_prod({at::arange(frames), at::arange(rows), at::arange(columns)})
      .to(at::kFloat);
}

}  // namespace weft
