#pragma once

#include "weft/names.h"
#include "weft/settings.h"

namespace weft::autoencoders {

/// Latent Diffusion's names, which Flux's ae.safetensors has.
NameTable kl_names(const Settings& config);
/// Wan's own names, which ComfyUI's file of Qwen-Image's VAE has too.
NameTable causal_names(const Settings& config);

}  // namespace weft::autoencoders
