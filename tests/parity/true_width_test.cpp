#include "framework/parallel/context_parallel.h"
#include "framework/weights/checkpoint.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"

namespace weft::test {
namespace {

Tensor reference(const std::string& name) {
  return read_tensor(references() / "true-width.safetensors", name);
}

Tensor predict(at::ScalarType dtype) {
  const Host& host = Host::instance();
  const fs::path folder = references() / "true-width/transformer";
  Checkpoint checkpoint(folder);
  const auto component =
      host.load("FluxTransformer2DModel", folder, checkpoint, {host.device, dtype});
  const auto& transformer = dynamic_cast<const Transformer&>(*component);

  NamedTensors inputs;
  for (const char* name : {"hidden_states", "encoder_hidden_states", "pooled_projections",
                           "img_ids", "txt_ids", "guidance", "timestep"}) {
    inputs[name] = reference(name).to(host.device);
  }
  const ShardedSequence sequence({}, {}, inputs);
  const auto pass = transformer.prepare(inputs, inputs["timestep"].mul(1000), sequence);
  Tokens tokens = pass->embed(inputs["hidden_states"], 0);
  for (int64_t block = 0; block < transformer.block_count(); ++block) {
    pass->block(block, tokens);
  }
  return pass->head(tokens);
}

TEST(TrueWidth, Float32MatchesDiffusers) {
  EXPECT_LT(relative_error(predict(at::kFloat), reference("float32")), 1e-4);
}

TEST(TrueWidth, Bfloat16ErrsAtMostHalfAgainAsMuchAsDiffusers) {
  const double ours = relative_error(predict(at::kBFloat16), reference("float32"));
  const double theirs = relative_error(reference("bfloat16"), reference("float32"));
  std::cout << "relative error: " << ours << ", diffusers': " << theirs << "\n";
  EXPECT_LE(ours, 1.5 * theirs);
}

}  // namespace
}  // namespace weft::test
