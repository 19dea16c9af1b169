#include "framework/engine/submodules.h"

#include <ATen/ops/cat.h>

#include "framework/decoding/tiles.h"
#include "framework/sampling/finite.h"

namespace weft {
namespace {

/// For a decoder whose interface gives it no noise, or that has said that it draws none.
class NoNoise : public Noise {
 public:
  Tensor draw(at::IntArrayRef /*shape*/) override {
    throw std::logic_error("the autoencoder draws noise, but its Tiling does not say so");
  }
  Tensor draw_float32(at::IntArrayRef shape) override { return draw(shape); }
};

}  // namespace

EncodedText Submodules::encode_text(const std::string& encoder,
                                    std::span<const int64_t> ids) const {
  return prompts_->get(
      {encoder, {ids.begin(), ids.end()}, adapters_of(encoder, loaded_->adapters())}, device(),
      [&] { return encode_anew(encoder, ids); });
}

EncodedText Submodules::encode_anew(const std::string& encoder,
                                    std::span<const int64_t> ids) const {
  const LoadedComponents::Entry& entry = loaded_->entry(encoder);
  EncodedText encoded;
  if (entry.holding) {
    encoded = to_encode<TextEncoder>(encoder)->encode(ids);
    require_finite(all_finite(encoded.tokens), encoder + ", while encoding the prompt",
                   entry.plan.dtype);
  }
  const Site& site = loaded_->site();
  if (entry.layout.ranks == site.mesh.degrees().ranks()) {
    return encoded;
  }
  NamedTensors parts = {{"tokens", encoded.tokens}, {"pooled", encoded.pooled}};
  std::erase_if(parts, [](const auto& part) { return !part.second.defined(); });
  parts = site.mesh.world().broadcast(std::move(parts), site.processor);
  return {parts["tokens"], parts["pooled"]};
}

Tensor Submodules::shared(const Tensor& result, int64_t holders) const {
  const Mesh& mesh = loaded_->site().mesh;
  if (holders == mesh.degrees().ranks()) {
    return result;
  }
  return mesh.world()
      .broadcast(mesh.leads() ? NamedTensors{{"result", result}} : NamedTensors(), device())
      .at("result");
}

Tensor Submodules::run(const std::string& component,
                       const std::function<Tensor(const Component&)>& work) const {
  const LoadedComponents::Entry& entry = loaded_->entry(component);
  Tensor result;
  if (entry.holding) {
    try {
      result = work(*to_encode<Component>(component));
    } catch (const std::bad_cast&) {
      throw loaded_->misfit(component);
    }
    require_finite(all_finite(result), component + ", while reading an input", entry.plan.dtype);
  }
  return shared(result, entry.layout.ranks);
}

Encoding Submodules::encode_frames(const std::string& autoencoder,
                                   const FrameSource& frames) const {
  const LoadedComponents::Entry& entry = loaded_->entry(autoencoder);
  const Mesh& mesh = loaded_->site().mesh;
  // Tiles blend the logs of the deviations.
  const FrameEncoder encoder = [&](const FrameSource& own) {
    const Encoding encoding =
        to_encode<Decoder>(autoencoder)->encode(own.then([&](const Tensor& frame) {
          observer_->poll();
          return frame.to(device());
        }));
    Tensor both = at::cat({encoding.mean, encoding.deviation.log()}, 1);
    require_finite(all_finite(both), autoencoder + ", while encoding a picture", entry.plan.dtype);
    return both;
  };

  const Tensor first = frames.frame(0);
  // A dry run needs only their shape.
  const FrameSource clip =
      device().is_meta() ? FrameSource::of(std::vector(frames.count, first)) : frames;
  const Sides size = {first.size(2), first.size(3)};
  const auto tiling = entry.bands ? to_encode<Decoder>(autoencoder)->tiling() : std::nullopt;
  const int64_t bands = tiling ? std::min(entry.layout.ranks, size[0] / tiling->latent) : 1;
  Tensor both;
  if (const std::optional<TileGrid>& tiles = entry.plan.tiles; tiles && tiles->cuts(size)) {
    if (entry.holding) {
      both = encode_in_tiles(*tiles, mesh.first(entry.layout.ranks), encoder, clip, device(),
                             *observer_);
    }
    both = shared(both, 1);
  } else {
    if (mesh.rank() < bands) {
      both = bands == 1 ? encoder(clip)
                        : entry.bands->encode(mesh.first(bands), encoder, clip, tiling->latent);
    }
    both = shared(both, bands);
  }
  const auto halves = both.chunk(2, 1);
  return {halves[0], halves[1].exp()};
}

void Submodules::run_decoder(const std::string& name, const ClipDecoder& decoder,
                             const LatentClip& clip, Noise& noise, const FrameSink& sink) const {
  const LoadedComponents::Entry& entry = loaded_->entry(name);
  const Mesh& mesh = loaded_->site().mesh;
  const ClipDecoder checked = [&](const LatentClip& part, Noise& own, const FrameSink& take) {
    decoder(part, own, [&](const Tensor& frames) {
      require_finite(all_finite(frames), name + ", while decoding", entry.plan.dtype);
      if (!mesh.leads()) {
        observer_->poll();
      }
      take(frames);
    });
  };
  const ClipDecoder in_bands = [&](const LatentClip& part, Noise& own, const FrameSink& take) {
    const int64_t bands = entry.bands ? std::min(entry.layout.ranks, part.latents.size(2)) : 1;
    if (mesh.rank() >= bands) {
      return;
    }
    if (bands == 1) {
      checked(part, own, take);
    } else {
      entry.bands->decode(mesh.first(bands), checked, part, own, take);
    }
  };

  const std::optional<TileGrid>& tiles = entry.plan.tiles;
  if (!tiles || !tiles->cuts(tiles->pixels_of(clip.latents))) {
    in_bands(clip, noise, sink);
  } else if (tiles->noisy || entry.layout.ranks == 1) {
    decode_in_tiles(*tiles, Group(), in_bands, clip, noise, sink, *observer_);
  } else {
    NoNoise none;
    decode_in_tiles(*tiles, mesh.world(), checked, clip, none, sink, *observer_);
  }
}

Tensor Submodules::decode(const std::string& autoencoder, const Tensor& latents) const {
  const auto decoder = [&](const LatentClip& part, Noise& /*noise*/, const FrameSink& take) {
    take(to_decode<Autoencoder>(autoencoder)->decode(part.latents));
  };
  NamedTensors result;
  NoNoise none;
  run_decoder(autoencoder, decoder, {latents}, none,
              [&](const Tensor& frames) { result["picture"] = frames; });
  // A task may go on to work with the picture, on each rank that runs it.
  const Site& site = loaded_->site();
  return site.mesh.first(loaded_->ranks_of(Role::autoencoder))
      .broadcast(std::move(result), site.processor)
      .at("picture");
}

void Submodules::decode_clip(const std::string& autoencoder, const LatentClip& clip, Noise& noise,
                             const FrameSink& sink) const {
  const auto decoder = [&](const LatentClip& part, Noise& own, const FrameSink& take) {
    to_decode<VideoAutoencoder>(autoencoder)->decode(part, own, take);
  };
  run_decoder(autoencoder, decoder, clip, noise, sink);
}

}  // namespace weft
