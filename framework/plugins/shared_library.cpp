#include "framework/plugins/shared_library.h"

#include <link.h>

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
  // This code is part of a program in bin, which has no name here, or of a library in lib.
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&library_folder), &symbol, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  const auto file =
      std::filesystem::canonical(*object->l_name != '\0' ? object->l_name : "/proc/self/exe");
  return file.parent_path().parent_path() / "lib" / "weft";
}

}  // namespace weft
