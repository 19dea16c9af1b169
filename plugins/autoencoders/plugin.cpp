#include "weft/plugin.h"

#include "autoencoder_kl.h"
#include "causal_autoencoder.h"
#include "names.h"

WEFT_PLUGIN("autoencoders")(weft::Registrar& registrar) {
  using weft::autoencoders::causal::CausalAutoencoder;
  registrar.component<weft::autoencoders::AutoencoderKl>("AutoencoderKL");
  registrar.component<CausalAutoencoder>("AutoencoderKLWan");
  registrar.component<CausalAutoencoder>("AutoencoderKLQwenImage");
  // Not under their common prefix, which autoencoders with other layers have too.
  for (const char* name : {"AutoencoderKL$", "AutoencoderKLWan", "AutoencoderKLQwenImage"}) {
    registrar.cp_planner(name,
                         [](const weft::Settings& /*config*/) { return weft::plan_of_bands(); });
  }
  registrar.name_table("AutoencoderKL$", weft::autoencoders::kl_names);
  registrar.name_table("AutoencoderKLWan", weft::autoencoders::causal_names);
  registrar.name_table("AutoencoderKLQwenImage", weft::autoencoders::causal_names);
}
