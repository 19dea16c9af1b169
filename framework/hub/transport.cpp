#include "framework/hub/transport.h"

#include "framework/plugins/shared_library.h"

namespace weft {

const HubTransport& hub_transport() {
  static const void* const loaded = load_symbol(library_folder() / "hub.so", "weft_hub_transport");
  return *static_cast<const HubTransport*>(loaded);
}

}  // namespace weft
