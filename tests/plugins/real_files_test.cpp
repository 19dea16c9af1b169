#include <ATen/ops/empty.h>

#include <nlohmann/json.hpp>
#include <set>

#include "framework/weights/checkpoint.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

void expect_reference_encoding(const std::string& name, const std::string& class_name) {
  const fs::path folder = references() / name;
  if (!fs::exists(folder)) {
    GTEST_SKIP() << "the weights could not be downloaded";
  }
  const fs::path expected = references() / (name + ".safetensors");
  const Tensor ids = read_tensor(expected, "ids").to(at::kLong);
  Checkpoint checkpoint(folder);
  const auto encoder =
      Host::instance().load(class_name, folder, checkpoint, {Host::instance().device});
  const Tensor tokens =
      dynamic_cast<const TextEncoder&>(*encoder)
          .encode({ids.const_data_ptr<int64_t>(), static_cast<size_t>(ids.numel())})
          .tokens;
  const double error = relative_error(tokens, read_tensor(expected, "tokens"));
  std::cout << "relative error: " << error << "\n";
  EXPECT_LT(error, 1e-5);
}

TEST(RealWeights, T5MatchesTransformers) { expect_reference_encoding("real-t5", "T5EncoderModel"); }

TEST(RealWeights, ClipMatchesTransformers) {
  expect_reference_encoding("real-clip", "CLIPTextModel");
}

/// Notes what a component asks for.
struct Inventory : TensorSource {
  Tensor read(const std::string& name, at::IntArrayRef shape) override {
    names.insert(name);
    bytes += 2 * c10::multiply_integers(shape);
    return at::empty(shape, at::kMeta);
  }
  bool contains(const std::string& /*path*/) const override { return false; }
  void leave_unused(const std::string& /*path*/) override {}
  void refuse_leftovers() const override {}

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

}  // namespace
}  // namespace weft::test
