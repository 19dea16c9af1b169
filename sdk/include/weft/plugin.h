#pragma once

#include "weft/registrar.h"
#include "weft/stamp.h"

/// Stamps a plugin and opens its one entry point:
///
///     WEFT_PLUGIN("example")(weft::Registrar& registrar) { registrar.pipeline<P>("P"); }
#define WEFT_PLUGIN(name)                                          \
  [[gnu::used, gnu::section(".note.weft"),                         \
    gnu::aligned(4)]] static constexpr weft::StampNote kWeftStamp{ \
      .text = {WEFT_ABI_FIELDS "name=" name}};                     \
  extern "C" [[gnu::visibility("default")]] void weft_register_plugin
