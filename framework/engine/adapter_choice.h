#pragma once

#include "framework/engine/blueprint.h"

namespace weft {

/// The adapters under a request's `lora` key, each checked against the model.
Adapters choose_adapters(const Settings& request, const Blueprint& blueprint);

/// For a file's metadata, with no paths.
nlohmann::json describe_adapters(const Adapters& adapters);

}  // namespace weft
