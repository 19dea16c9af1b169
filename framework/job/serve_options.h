#pragma once

#include <nlohmann/json.hpp>

#include "weft/settings.h"

namespace weft {

/// The [serve] table: what the server's requests may ask for.
struct ServeOptions {
  ServeOptions() = default;
  /// `written` is the same table, as the job has it.
  ServeOptions(const Settings& table, const nlohmann::json& written);

  bool inputs = true;  // whether the parts that read pictures and clips are loaded
  /// By name, each a list of tables as `lora` takes them.
  std::map<std::string, nlohmann::json> adapters;

  int64_t max_queue = 0;
  int64_t max_body_mib = 0;
  int64_t max_pixels = 0;
  int64_t max_frames = 0;
  int64_t max_steps = 0;
  int64_t max_n = 0;
  int64_t max_stored = 0;
  int64_t max_stored_mib = 0;
  int64_t keep_seconds = 0;
};

}  // namespace weft
