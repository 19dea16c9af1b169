#include "weft/files.h"

#include "tests/support/mesh_workspace.h"
#include "tests/support/tensors.h"

namespace weft::test {
namespace {

using nlohmann::json;

/// Runs the cases of oracle/file_references.py. Their model folders lack the files' weights.
class SingleFiles : public MeshWorkspace {
 protected:
  static fs::path stored(const std::string& name) { return references() / "files" / name; }
  static std::string file_for(const std::string& component, const fs::path& file) {
    return concat("--set=model.files.", component, "=", file.string());
  }

  void open_case(const std::string& name) const {
    for (const fs::path& entry : fs::directory_iterator(stored(name))) {
      fs::create_symlink(entry, path(entry.filename()));
    }
    use_model("model", read_file(path("files.toml")));
  }
  void use_model(const std::string& folder, const std::string& files = "") const {
    write("job.toml",
          concat("model.path = '", folder, "'\nmodel.dtype = 'float32'\nmodel.device = '",
                 test_device(), "'\n", files, read_file(path("request.toml"))));
  }

  /// Expects what diffusers makes of the dequantised model.
  void expect_dequantised_result(const Arguments& more = {}) const {
    SCOPED_TRACE(comma_list(more));
    run_to("files", more);
    expect_same_pixels("files", "expected");
    EXPECT_LT(error("files", "expected"), 1e-4);
  }
  double error(const std::string& name, const std::string& other) const {
    return relative_error(read_tensor(path(name + ".safetensors"), "latents"),
                          read_tensor(path(other + ".safetensors"), "latents"));
  }
};

class FileParity : public SingleFiles, public testing::WithParamInterface<std::string> {
 protected:
  FileParity() { open_case(GetParam()); }
};

TEST_P(FileParity, EqualsTheDequantisedModel) { expect_dequantised_result(); }

INSTANTIATE_TEST_SUITE_P(Forms, FileParity,
                         testing::Values("flux", "flux_all_in_one", "flux_fp8", "flux_gguf",
                                         "qwen_fp8", "qwen_gguf", "wan_flf_fp8", "wan_experts_gguf",
                                         "wan_vace_fp8", "wan_ti2v", "ltx090", "ltx095_gguf",
                                         "ltx_upsampler"),
                         [](const auto& info) { return info.param; });

class PackedFileParity : public FileParity {};

// Flux's GGUF has rows of one K block, so each of three ranks begins or ends inside it.
TEST_P(PackedFileParity, HoldsWhenTheWeightsAreDivided) {
  expect_dequantised_result(on({{"tensor", 3}, {"modules", {"text_encoder"}}}));
  expect_dequantised_result(on({{"ulysses", 2}, {"fsdp", true}}));
}

TEST_P(PackedFileParity, HoldsWhenBlocksAreStreamedAndOnAnotherDevice) {
  const std::string streamed = "--set=model.offload=blocks";
  expect_dequantised_result({streamed});
  const std::string strict = "--set=model.device=strict";
  set_variable("WEFT_PLUGIN_PATH", test_plugin_folder("strict_device"));
  expect_dequantised_result({strict});
  expect_dequantised_result({strict, streamed});
}

TEST_P(PackedFileParity, Int8AndBfloat16StartFromTheDequantisedWeights) {
  const std::string int8 = "--set=model.quantize=int8";
  const std::string bfloat16 = "--set=model.dtype=bfloat16";
  run_to("int8", {int8});
  run_to("bfloat16", {bfloat16});
  use_model("dequantised");
  run_to("whole-int8", {int8});
  run_to("whole-bfloat16", {bfloat16});
  // A last bit of one product can tip the rounding of the next, so these are not equal.
  EXPECT_LT(error("int8", "expected"), 1.5 * error("whole-int8", "expected"));
  EXPECT_GT(error("int8", "expected"), 1e-4);
  EXPECT_LT(error("bfloat16", "whole-bfloat16"), 0.05);
}

INSTANTIATE_TEST_SUITE_P(Forms, PackedFileParity,
                         testing::Values("flux_fp8", "flux_gguf", "wan_experts_gguf"),
                         [](const auto& info) { return info.param; });

class PackedWeights : public FileParity {};

TEST_P(PackedWeights, TakeLittleMoreMemoryThanTheirFiles) {
  uintmax_t on_disk = 0;
  for (const char* folder : {"", "model/vae", "model/text_encoder"}) {
    for (const fs::path& file : fs::directory_iterator(stored(GetParam()) / folder)) {
      if (file.extension() == ".gguf" || file.extension() == ".safetensors") {
        on_disk += fs::file_size(file);
      }
    }
  }
  const auto in_memory = run_to("files")["ranks"][0]["weight_bytes"].get<double>();
  EXPECT_LT(in_memory, 1.25 * static_cast<double>(on_disk));
  EXPECT_EQ(plan()["ranks"][0]["weight_bytes"], in_memory);
  use_model("dequantised");
  EXPECT_LT(in_memory, 0.4 * plan()["ranks"][0]["weight_bytes"].get<double>());
}

INSTANTIATE_TEST_SUITE_P(Forms, PackedWeights, testing::Values("flux_fp8", "flux_gguf"),
                         [](const auto& info) { return info.param; });

TEST_F(SingleFiles, AreToldApartByContentAndNotByName) {
  open_case("flux_gguf");
  fs::copy(path("flux.gguf"), path("renamed.safetensors"));
  fs::copy(path("t5.gguf"), path("t5 é"));
  fs::copy(path("dequantised/text_encoder/model.safetensors"), path("clip.gguf"));
  fs::copy(path("dequantised/vae/diffusion_pytorch_model.safetensors"), path("vae.ckpt"));
  expect_dequantised_result({file_for("transformer", "renamed.safetensors"),
                             file_for("text_encoder", "clip.gguf"),
                             file_for("text_encoder_2", "t5 é"), file_for("vae", "vae.ckpt")});
}

TEST_F(SingleFiles, TakeThePlaceOfAFoldersWeights) {
  open_case("flux_fp8");
  use_model(references() / "dev", read_file(path("files.toml")));
  expect_dequantised_result();
}

TEST_F(SingleFiles, AFaultyOneIsRefusedWithTheTensorAtFault) {
  open_case("flux");
  const std::string layer = "double_blocks.1.img_attn.qkv";
  const std::map<std::string, std::vector<std::string>> faults = {
      {"extra", {"double_blocks.0.ip_adapter.weight"}},
      {"missing", {"x_embedder.bias", "missing"}},
      {"misshapen", {layer + ".weight"}},
      {"adapter", {"belongs under lora"}},
      {"rare_type", {layer + ".weight", "IQ4_NL"}},
      {"rare_format", {layer + ".weight", "I8"}},
      {"stray_scale", {"double_blocks.7.img_attn.qkv.scale_weight"}},
      {"zip_pickle", {"pickle", "safetensors", "torch.load"}},
      {"old_pickle", {"pickle", "safetensors", "torch.load"}},
      {"absent", {"No such file"}}};
  for (const auto& [name, words] : faults) {
    SCOPED_TRACE(name);
    const fs::path file = stored("faults/" + name);
    const Finished run = run_job({file_for("transformer", file)});
    expect_failure(run, 2, words);
    EXPECT_THAT(run.err, testing::HasSubstr(file));
  }
}

TEST_F(SingleFiles, ATruncatedOneIsRefusedWhereverItEnds) {
  open_case("flux_gguf");
  for (const char* name : {"flux_gguf/flux.gguf", "flux_fp8/flux.safetensors"}) {
    SCOPED_TRACE(name);
    const std::string bytes = read_file(stored(name));
    for (const size_t kept : {size_t{0}, size_t{6}, size_t{100}, size_t{3000}}) {
      write("cut.bin", bytes.substr(0, kept));
      expect_failure(run_job({file_for("transformer", "cut.bin")}), 2, {"cut.bin"});
    }
    write("cut.bin", bytes.substr(0, bytes.size() / 2));
    expect_failure(run_job({file_for("transformer", "cut.bin")}), 2,
                   {"cut.bin", "truncated", "_blocks."});
  }
}

TEST_F(SingleFiles, AnotherModelsOrComponentsFileIsRefused) {
  open_case("wan_flf_fp8");
  const auto expect_refusal = [&](const std::string& component, const std::string& file,
                                  const std::string& tensor) {
    expect_failure(run_job({file_for(component, stored(file))}), 2, {file, tensor});
  };
  expect_refusal("vae", "wan_ti2v/vae.safetensors", "conv2.weight");  // Wan 2.2's, in a 2.1 model
  expect_refusal("vae", "flux/ae.safetensors", "post_quant_conv.weight");
  expect_refusal("transformer", "wan_flf_fp8/umt5.safetensors", "patch_embedding");
  expect_refusal("text_encoder", "flux/t5.safetensors", "shared.weight");
}

TEST_F(SingleFiles, ComfyUisMarkerOfQwenEditNeedsTheConfigThatItStandsFor) {
  open_case("qwen_fp8");
  const std::string marked = file_for("transformer", stored("faults/marked_qwen"));
  expect_failure(run_job({marked}), 2, {"marked_qwen", "__index_timestep_zero__"});

  fs::copy(stored("qwen_fp8/model"), path("edited"), fs::copy_options::recursive);
  json config = read_json(path("edited/transformer/config.json"));
  config["zero_cond_t"] = true;
  write("edited/transformer/config.json", config.dump());
  use_model("edited", read_file(path("files.toml")));
  expect_dequantised_result({marked});  // it concerns only the pictures to edit
}

TEST_F(SingleFiles, AnUnknownComponentIsRefusedWithTheKnownOnes) {
  open_case("flux");
  for (const char* name : {"unet", "transformer_2", "scheduler"}) {
    expect_failure(run_job({file_for(name, "flux.safetensors")}), 2,
                   {concat("model.files.", name), "text_encoder_2"});
  }
}

}  // namespace
}  // namespace weft::test
