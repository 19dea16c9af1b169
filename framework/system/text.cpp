#include "framework/system/text.h"

#include <cmath>
#include <format>
#include <nlohmann/json.hpp>

#include "weft/error.h"

namespace weft {

std::string size_text(double bytes) {
  const bool is_large = bytes >= 0x1p30;
  return is_large ? std::format("{:.1f} GiB", bytes / 0x1p30)
                  : std::format("{:.1f} MiB", bytes / 0x1p20);
}

std::string duration_text(double seconds) {
  if (seconds < 1) {
    return concat(std::lround(1000 * seconds), " ms");
  }
  const int64_t whole = std::lround(seconds);
  if (whole < 60) {
    return std::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 0);
  }
  return std::format("{} min {:02} s", whole / 60, whole % 60);
}

std::string json_text(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace weft
