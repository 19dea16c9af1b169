#include "model.h"

#include "weft/config_checks.h"

namespace weft::wan {

Model::Model(const ModelInfo& info)
    : info(&info),
      transformer(info.config("transformer")),
      tokenizer(info.tokenizer("tokenizer")),
      boundary(info.index().find<double>("boundary_ratio")),
      is_ti2v(info.index().get("expand_timesteps", false)) {
  const Settings vae = info.config("vae");
  pixels_per_token = transformer.patch * vae.dimension("scale_factor_spatial", 8);
  frames_per_token = vae.dimension("scale_factor_temporal", 4);

  if (boundary.has_value() != info.has("transformer_2")) {
    throw info.index().error("boundary_ratio", "expected it and transformer_2, or neither");
  }
  require_fit(vae, "z_dim", 16, transformer.out_channels);
  require_of_experts("out_channels", 16, transformer.out_channels);
  for (const std::string& expert : experts()) {
    require_fit(info.config("text_encoder"), "d_model", 512,
                Config(info.config(expert)).text_width);
  }
}

std::vector<std::string> Model::experts() const {
  return boundary ? std::vector<std::string>{"transformer", "transformer_2"}
                  : std::vector<std::string>{"transformer"};
}

std::vector<ComponentUse> Model::components(bool encodes) const {
  std::vector<ComponentUse> uses = {{"text_encoder", Role::text_encoder}};
  for (const std::string& expert : experts()) {
    uses.push_back({expert, Role::transformer});
  }
  uses.push_back({"vae", Role::autoencoder, encoder_if(encodes)});
  return uses;
}

void Model::require_experts(const std::string& class_name) const {
  for (const std::string& expert : experts()) {
    info->config(expert).choice("_class_name", {class_name});
  }
}

void Model::require_of_experts(const std::string& key, int64_t fallback, int64_t expected) const {
  for (const std::string& expert : experts()) {
    require_fit(info->config(expert), key, fallback, expected);
  }
}

}  // namespace weft::wan
