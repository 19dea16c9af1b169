#include "names.h"

namespace weft::qwen_image {

NameTable name_table(const Settings& config) {
  // The marker stands for this key, so under any other config it must stay a tensor too many.
  if (config.get("zero_cond_t", false)) {
    return {.renames = {Rename{"__index_timestep_zero__", {}}}};
  }
  return {};
}

}  // namespace weft::qwen_image
