#pragma once

#include "weft/settings.h"

// Checks of a model's config files that families share.
namespace weft {

/// The number of blocks in a stack, which may be zero.
int64_t read_depth(const Settings& config, const std::string& key, int64_t fallback);

/// `attention_head_dim`, whose channels turn in pairs.
int64_t read_even_head_size(const Settings& config, int64_t fallback);

/// `axes_dims_rope`: how many of a head's channels the frame, the row and the column each turn.
std::vector<int64_t> read_rotary_axes(const Settings& config, int64_t head_size);

/// Refuses a dimension of another component that is not what the transformer needs.
void require_fit(const Settings& config, const std::string& key, int64_t fallback,
                 int64_t expected);

/// Refuses a switch that is not at its class's default.
void require_default(const Settings& config, const std::string& key, bool value);

/// Refuses a TP degree that would leave a rank without a head.
void require_a_head_each(int64_t degree, int64_t heads);

/// A list of `count` items or more.
template <class T>
std::vector<T> read_at_least(const Settings& config, const std::string& key,
                             std::vector<T> fallback, size_t count) {
  auto values = config.get(key, std::move(fallback));
  if (values.size() < count) {
    throw config.error(key, concat("expected ", count, " items, found ", values.size()));
  }
  return values;
}

}  // namespace weft
