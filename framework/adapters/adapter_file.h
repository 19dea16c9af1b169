#pragma once

#include <nlohmann/json.hpp>

#include "framework/weights/tensor_file.h"

namespace weft {

/// An adapter's tensors, sorted by the layers that they change, which have the file's own names.
class AdapterFile {
 public:
  /// Tensors' names. Those that it lacks are empty.
  struct Layer {
    // The factors of a product, and what goes with them.
    std::string down;
    std::string up;
    std::string up_bias;
    std::string alpha;
    // Full differences.
    std::string weight;
    std::string bias;
    std::string modulation;
  };

  /// `place` is the file, or a folder with one adapter in it.
  explicit AdapterFile(const std::filesystem::path& place);

  const TensorFile& tensors() const { return tensors_; }
  const std::map<std::string, Layer>& layers() const { return layers_; }
  /// What a layer's product is multiplied by: alpha over the rank, wherever alpha is stored. `name`
  /// is diffusers' for the layer, and `component` is what it puts before that name.
  double factor(const Layer& layer, const std::string& component, const std::string& name) const;

 private:
  void sort_tensor(const std::string& name);
  void read_config();

  TensorFile tensors_;
  std::map<std::string, Layer> layers_;
  nlohmann::ordered_json config_ = nlohmann::ordered_json::object();  // PEFT's
};

}  // namespace weft
