#include "framework/weights/checkpoint_names.h"

#include <nlohmann/json.hpp>

#include "weft/error.h"
#include "weft/files.h"

namespace weft {

namespace fs = std::filesystem;

std::set<std::string> shard_names(const fs::path& index) {
  std::set<std::string> names;
  for (const auto& name : read_json(index).value("weight_map", nlohmann::json::object())) {
    if (!name.is_string() || fs::path(name.get<std::string>()).has_parent_path()) {
      throw InputError(index.string(), ": weight_map: expected names of files in the same folder");
    }
    names.insert(name.get<std::string>());
  }
  return names;
}

}  // namespace weft
