#pragma once

#include <chrono>
#include <filesystem>
#include <string>

namespace weft {

/// What huggingface_hub's environment variables say.
struct HubOptions {
  static HubOptions of_this_process();

  std::filesystem::path cache;
  std::string endpoint;  // with no slash at its end
  std::string token;
  bool offline = false;
  std::chrono::seconds lookup_patience;
  std::chrono::seconds download_patience;
  std::string certificate_file;
  std::string certificate_folder;
};

}  // namespace weft
