#pragma once

#include "weft/pipeline.h"

namespace weft::ltx_video {

/// What the pipelines need to know of the VAE.
struct LatentSpace {
  explicit LatentSpace(const Settings& vae);

  /// `width`, `height`, `num_frames` and `frame_rate`.
  Extent read_extent(const Settings& request, const Extent& usual, Warnings& warnings) const;
  TokenGrid grid_of(const Extent& extent) const {
    return TokenGrid::of_picture(extent, pixels_per_token, 1)
        .with_frames((extent.frames - 1) / frames_per_token + 1);
  }
  /// Stored latents as [channels, frames, height, width], if they are those of such a video.
  Tensor fitted(const StoredLatents& stored, const Extent& extent, const Settings& request) const;

  int64_t channels;
  int64_t pixels_per_token;  // along one side
  int64_t frames_per_token;
  bool decoder_denoises;
};

/// `decode_timestep` and `decode_noise_scale`.
class Decoding {
 public:
  Decoding(const LatentSpace& space, const Settings& request, Warnings& warnings);
  /// video: [channels, frames, height, width].
  void stream(const Components& components, const Tensor& video, Noise& noise,
              const FrameSink& sink) const;

 private:
  bool denoises_;
  double timestep_;
  double noise_share_;
};

}  // namespace weft::ltx_video
