#include "weft/plugin.h"

#include "autoencoder_kl.h"
#include "causal_autoencoder.h"

WEFT_PLUGIN("autoencoders")(weft::Registrar& registrar) {
  using weft::autoencoders::causal::CausalAutoencoder;
  registrar.component<weft::autoencoders::AutoencoderKl>("AutoencoderKL");
  registrar.component<CausalAutoencoder>("AutoencoderKLWan");
  registrar.component<CausalAutoencoder>("AutoencoderKLQwenImage");
}
