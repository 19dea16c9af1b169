#include "framework/hub/locate.h"

namespace weft {

namespace fs = std::filesystem;

fs::path local_file(const std::string& place, const std::string& name) {
  return name.empty() ? fs::path(place) : fs::path(place) / name;
}

}  // namespace weft
