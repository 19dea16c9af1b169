#include "framework/plugins/shared_library.h"

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>

namespace weft {

void* load_symbol(const std::filesystem::path& library, const std::string& symbol) {
  using Mode = boost::dll::load_mode::type;
  const auto mode = static_cast<Mode>(RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  const boost::dll::shared_library loaded(std::filesystem::absolute(library), mode);
  if (!loaded.has(symbol)) {
    throw std::runtime_error("it does not export " + symbol);
  }
  return &loaded.get<char>(symbol);
}

std::filesystem::path library_folder() {
  return boost::dll::program_location().parent_path().parent_path() / "lib" / "weft";
}

}  // namespace weft
