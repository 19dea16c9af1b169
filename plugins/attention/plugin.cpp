#include "weft/plugin.h"

#include "sage.h"
#include "sparge.h"

WEFT_PLUGIN("attention")(weft::Registrar& registrar) {
  registrar.attention_backend<weft::attention::Sage>("sage");
  registrar.attention_backend<weft::attention::Sparge>("sparge");
}
