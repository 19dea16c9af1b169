#pragma once

#include "framework/adapters/adapter_file.h"
#include "framework/weights/renaming.h"

namespace weft {

/// How a layer or a tensor is looked up, in which its spellings come out the same.
std::string layer_key(const NameTable& names, std::string name);

/// An adapter's file, with each of its layers given to a component under that component's name for
/// it. Whether they fit shows when the component is built.
class Adapter {
 public:
  struct Change {
    std::string key;
    std::string tensor;  // the difference, or the up factor
    std::string down;    // empty for a difference
    RowShare share;      // of the tensor
    double factor;
  };
  using Tables = std::map<std::string, NameTable>;  // by component

  /// Layers go to the encoder whose prefix they have, or else to `target`.
  Adapter(const std::filesystem::path& place, std::string target, const NameTable& target_names,
          const Tables& encoders);

  const TensorFile& tensors() const { return file_.tensors(); }
  const std::string& target() const { return target_; }
  /// By component.
  const std::map<std::string, std::vector<Change>>& changes() const { return changes_; }

 private:
  void add_layer(const std::string& stored, const AdapterFile::Layer& layer,
                 const std::string& component, const NameTable& names);

  AdapterFile file_;
  std::string target_;
  std::map<std::string, std::vector<Change>> changes_;
};

struct AdapterUse {
  std::shared_ptr<const Adapter> adapter;
  double scale = 1;

  bool operator==(const AdapterUse&) const = default;
};
using Adapters = std::vector<AdapterUse>;

/// Those that change the component.
Adapters adapters_of(const std::string& component, Adapters all);

}  // namespace weft
