#include "tests/support/tensors.h"

#include <ATen/CPUGeneratorImpl.h>

#include "framework/engine/attention_choice.h"
#include "framework/weights/safetensors.h"
#include "framework/weights/shard_loader.h"
#include "tests/support/workspace.h"

namespace weft::test {
namespace {

Tensor difference(const Tensor& actual, const Tensor& expected) {
  TORCH_CHECK(actual.sizes() == expected.sizes(), "got ", actual.sizes(), ", expected ",
              expected.sizes());
  return actual.cpu().to(at::kDouble).sub(expected.cpu());
}

}  // namespace

double max_difference(const Tensor& actual, const Tensor& expected) {
  return difference(actual, expected).abs().max().item<double>();
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  return difference(actual, expected).norm().item<double>() /
         expected.to(at::kDouble).norm().item<double>();
}

Tensor read_tensor(const std::filesystem::path& file, const std::string& name) {
  return SafetensorsFile(file).read(name).clone();
}

void seed_random_tensors() {
  // Not at::manual_seed, after which LibTorch would not notice a CUDA module that is loaded later.
  at::Generator(at::detail::getDefaultCPUGenerator()).set_current_seed(0);
}

Host& Host::instance() {
  static Host host = [] {
    Registry registry = discover_plugins({});
    Warnings warnings;
    ChosenDevice chosen = choose_device(test_device(), registry, warnings);
    const at::Device device = chosen.device->open(0);
    return Host{std::move(registry), std::move(chosen), device};
  }();
  return host;
}

std::unique_ptr<Component> Host::load(const std::string& class_name,
                                      const std::filesystem::path& folder, TensorSource& source,
                                      Placement placement) const {
  static const Ops plain;
  ShardLoader loader(source, placement.device.is_meta() ? plain : *chosen.ops, placement, {},
                     AttentionChoice({}, registry, placement));
  auto component = registry.get<ComponentFactory>(class_name, "test")(
      Settings::from_config(folder / "config.json"), Weights(loader));
  loader.finish();
  return component;
}

}  // namespace weft::test
