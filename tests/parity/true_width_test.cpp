#include "framework/parallel/context_parallel.h"
#include "framework/weights/checkpoint.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"
#include "weft/files.h"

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

/// One step of a video model, and its decode, through the program.
class TrueWidthVideo : public Workspace, public testing::WithParamInterface<std::string> {
 protected:
  static fs::path reference(const std::string& suffix) {
    return references() / (GetParam() + suffix);
  }

  fs::path run_in(const std::string& dtype) const {
    write("job.toml",
          concat("model = { path = ", reference(""), ", dtype = '", dtype, "', device = '",
                 test_device(), "' }\n", read_file(reference("-requests.toml"))));
    const Finished run = run_job();
    EXPECT_EQ(run.status, 0) << run.err;
    return path(GetParam() + "-0.safetensors");
  }
};

TEST_P(TrueWidthVideo, Float32MatchesDiffusers) {
  const double difference = max_difference(read_tensor(run_in("float32"), "pixels"),
                                           read_tensor(reference("-0.safetensors"), "pixels"));
  std::cout << "largest pixel difference: " << difference << "\n";
  EXPECT_LT(difference, 1e-4);
}

TEST_P(TrueWidthVideo, Bfloat16ErrsAtMostHalfAgainAsMuchAsDiffusers) {
  const fs::path result = run_in("bfloat16");
  for (const char* name : {"latents", "pixels"}) {
    const Tensor exact = read_tensor(reference("-0.safetensors"), name);
    const double ours = relative_error(read_tensor(result, name), exact);
    const double theirs =
        relative_error(read_tensor(reference("-bfloat16.safetensors"), name), exact);
    std::cout << name << ": relative error: " << ours << ", diffusers': " << theirs << "\n";
    EXPECT_LE(ours, 1.5 * theirs) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(Families, TrueWidthVideo, testing::Values("wide_wan", "wide_ltx"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace weft::test
