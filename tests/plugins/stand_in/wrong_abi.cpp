// A plugin of another SDK, which must be refused before its initialisers run.
#undef WEFT_SDK_VERSION
#define WEFT_SDK_VERSION "0.0.0"

#include <cstdlib>

#include "weft/plugin.h"

[[gnu::constructor]] static void initialise() { std::abort(); }

WEFT_PLUGIN("wrong_abi")(weft::Registrar& /*registrar*/) {}
