#pragma once

#include "framework/engine/device_choice.h"
#include "framework/weights/tensor_source.h"

namespace weft::test {

/// NaN if either has one. The shapes must be equal.
double max_difference(const Tensor& actual, const Tensor& expected);
double relative_error(const Tensor& actual, const Tensor& expected);
Tensor read_tensor(const std::filesystem::path& file, const std::string& name);

void seed_random_tensors();

/// The bundled plugins and the device under test, in this process.
struct Host {
  static Host& instance();

  /// Builds a component from its config and the given tensors, and checks that all were used.
  std::unique_ptr<Component> load(const std::string& class_name,
                                  const std::filesystem::path& folder, TensorSource& source,
                                  Placement placement) const;

  Registry registry;
  ChosenDevice chosen;
  at::Device device;
};

}  // namespace weft::test
