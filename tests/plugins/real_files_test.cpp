#include <ATen/ops/empty.h>

#include <nlohmann/json.hpp>
#include <set>

#include "tests/support/tensors.h"
#include "tests/support/workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using Shapes = std::map<std::string, std::vector<int64_t>>;

/// Notes what a component asks for.
struct Inventory : TensorSource {
  StoredRows read(const std::string& name, at::IntArrayRef shape) override {
    shapes[name] = shape.vec();
    bytes += names.insert(name).second ? 2 * c10::multiply_integers(shape) : 0;
    return StoredRows::of(at::empty(shape, at::kMeta));
  }
  bool contains(const std::string& path) const override { return offered.contains(path); }
  void leave_unused(const std::string& /*path*/) override {}
  void refuse_leftovers() const override {}

  Shapes offered;  // for a component that looks for an optional tensor
  Shapes shapes;
  std::set<std::string> names;
  int64_t bytes = 0;
};

void expect_reads_index(const fs::path& index_file, const std::string& class_name) {
  Inventory inventory;
  Host::instance().load(class_name, index_file.parent_path(), inventory, {at::kMeta});
  const nlohmann::json index = read_json(index_file);
  std::set<std::string> published;
  for (const auto& item : index["weight_map"].items()) {
    published.insert(item.key());
  }
  EXPECT_EQ(inventory.names, published);
  EXPECT_EQ(inventory.bytes, index["metadata"]["total_size"]);
}

TEST(RealConfigs, AskForExactlyThePublishedTensors) {
  const char* data = std::getenv("WEFT_MODEL_DATA");
  if (data == nullptr) {
    GTEST_SKIP() << "WEFT_MODEL_DATA is not set";
  }
  for (const char* name : {"black-forest-labs--FLUX.1-dev", "black-forest-labs--FLUX.1-schnell"}) {
    const fs::path model = fs::path(data) / name;
    expect_reads_index(model / "transformer/diffusion_pytorch_model.safetensors.index.json",
                       "FluxTransformer2DModel");
    expect_reads_index(model / "text_encoder_2/model.safetensors.index.json", "T5EncoderModel");
  }
}

TEST(RealConfigs, DescribeEncodersThatHaveTransformersTensors) {
  const char* data = std::getenv("WEFT_MODEL_DATA");
  if (data == nullptr) {
    GTEST_SKIP() << "WEFT_MODEL_DATA is not set";
  }
  const nlohmann::json encoders = read_json(references() / "encoder-sizes.json");
  ASSERT_FALSE(encoders.empty());
  for (const auto& encoder : encoders.items()) {
    Inventory inventory;
    Host::instance().load(encoder.value()["class"], fs::path(data) / encoder.key(), inventory,
                          {at::kMeta});
    EXPECT_EQ(inventory.names.size(), encoder.value()["tensors"]) << encoder.key();
    EXPECT_EQ(inventory.bytes / 2, encoder.value()["parameters"]) << encoder.key();
  }
}

TEST(RealConfigs, DescribeTransformersAndDecodersThatHaveDiffusersTensors) {
  const char* data = std::getenv("WEFT_MODEL_DATA");
  if (data == nullptr) {
    GTEST_SKIP() << "WEFT_MODEL_DATA is not set";
  }
  const nlohmann::json parts = read_json(references() / "real-shapes.json");
  ASSERT_FALSE(parts.empty());
  for (const auto& part : parts.items()) {
    Inventory inventory;
    part.value()["shapes"].get_to(inventory.offered);
    Host::instance().load(part.value()["class"], fs::path(data) / part.key(), inventory,
                          {at::kMeta});
    EXPECT_EQ(nlohmann::json::diff(inventory.offered, inventory.shapes).dump(), "[]") << part.key();
  }
}

}  // namespace
}  // namespace weft::test
