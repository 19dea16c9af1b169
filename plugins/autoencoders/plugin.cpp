#include "weft/plugin.h"

#include "autoencoder_kl.h"

WEFT_PLUGIN("autoencoders")(weft::Registrar& registrar) {
  registrar.component<weft::autoencoders::AutoencoderKl>("AutoencoderKL");
}
