#pragma once

#include "framework/plugins/registry.h"
#include "framework/weights/shard_loader.h"

namespace weft {

/// Chooses backends as an [attention] table says. An empty table means auto. With `recorded`, each
/// must bear being replayed.
AttentionChooser attention_chooser(const Settings& table, const Registry& registry,
                                   Placement placement, bool recorded = false);

}  // namespace weft
