#include "framework/engine/loaded_components.h"

#include "framework/sampling/finite.h"

namespace weft {

EncodedText CheckedComponents::encode_text(const std::string& encoder,
                                           std::span<const int64_t> ids) const {
  EncodedText encoded = loaded_->get<TextEncoder>(encoder).encode(ids);
  require_finite(all_finite(encoded.tokens), encoder + ", while encoding the prompt",
                 loaded_->plan(encoder).dtype);
  return encoded;
}

void CheckedComponents::run_decoder(const std::string& name, const ClipDecoder& decoder,
                                    const LatentClip& clip, const FrameSink& sink) const {
  const PlannedComponent& plan = loaded_->plan(name);
  const auto checked = [&](const LatentClip& part, const FrameSink& take) {
    decoder(part, [&](const Tensor& frames) {
      require_finite(all_finite(frames), name + ", while decoding", plan.dtype);
      take(frames);
    });
  };
  if (plan.tiles) {
    decode_in_tiles(*plan.tiles, checked, clip, sink, *observer_);
  } else {
    checked(clip, sink);
  }
}

Tensor CheckedComponents::decode(const std::string& autoencoder, const Tensor& latents) const {
  const auto& component = loaded_->get<Autoencoder>(autoencoder);
  const auto decoder = [&](const LatentClip& part, const FrameSink& take) {
    take(component.decode(part.latents));
  };
  Tensor picture;
  run_decoder(autoencoder, decoder, {latents}, [&](const Tensor& frames) { picture = frames; });
  return picture;
}

void CheckedComponents::decode_clip(const std::string& autoencoder, const LatentClip& clip,
                                    Noise& noise, const FrameSink& sink) const {
  const auto& component = loaded_->get<VideoAutoencoder>(autoencoder);
  const auto decoder = [&](const LatentClip& part, const FrameSink& take) {
    component.decode(part, noise, take);
  };
  run_decoder(autoencoder, decoder, clip, sink);
}

}  // namespace weft
