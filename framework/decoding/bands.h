#pragma once

#include "framework/decoding/clip_decoder.h"
#include "framework/parallel/group.h"
#include "weft/canvas.h"

namespace weft {

/// Exact spatial shards of an autoencoder: each rank works on a band of rows. Convolutions borrow
/// their neighbours' edges, group norms merge their statistics, and attention gathers its keys.
/// Outside decode() and encode(), the layers see whole pictures.
class Bands : public Canvas {
 public:
  /// The group has no more ranks than the latents have rows. Only its first calls `sink`.
  void decode(const Group& group, const ClipDecoder& decoder, const LatentClip& clip, Noise& noise,
              const FrameSink& sink);
  /// The same for pictures whose latents are `latent` pixels high. All the group get the result.
  Tensor encode(const Group& group, const FrameEncoder& encoder, const FrameSource& frames,
                int64_t latent);

  std::vector<Band> surround(std::span<const Tensor> frames, int64_t reach) const override;
  Tensor whole_moments(const Tensor& moments) const override;
  /// Makes attention among a band's pixels see them all. This object outlives the result.
  std::shared_ptr<const AttentionBackend> widen(
      std::shared_ptr<const AttentionBackend> backend) const;

 private:
  class WideAttention;
  class BandNoise;

  /// Divides the rows for as long as the result lives.
  auto divide(const Group& group, int64_t latent_rows);
  /// How many each rank has of something of which this one has `own`: rows of any level, or pixels.
  std::vector<int64_t> in_proportion(int64_t own) const;

  Group group_;
  std::vector<int64_t> latent_rows_ = {1};  // by rank
};

}  // namespace weft
