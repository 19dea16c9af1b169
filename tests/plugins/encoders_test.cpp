#include <nlohmann/json.hpp>

#include "framework/weights/checkpoint.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

constexpr const char* kUmt5 = "UMT5EncoderModel";
constexpr const char* kQwen = "Qwen2_5_VLForConditionalGeneration";

/// How far an encoder in the references is from transformers' result.
double encoding_error(const Host& host, const std::string& name, const std::string& class_name,
                      at::ScalarType dtype = at::kFloat) {
  const fs::path folder = references() / name;
  const fs::path expected = references() / (name + ".safetensors");
  const Tensor ids = read_tensor(expected, "ids").to(at::kLong);
  Checkpoint checkpoint(folder);
  const auto encoder = host.load(class_name, folder, checkpoint, {host.device, dtype});
  const Tensor tokens =
      dynamic_cast<const TextEncoder&>(*encoder)
          .encode({ids.const_data_ptr<int64_t>(), static_cast<size_t>(ids.numel())})
          .tokens;
  const double error = relative_error(tokens, read_tensor(expected, "tokens"));
  std::cout << name << ": relative error " << error << "\n";
  return error;
}

TEST(EncoderTwins, Umt5MatchesTransformersWhereverItsEmbeddingIsStored) {
  for (const char* name : {"umt5-shared", "umt5-tied", "umt5-both"}) {
    EXPECT_LT(encoding_error(Host::instance(), name, kUmt5), 1e-5);
  }
}

TEST(EncoderTwins, QwenMatchesTransformersInBothSpellings) {
  for (const char* name : {"qwen2-published", "qwen2-nested"}) {
    EXPECT_LT(encoding_error(Host::instance(), name, kQwen), 1e-5);
  }
}

TEST(EncoderTwins, StayCloseInBfloat16) {
  constexpr double kEpsilon = 1.0 / 128;
  EXPECT_LT(encoding_error(Host::instance(), "umt5-shared", kUmt5, at::kBFloat16), 4 * kEpsilon);
  EXPECT_LT(encoding_error(Host::instance(), "qwen2-nested", kQwen, at::kBFloat16), 4 * kEpsilon);
}

TEST(EncoderTwins, RunOnTheStrictDevice) {
  Registry registry = discover_plugins({test_plugin_folder("strict_device")});
  Warnings warnings;
  ChosenDevice chosen = choose_device("strict", registry, warnings);
  const at::Device device = chosen.device->open(0);
  const Host strict{std::move(registry), std::move(chosen), device};
  EXPECT_LT(encoding_error(strict, "umt5-shared", kUmt5), 1e-5);
  EXPECT_LT(encoding_error(strict, "qwen2-published", kQwen), 1e-5);
}

using QwenConfig = Workspace;

TEST_F(QwenConfig, IsRefusedWhereItCannotBeHonoured) {
  const fs::path twin = references() / "qwen2-published";
  const nlohmann::json changes = {{"use_sliding_window", true},
                                  {"layer_types", {"full_attention", "sliding_attention"}},
                                  {"rope_scaling", {{"type", "yarn"}, {"factor", 4}}},
                                  {"rope_parameters", {{"rope_type", "linear"}, {"factor", 2}}},
                                  {"rope_theta", 0},
                                  {"num_attention_heads", 32},
                                  {"num_key_value_heads", 4}};
  for (const auto& change : changes.items()) {
    nlohmann::json config = read_json(twin / "config.json");
    config[change.key()] = change.value();
    write("config.json", config.dump());
    Checkpoint checkpoint(twin);
    EXPECT_THAT([&] { Host::instance().load(kQwen, path(""), checkpoint, {at::kMeta}); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(change.key())));
  }
}

void expect_real_encoding(const std::string& name, const std::string& class_name) {
  if (!fs::exists(references() / name)) {
    GTEST_SKIP() << "the weights could not be downloaded";
  }
  EXPECT_LT(encoding_error(Host::instance(), name, class_name), 1e-5);
}

TEST(RealWeights, T5MatchesTransformers) { expect_real_encoding("real-t5", "T5EncoderModel"); }
TEST(RealWeights, ClipMatchesTransformers) { expect_real_encoding("real-clip", "CLIPTextModel"); }
TEST(RealWeights, Umt5MatchesTransformers) { expect_real_encoding("real-umt5", kUmt5); }
TEST(RealWeights, QwenMatchesTransformers) { expect_real_encoding("real-qwen2", kQwen); }

}  // namespace
}  // namespace weft::test
