#include "tests/support/twin_workspace.h"
#include "weft/error.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using BadJob = Workspace;

TEST_F(BadJob, EachFaultIsNamedBeforeLoading) {
  write_job();
  const std::vector<std::pair<std::string, std::vector<std::string>>> faults = {
      {"request.guidence_scale=2",
       {"job.toml", "request.guidence_scale", "did you mean guidance_scale"}},
      {"paralel.ranks=2", {"paralel", "did you mean parallel"}},
      {"model.dtype=int4", {"model.dtype", "bfloat16", "int4"}},
      {"model.device=tpu", {"model.device", "tpu"}},
      {"model.path=nowhere", {"model.path", "nowhere"}},
      {"model.pipeline=OtherPipeline", {"OtherPipeline"}},
      {"request.width=wide", {"request.width", "whole number", "wide"}},
      {"request.width=8", {"request.width", "16 to 16000"}},
      {"request.guidance_scale=nan", {"guidance_scale", "nan"}},
      {"request.num_inference_steps=0", {"num_inference_steps"}},
      {"request.max_sequence_length=513", {"max_sequence_length", "512"}},
      {"request.sigmas=[2.0]", {"sigmas"}},
      {"request.output=out/a.bmp", {"output", ".png", "a.bmp"}},
      {"request.output=job.toml/a.png", {"job.toml/a.png", "cannot be written"}},
      {"request.prompt=\xFF", {"UTF-8"}},
      {"request.3.seed=1", {"request.3.seed"}},
      {"scheduler.shfit=2", {"scheduler.shfit", "did you mean shift"}},
      {"vae.tile=true", {"vae.tile", "did you mean tiled"}},
      {"vae.tile_size=[64]", {"vae.tile_size", "[height, width]"}},
      {"vae={tiled=true,tile_size=[60,64]}", {"vae.tile_size", "of 8", "[56, 64] or [64, 64]"}},
      {"vae={tiled=true,tile_stride=[4,64]}", {"vae.tile_stride", "[8, 64]", "found [4, 64]"}},
      {"vae={tiled=true,tile_size=[32,32],tile_stride=[24,40]}", {"vae.tile_stride", "[32, 32]"}},
      {"request.num_videos_per_prompt=2", {"num_videos_per_prompt", "unknown key"}},
      {"attention.backend=fastest", {"attention.backend", "sdpa"}},
      {"attention.topk=0.5", {"attention.topk", "unknown key"}},
      {"parallel.tensor=5", {"parallel.tensor", "4 heads"}},
      {"parallel={ranks=3,ulysses=2}", {"parallel.ranks", "found 3"}},
  };
  for (const auto& [assignment, words] : faults) {
    SCOPED_TRACE(assignment);
    const Finished run = run_job({"--set", assignment});
    expect_failure(run, 2, words);
    EXPECT_THAT(run.err, testing::Not(testing::HasSubstr("loaded")));
  }
}

TEST_F(BadJob, AFaultInALaterRequestStopsTheFirstToo) {
  write_job("[[request]]\n[[request]]\nhieght = 64");
  expect_failure(run_job(), 2, {"request.1.hieght"});
}

TEST_F(BadJob, SyntaxErrorsHaveTheirLine) {
  write("job.toml", "[model]\npath = no quotes\n");
  expect_failure(run_job(), 2, {"job.toml:2:"});
}

TEST_F(BadJob, BadUsageIsStatusTwo) {
  expect_failure(run_job(), 2, {"job.toml", "No such file"});
  expect_failure(run_job({"--colour"}), 2, {"--colour"});
  expect_failure(weft({"paint"}), 2, {"paint"});
  expect_failure(weft({"run"}), 2, {"job file"});
}

class BadModel : public TwinWorkspace {
 protected:
  BadModel() {
    copy_twin("dev");
    write_job();
  }
};

TEST_F(BadModel, AMissingOrTruncatedFileIsNamed) {
  const auto index =
      read_json(path("model/transformer/diffusion_pytorch_model.safetensors.index.json"));
  const std::string shard =
      "transformer/" + index["weight_map"]["proj_out.weight"].get<std::string>();
  for (const std::string& name : Arguments{
           shard, "model_index.json", "vae/config.json", "scheduler/scheduler_config.json",
           "text_encoder/model.safetensors", "tokenizer/vocab.json", "tokenizer_2/spiece.model"}) {
    SCOPED_TRACE(name);
    const fs::path file = path("model/" + name);
    const std::string bytes = read_file(file);
    for (const size_t kept : {bytes.size() / 2, size_t{5}, size_t{0}}) {
      write(file, bytes.substr(0, kept));
      expect_failure(run_job(), 2, {name});
    }
    fs::remove(file);
    expect_failure(run_job(), 2, {file.filename()});
    write(file, bytes);
  }
}

TEST_F(BadModel, TruncatedMergesAreRefused) {
  const std::string merges = read_file(path("model/tokenizer/merges.txt"));
  write("model/tokenizer/merges.txt", merges.substr(0, merges.find('\n', merges.size() / 2) + 1));
  expect_failure(run_job(), 2, {"merges.txt", "truncated"});
}

TEST_F(BadModel, AMissingTensorIsNamed) {
  edit("vae", "decoder.conv_in.bias",
       [](NamedTensors& tensors) { tensors.erase("decoder.conv_in.bias"); });
  expect_failure(run_job(), 2, {"decoder.conv_in.bias", "missing"});
}

TEST_F(BadModel, ATensorThatNothingUsesIsNamed) {
  edit("transformer", "proj_out.bias",
       [](NamedTensors& tensors) { tensors["adapter.bias"] = tensors["proj_out.bias"]; });
  expect_failure(run_job(), 2, {"adapter.bias"});
}

TEST_F(BadModel, AWrongShapeIsGivenWithTheRightOne) {
  edit("transformer", "proj_out.bias", [](NamedTensors& tensors) {
    tensors["proj_out.bias"] = tensors["proj_out.bias"].slice(0, 1);
  });
  expect_failure(run_job(), 2, {"proj_out.bias", "[64]", "[63]"});
}

TEST_F(BadModel, ANanIsReportedWithItsStage) {
  plant_nan("vae", "decoder.conv_out.weight");
  expect_failure(run_job({"-o", "a.png"}), 1, {"NaN", "vae", "decoding", "a.latents.safetensors"});
  EXPECT_FALSE(fs::exists(path("a.png")));

  plant_nan("transformer", "single_transformer_blocks.1.attn.to_k.weight");
  for (const char* setting :
       {"parallel.ranks=1", "parallel.ulysses=2", "parallel.tensor=2", "model.device=strict"}) {
    expect_failure(run_job({"--set", setting, "--plugin-dir", test_plugin_folder("strict_device")}),
                   1, {"NaN", "transformer", "step 1 of 3"});
  }

  plant_nan("text_encoder_2", "encoder.block.0.layer.0.SelfAttention.q.weight");
  expect_failure(run_job({"--ranks", "2"}), 1, {"rank 0", "NaN", "text_encoder_2"});
}

TEST_F(BadModel, AFloat16OverflowIsAnErrorThatSuggestsBfloat16) {
  edit("transformer", "x_embedder.weight",
       [](NamedTensors& tensors) { tensors["x_embedder.weight"].mul_(1e5); });
  expect_failure(run_job({"--set", "model.dtype=float16"}), 1, {"NaN", "transformer", "bfloat16"});
  EXPECT_EQ(run_job({"--set", "model.dtype=bfloat16"}).status, 0);
}

}  // namespace
}  // namespace weft::test
