// Input past a limit is refused by name, in little more memory than a small job takes.
#include <ATen/ops/ones.h>

#include "tests/support/tensor_bytes.h"
#include "tests/support/twin_workspace.h"
#include "weft/error.h"

namespace weft::test {
namespace {

constexpr int64_t kHuge = int64_t{64} << 30;

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) {
    all += text;
  }
  return all;
}

std::string deep_json() {
  return R"({"a": )" + repeated("[", 200'000) + repeated("]", 200'000) + "}";
}
std::string wide_json() { return R"({"a": [)" + repeated("{},", 10'000'000) + "{}]}"; }

std::string with_length(const std::string& header) {
  const uint64_t size = header.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof size) + header;
}

class Limits : public TwinWorkspace {
 protected:
  Limits() {
    copy_twin("dev");
    write_job();
    set_variable("OMP_NUM_THREADS", "1");  // each thread's stack counts
  }

  void expect_refusal(Arguments arguments, const std::vector<std::string>& words) const {
    SCOPED_TRACE(words.front());
    arguments.insert(arguments.begin(), {"prlimit", "--data=500000000", program()});
    expect_failure(wait_for(spawn(arguments)), 2, words);
  }
  void expect_refusal_with(const std::string& assignment,
                           const std::vector<std::string>& words) const {
    expect_refusal({"run", "job.toml", "--set", assignment}, words);
  }

  /// Of the job, while one of its files has these bytes, and zeros up to `size`.
  void expect_refusal_of(const std::string& name, const std::string& bytes,
                         const std::string& limit, int64_t size = 0) const {
    fs::rename(path(name), path("original"));
    write_sparse(name, bytes, std::max(size, std::ssize(bytes)));
    expect_refusal({"run", "job.toml"}, {name, limit});
    fs::rename(path("original"), path(name));
  }

  void write_sparse(const std::string& name, const std::string& start, int64_t size) const {
    write(name, start);
    fs::resize_file(path(name), size);
  }
};

TEST_F(Limits, OfAJobFile) {
  expect_refusal_of("job.toml", "", "64 MiB", kHuge);
  expect_refusal({"run", "/dev/zero"}, {"/dev/zero", "64 MiB"});
  expect_refusal_of("job.toml", repeated("a.", 100'000) + "a = 1", "16 parts");
  expect_refusal_of("job.toml", R"(b = { c = """x"""", )" + repeated("'a'.", 100'000) + "a = 1 }",
                    "16 parts");
  expect_refusal_of("job.toml", "a = [" + repeated("1,", 20'000'000) + "]", "1000000 values");
  expect_refusal_of("job.toml", repeated("a", 1'000'000) + " = 1", "unknown key");
  expect_refusal_with(repeated("a.", 50'000) + "a=1", {"16 parts"});

  write_job(repeated("[[request]]\nnum_images_per_prompt = 256\n", 4000));
  expect_refusal({"run", "job.toml"}, {"100000 results"});
  write_job("[request]\nprompt = '" + repeated("a", 1'000'001) + "'");
  expect_refusal({"run", "job.toml"}, {"prompt", "1000000"});
}

TEST_F(Limits, DotsInTextsAndCommentsMakeNoLongKey) {
  const std::string dots = repeated("a.", 40);
  write_job(concat("# it's ", dots, "\n[request]\nprompt = \"\"\"\n\\\"\"\"", dots, "\"\"\"\"\n",
                   "prompt_2 = '", dots, "\\'\nnegative_prompt = \"\\\"", dots,
                   "\"\nnegative_prompt_2 = ''\n", "true_cfg_scale = 1.5 # ", dots));
  const Finished run = run_job();
  EXPECT_EQ(run.status, 0) << run.err;
}

TEST_F(Limits, OfARequestsCounts) {
  expect_refusal_with("request.num_inference_steps=1001", {"num_inference_steps", "1000"});
  expect_refusal_with("request.num_images_per_prompt=257", {"num_images_per_prompt", "256"});
  expect_refusal_with("request.lora=[" + repeated("'./a',", 33) + "]", {"lora", "at most 32"});
  expect_refusal(
      {"run", "job.toml", "--set", concat("model.controlnet=", references() / "union/controlnet"),
       "--set", "request.control_image=[" + repeated("'a.png',", 17) + "]"},
      {"control_image", "at most 16"});
}

TEST_F(Limits, OfAModelsFiles) {
  for (const char* name : {"model/model_index.json", "model/vae/config.json"}) {
    expect_refusal_of(name, "", "64 MiB", kHuge);
    expect_refusal_of(name, deep_json(), "64 deep");
  }
  expect_refusal_of("model/scheduler/scheduler_config.json", wide_json(), "4000000 values");
  expect_refusal_of("model/tokenizer/merges.txt", "", "16 MiB", kHuge);

  const std::string weights = "model/vae/diffusion_pytorch_model.safetensors";
  expect_refusal_of(weights, std::string(8, '\x7f'), "100000000", kHuge);
  expect_refusal_of(weights, with_length(deep_json()), "64 deep");
  expect_refusal_of(weights, with_length(wide_json()), "1000000 values");
}

TEST_F(Limits, OfAnAdaptersConfig) {
  const std::string layer = "transformer.transformer_blocks.0.attn.to_q";
  write("lora/adapter_model.safetensors",
        encode_safetensors({{layer + ".lora_A.weight", at::ones({4, 128})},
                            {layer + ".lora_B.weight", at::ones({128, 4})}},
                           {}));
  write("lora/adapter_config.json", "{}");
  write_job("lora = './lora'");
  expect_refusal_of("lora/adapter_config.json", "", "524288 bytes", kHuge);
  expect_refusal_of("lora/adapter_config.json", deep_json(), "64 deep");
  expect_refusal_of("lora/adapter_config.json", "{" + repeated("\"a\": 1,", 30'000) + "}",
                    "20000 values");
}

TEST_F(Limits, OfAPicture) {
  write("picture", "");
  write_job("image = 'picture'");
  expect_refusal_of("picture", "\xff\xd8\xff", "1 GiB", kHuge);
  expect_refusal_with("request.image=/dev/zero", {"/dev/zero", "not a regular file"});
  for (const auto& [script, limit] :
       {std::pair("Image.new('1', (70000, 1)).save('bad.png')", "65535"),
        {"texts = PngImagePlugin.PngInfo()\n"
         "for i in range(40): texts.add_text(str(i), 'a' * 7_000_000, zip=True)\n"
         "Image.new('RGB', (32, 32)).save('bad.png', pnginfo=texts)",
         "64 MiB"}}) {
    tool({WEFT_PYTHON, "-c", concat("from PIL import Image, PngImagePlugin\n", script)});
    expect_refusal_with("request.image=bad.png", {"bad.png", limit});
  }
}

TEST_F(Limits, OfSavedLatentsAndAnEarlierReport) {
  ASSERT_EQ(run_job({"-o", "good.safetensors"}).status, 0);
  Metadata metadata = SafetensorsFile(path("good.safetensors")).metadata();
  const Arguments decode = {"decode", "job.toml", "bad.safetensors", "-o", "out/a.png"};

  const std::string header =
      encode_safetensors_header({{"latents", {at::kFloat, {1, kHuge / 4}}}}, metadata);
  write_sparse("bad.safetensors", header, std::ssize(header) + kHuge);
  expect_refusal(decode, {"bad.safetensors", "imply shape"});

  metadata["weft"] = deep_json();
  write("bad.safetensors", encode_safetensors({{"latents", at::ones({1})}}, metadata));
  expect_refusal(decode, {"bad.safetensors", "64 deep"});

  write("report.json", deep_json());
  expect_refusal({"run", "job.toml", "--report", "report.json"}, {"report.json", "64 deep"});
}

}  // namespace
}  // namespace weft::test
