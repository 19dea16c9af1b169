#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weft {

/// What a publisher, a trainer or another program calls a part of a component. It applies to a name
/// that is `stored` or lies below it, and the rest of the name stays. Each # stands for a number.
struct Rename {
  std::string stored;
  /// Diffusers' name. Several divide the tensor's rows among them. With none, it is not needed.
  std::vector<std::string> own;
  std::vector<int64_t> shares = {};  // of the rows, where they are not equal
  bool swaps_halves = false;         // of the rows
};

/// How single files and adapters name a component's tensors. The first rename that applies is
/// taken, and a name that none applies to is diffusers' already. Dots and underscores count alike.
struct NameTable {
  std::vector<Rename> renames;
  std::vector<std::string> prefixes = {};  // that mark its tensors among other components'
};

}  // namespace weft
