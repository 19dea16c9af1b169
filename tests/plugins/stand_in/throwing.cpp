// A plugin that fails halfway through registering.
#include "weft/plugin.h"

WEFT_PLUGIN("throwing")(weft::Registrar& registrar) {
  registrar.op_backend<weft::Ops>("half-registered");
  throw std::runtime_error("no licence");
}
