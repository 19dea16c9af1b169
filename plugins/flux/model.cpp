#include "model.h"

#include "weft/config_checks.h"

namespace weft::flux {

Model::Model(const ModelInfo& info)
    : info(&info),
      transformer(info.config("transformer")),
      clip_tokenizer(info.tokenizer("tokenizer")),
      t5_tokenizer(info.tokenizer("tokenizer_2")) {
  const Settings vae = info.config("vae");
  const Settings clip = info.config("text_encoder");
  const auto levels = vae.require<std::vector<int64_t>>("block_out_channels").size();
  pixels_per_token = kPatch << (std::clamp<size_t>(levels, 1, 8) - 1);
  clip_length = clip.dimension("max_position_embeddings", 77);

  require_fit(vae, "latent_channels", 4, transformer.out_channels / (kPatch * kPatch));
  require_fit(clip, "hidden_size", 512, transformer.pooled_width);
  require_fit(info.config("text_encoder_2"), "d_model", 512, transformer.text_width);
}

std::vector<ComponentUse> Model::components(bool encodes) const {
  return {{"text_encoder", Role::text_encoder},
          {"text_encoder_2", Role::text_encoder},
          {"transformer", Role::transformer},
          {"vae", Role::autoencoder, encoder_if(encodes)}};
}

void Model::require_extra_channels(int64_t count) const {
  require_fit(info->config("transformer"), "in_channels", 64, transformer.out_channels + count);
}

}  // namespace weft::flux
