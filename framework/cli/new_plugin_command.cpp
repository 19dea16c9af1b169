#include <fstream>
#include <iostream>
#include <regex>

#include "framework/cli/commands.h"
#include "framework/plugins/shared_library.h"
#include "weft/error.h"
#include "weft/files.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

void require_usable(const std::string& name) {
  constexpr size_t kLongestName = 48;
  constexpr std::array kCmakeTargets = {"all", "clean", "help", "install", "package", "test"};
  if (name.size() > kLongestName ||
      !std::regex_match(name, std::regex("[a-z][a-z0-9]*(_[a-z0-9]+)*"))) {
    throw InputError("expected a name such as my_model, of at most ", kLongestName,
                     " small letters, digits and underscores, found \"", name, "\"");
  }
  if (std::ranges::contains(kCmakeTargets, name) ||
      fs::exists(library_folder() / "plugins" / (name + ".so"))) {
    throw InputError("the name ", name, " is taken, by an installed plugin or by CMake");
  }
}

std::string in_camel_case(const std::string& name) {
  std::string result;
  for (char before = '_'; const char letter : name) {
    if (letter != '_') {
      result += before == '_' ? static_cast<char>(std::toupper(letter)) : letter;
    }
    before = letter;
  }
  return result;
}

void copy_renamed(const fs::path& from, const fs::path& to, const std::string& name) {
  if (fs::is_directory(from)) {
    fs::create_directory(to);
    for (const fs::path& entry : fs::directory_iterator(from)) {
      copy_renamed(entry, to / entry.filename(), name);
    }
    return;
  }
  const std::string text = std::regex_replace(read_file(from), std::regex("starter"), name);
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(to);
  file << std::regex_replace(text, std::regex("Starter"), in_camel_case(name));
  file.close();
}

}  // namespace

Outcome new_plugin_command(const Options& options) {
  const std::string& name = options.plugin_name;
  require_usable(name);
  if (fs::exists(fs::symlink_status(name))) {
    throw InputError(name, " already exists here");
  }
  const fs::path prefix = library_folder().parent_path().parent_path();
  try {
    copy_renamed(prefix / "share/weft/examples/starter", name, name);
  } catch (const std::exception&) {
    fs::remove_all(name);
    throw;
  }
  std::cout << "Wrote " << name << ". To build and test it:\n  cd " << name
            << "\n  cmake -B build -DCMAKE_PREFIX_PATH=" << prefix
            << "\n  cmake --build build\n  ctest --test-dir build\n";
  return {};
}

}  // namespace weft
