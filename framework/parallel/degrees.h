#pragma once

#include <cstdint>
#include <string>

#include "weft/error.h"

namespace weft {

/// The sides of the mesh, from the outermost.
struct Degrees {
  static constexpr int64_t kWidestCfg = 2;  // a positive and a negative branch

  int64_t cfg = 1;
  int64_t ring = 1;
  int64_t ulysses = 1;
  int64_t tensor = 1;

  /// How many ranks divide the tokens.
  int64_t sequence() const { return ring * ulysses; }
  int64_t ranks() const { return cfg * sequence() * tensor; }
  bool operator==(const Degrees&) const = default;

  /// As a job gives them: "cfg = 2, ulysses = 4".
  std::string text() const {
    std::vector<std::string> sides;
    for (const auto& [name, degree] :
         {std::pair("cfg", cfg), {"ulysses", ulysses}, {"ring", ring}, {"tensor", tensor}}) {
      if (degree > 1) {
        sides.push_back(concat(name, " = ", degree));
      }
    }
    return sides.empty() ? "ranks = 1" : comma_list(sides);
  }
};

}  // namespace weft
