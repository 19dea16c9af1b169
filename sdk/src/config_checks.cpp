#include "weft/config_checks.h"

#include <algorithm>
#include <numeric>

namespace weft {

int64_t read_depth(const Settings& config, const std::string& key, int64_t fallback) {
  return config.integer(key, fallback, {0, 1000});
}

int64_t read_even_head_size(const Settings& config, int64_t fallback) {
  const int64_t size = config.dimension("attention_head_dim", fallback);
  if (size % 2 != 0) {
    throw config.error("attention_head_dim", concat("expected an even number, found ", size));
  }
  return size;
}

std::vector<int64_t> read_rotary_axes(const Settings& config, int64_t head_size) {
  auto axes = config.get<std::vector<int64_t>>("axes_dims_rope", {16, 56, 56});
  const bool in_pairs =
      std::ranges::all_of(axes, [](int64_t axis) { return axis >= 0 && axis % 2 == 0; });
  if (axes.size() != 3 || !in_pairs || std::reduce(axes.begin(), axes.end()) != head_size) {
    throw config.error("axes_dims_rope", concat("expected three even numbers that add up to ",
                                                head_size, ", found ", comma_list(axes)));
  }
  return axes;
}

void require_fit(const Settings& config, const std::string& key, int64_t fallback,
                 int64_t expected) {
  if (const int64_t found = config.dimension(key, fallback); found != expected) {
    throw config.error(
        key, concat("the pipeline needs ", expected, " to fit the transformer, found ", found));
  }
}

void require_default(const Settings& config, const std::string& key, bool value) {
  if (config.get(key, value) != value) {
    throw config.error(key, concat("only ", value ? "true" : "false", " is supported"));
  }
}

void require_a_head_each(int64_t degree, int64_t heads) {
  if (degree > heads) {
    throw InputError("parallel.tensor is ", degree, ", but the model has only ", heads, " heads");
  }
}

}  // namespace weft
