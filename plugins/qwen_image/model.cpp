#include "model.h"

#include "weft/config_checks.h"

namespace weft::qwen_image {

Model::Model(const ModelInfo& info)
    : info(&info), transformer(info.config("transformer")), tokenizer(info.tokenizer("tokenizer")) {
  const Settings vae = info.config("vae");
  const auto halvings = vae.get("temperal_downsample", std::vector{false, true, true}).size();
  pixels_per_token = kPatch << std::min<size_t>(halvings, 8);

  const int64_t latent_channels = transformer.channels / (kPatch * kPatch);
  require_fit(info.config("transformer"), "out_channels", 16, latent_channels);
  require_fit(vae, "z_dim", 16, latent_channels);
  const Settings encoder = info.config("text_encoder");
  require_fit(encoder.table("text_config"), "hidden_size", encoder.dimension("hidden_size", 8192),
              transformer.text_width);
}

}  // namespace weft::qwen_image
