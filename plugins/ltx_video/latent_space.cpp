#include "latent_space.h"

#include "weft/request_keys.h"

namespace weft::ltx_video {
namespace {

constexpr int64_t kSideMultiple = 32;

std::string size_text(const Extent& extent) {
  return concat(extent.width, "x", extent.height, " with ", extent.frames, " frames");
}

}  // namespace

LatentSpace::LatentSpace(const Settings& vae)
    : channels(vae.dimension("latent_channels", 128)),
      decoder_denoises(vae.get("timestep_conditioning", false)) {
  const auto halvings = std::min<int64_t>(
      std::ranges::count(
          vae.get<std::vector<bool>>("spatio_temporal_scaling", {true, true, true, false}), true),
      8);
  pixels_per_token =
      vae.dimension("spatial_compression_ratio", vae.dimension("patch_size", 4) << halvings);
  frames_per_token = vae.dimension("temporal_compression_ratio", int64_t{1} << halvings);
}

Extent LatentSpace::read_extent(const Settings& request, const Extent& usual,
                                Warnings& warnings) const {
  const int64_t length =
      read_latent_frames(request, usual.frames, frames_per_token, FrameRounding::down, warnings);
  const int64_t height =
      read_strict_side(request, "height", usual.height, kSideMultiple, pixels_per_token, warnings);
  const int64_t width =
      read_strict_side(request, "width", usual.width, kSideMultiple, pixels_per_token, warnings);
  const Extent extent{width, height, (length - 1) * frames_per_token + 1,
                      read_frame_rate(request, usual.frame_rate)};
  require_few_enough_tokens(request, grid_of(extent).tokens());
  return extent;
}

Tensor LatentSpace::fitted(const StoredLatents& stored, const Extent& extent,
                           const Settings& request) const {
  if (!stored.values) {
    return {};
  }
  if (size_text(stored.extent) != size_text(extent)) {
    throw request.error("latents", concat("expected those of ", size_text(extent), ", found ",
                                          size_text(stored.extent)));
  }
  const TokenGrid grid = grid_of(extent);
  if (stored.shape == std::vector{grid.tokens(), channels}) {
    return grid.unpack(stored.values());
  }
  if (stored.shape != grid.latent_shape(channels)) {
    throw request.error("latents", concat("expected this VAE's, of shape ",
                                          at::IntArrayRef(grid.latent_shape(channels)), ", found ",
                                          at::IntArrayRef(stored.shape)));
  }
  return stored.values();
}

Decoding::Decoding(const LatentSpace& space, const Settings& request, Warnings& warnings)
    : denoises_(space.decoder_denoises),
      timestep_(read_share(request, "decode_timestep", 0)),
      noise_share_(read_share(request, "decode_noise_scale", timestep_)) {
  if (!denoises_ && (timestep_ > 0 || noise_share_ > 0)) {
    warnings.emplace_back(
        "decode_timestep and decode_noise_scale have no effect: this VAE takes no timestep");
  }
}

void Decoding::stream(const Components& components, const Tensor& video, Noise& noise,
                      const FrameSink& sink) const {
  LatentClip clip{video.transpose(0, 1)};
  if (denoises_) {
    clip = {clip.latents, timestep_, noise.draw(video.sizes()).transpose(0, 1), noise_share_};
  }
  components.decode_clip("vae", clip, noise, sink);
}

}  // namespace weft::ltx_video
