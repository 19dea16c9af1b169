// A plugin that was built against a library that the host does not have.
#include "weft/plugin.h"

extern "C" void absent_function();

WEFT_PLUGIN("missing_symbol")(weft::Registrar& /*registrar*/) { absent_function(); }
