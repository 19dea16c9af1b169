#pragma once

#include <string_view>

#include "framework/weights/stored_rows.h"
#include "weft/names.h"

namespace weft {

/// The rows of a stored tensor that are one of a component's.
struct RowShare {
  /// The shape of a stored tensor whose share has `shape`.
  std::vector<int64_t> whole_shape(at::IntArrayRef shape) const;
  StoredRows of(const StoredRows& whole) const;

  Range parts = {0, 1};
  int64_t total = 1;  // of the parts
  bool swaps_halves = false;
};

struct OwnName {
  std::string name;
  RowShare share = {};
};

/// Diffusers' names for a stored one; none if the tensor is not needed.
std::vector<OwnName> own_names(const std::vector<Rename>& renames, std::string_view stored);

/// With underscores for its dots, as kohya's trainers write names.
std::string flat(std::string name);

/// A component's table, with the prefixes that files put before any component of its kind.
NameTable with_usual_prefixes(NameTable table, const std::string& component, bool denoises);

/// Whether a name has the prefix of some component in a file that holds a whole model.
bool is_of_a_whole_model(std::string_view name);

}  // namespace weft
