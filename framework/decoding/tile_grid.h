#pragma once

#include "framework/job/job.h"
#include "weft/component.h"

namespace weft {

/// Overlapping tiles, in pixels. Sizes and strides are multiples of `latent`.
struct TileGrid {
  /// Whether a picture of this size needs more than one.
  bool cuts(Sides picture) const { return picture[0] > size[0] || picture[1] > size[1]; }
  /// The size of the picture that latents give.
  Sides pixels_of(const Tensor& latents) const {
    return {latents.size(-2) * latent, latents.size(-1) * latent};
  }

  Sides size;
  Sides stride;
  int64_t latent;
  int64_t blend_step;
  bool noisy;
  int64_t encoding_scale;
};

/// The job's tiles over the autoencoder's own. Throws an InputError if they do not suit it.
TileGrid choose_tiles(const VaeOptions& options, const Decoder& decoder,
                      const std::string& class_name);

}  // namespace weft
