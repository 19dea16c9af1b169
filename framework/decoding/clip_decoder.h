#pragma once

#include "weft/component.h"

namespace weft {

/// Any autoencoder's decoding, as tiles and bands wrap it.
using ClipDecoder =
    std::function<void(const LatentClip& clip, Noise& noise, const FrameSink& sink)>;

/// The same clip, with `cut` applied to its latents and its noise.
template <class Cut>
LatentClip cut_clip(LatentClip clip, const Cut& cut) {
  clip.latents = cut(clip.latents).contiguous();
  if (clip.noise.defined()) {
    clip.noise = cut(clip.noise).contiguous();
  }
  return clip;
}

/// From frames to [latent frames, any channels, height, width].
using FrameEncoder = std::function<Tensor(const FrameSource& frames)>;

}  // namespace weft
