#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>

namespace weft {

/// The indices from `first` up to `last`.
struct Range {
  int64_t first = 0;
  int64_t last = 0;

  auto operator<=>(const Range&) const = default;
  int64_t size() const { return last - first; }
  /// The part of `other` that lies in this, counted from this one's start.
  Range part(Range other) const {
    return {std::clamp(other.first, first, last) - first,
            std::clamp(other.last, first, last) - first};
  }
};

}  // namespace weft
