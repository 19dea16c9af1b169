#include <ATen/ops/full.h>

#include <boost/algorithm/string/replace.hpp>

#include "tests/support/hub_workspace.h"
#include "tests/support/tensor_bytes.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

/// A LoRA for one layer of the dev twin, all of whose values are the same.
std::string adapter_of(char byte) {
  const std::string layer = "transformer.transformer_blocks.0.attn.to_v";
  const Tensor values = at::full({1, 512}, byte, at::kByte).view(at::kFloat);
  return encode_safetensors(
      {{layer + ".lora_A.weight", values}, {layer + ".lora_B.weight", values.t()}}, {});
}

TEST_F(OnHub, AModelIsFetchedWithoutWhatTheJobDoesNotNeedAndOnlyOnce) {
  for (const std::string name :
       {"README.md", "flux1-dev.safetensors", "ae.safetensors", "vae/diffusion_pytorch_model.bin",
        "vae/diffusion_pytorch_model.fp16.safetensors", "text_encoder/model.onnx",
        "transformer/diffusion_pytorch_model.safetensors", "vae/vae/config.json",
        "transformer/diffusion_pytorch_model.safetensors.index.fp16.json", "other/config.json"}) {
    write("hub/acme/dev/" + name, name);
  }
  const std::string expected = local_picture();
  EXPECT_THAT(take_requests(), IsEmpty());
  EXPECT_TRUE(picture() == expected);
  EXPECT_THAT(
      read_file(path("stderr")),
      AllOf(HasSubstr("downloading 5 files of acme/dev, 4.6 MiB"), HasSubstr("loaded dev")));
  EXPECT_EQ(files_in(snapshot()), files_in(references() / "dev"));
  EXPECT_EQ(fs::read_symlink(snapshot() / kVae), "../../../blobs/" + hash_of(kVae));

  take_requests();
  EXPECT_TRUE(picture() == expected);
  EXPECT_EQ(take_requests().size(), 1);  // which commit main is
}

TEST_F(OnHub, HuggingfaceHubFindsWhatWeFetched) {
  picture();
  take_requests();
  EXPECT_EQ(in_python(R"(
print(snapshot_download("acme/dev", local_files_only=True).split("/")[-1])
print(snapshot_download("acme/dev").split("/")[-1])
scan = scan_cache_dir()
print([(repo.repo_id, repo.nb_files, list(repo.refs)) for repo in scan.repos], scan.warnings))"),
            concat(commit(), "\n", commit(), "\n[('acme/dev', ",
                   files_in(references() / "dev").size(), ", ['main'])] []\n"));
  EXPECT_THAT(take_downloaded(), IsEmpty());
}

TEST_F(OnHub, WeFindWhatHuggingfaceHubFetchedFromTheSameMock) {
  arrange({{"gated", kToken}, {"storage", "localhost"}});  // it takes any port for the same host
  EXPECT_EQ(in_python(concat(R"(
for name, file, revision in [("dev", "vae/config.json", "main"), ("none", "a", "main"), ("dev", "a", "b")]:
    try:
        hf_hub_download("acme/" + name, file, revision=revision)
    except errors.HfHubHTTPError as error:
        print(type(error).__name__)
snapshot_download("acme/dev", token=")",
                             kToken, "\")")),
            "GatedRepoError\nRepositoryNotFoundError\nRevisionNotFoundError\n");
  take_requests();
  const std::string expected = local_picture();
  set_variable("HF_HUB_OFFLINE", "1");
  EXPECT_TRUE(picture() == expected);
  EXPECT_THAT(take_requests(), IsEmpty());
  set_variable("HF_HUB_OFFLINE", "0");
  EXPECT_TRUE(picture() == expected);
  EXPECT_THAT(take_downloaded(), IsEmpty());
}

TEST_F(OnHub, APlanAndAMistakenJobFetchNoWeightsAndDecodingOnlyTheVaes) {
  EXPECT_EQ(weft({"plan", "job.toml"}).status, 0);
  expect_failure(run_job({"--set=request.num_steps=2"}), 2, {"num_steps"});
  expect_failure(run_job({"-o", "job.toml/picture.png"}), 2, {"cannot be written"});
  set_variable("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(weft({"plan", "job.toml"}).status, 0);
  set_variable("HF_HUB_OFFLINE", "0");
  EXPECT_THAT(take_downloaded(), IsEmpty());

  ASSERT_EQ(run_job({"--model", references() / "dev", "-o", "saved.safetensors"}).status, 0);
  const Finished run = weft({"decode", "job.toml", "saved.safetensors", "-o", "a.png"});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.err, Not(HasSubstr("warning")));
  EXPECT_THAT(take_downloaded(), ElementsAre(kVae));
}

TEST_F(OnHub, AControlNetComesFromItsOwnRepository) {
  publish("controlnet", references() / "canny/controlnet");
  const auto steered = [&](const std::string& controlnet) {
    return picture({"--set=model.controlnet=" + controlnet,
                    concat("--set=request.control_image=", references() / "inputs/large.jpg")});
  };
  EXPECT_TRUE(steered("acme/controlnet") == steered(references() / "canny/controlnet"));
  expect_failure(run_job({"--model", "acme/controlnet"}), 2,
                 {"model.path: acme/controlnet has no model_index.json"});
}

TEST_F(OnHub, ASingleFileIsFetchedInPlaceOfItsComponentsWeights) {
  publish("files/split/my vae #1.safetensors", references() / "dev" / kVae);
  write("hub/acme/files/other.gguf", "other");
  expect_failure(run_job({"--set=model.files.vae=acme/files/vae.safetensors"}), 2,
                 {"acme/files has no vae.safetensors; it has other.gguf, split/my vae #1"});
  const std::string file = "--set=model.files.vae='acme/files/split/my vae #1.safetensors'";
  EXPECT_THAT(weft({"plan", "job.toml", file}).err, HasSubstr("model.files.vae is not here"));
  EXPECT_THAT(take_downloaded(), IsEmpty());

  EXPECT_TRUE(picture({file}) ==
              picture({"--set=model.files.vae=hub/acme/files/split/my vae #1.safetensors"}));
  EXPECT_THAT(take_downloaded(),
              AllOf(Contains("split/my vae #1.safetensors"), Not(Contains(kVae)), SizeIs(5)));
}

TEST_F(OnHub, AnAdapterIsFoundInItsRepository) {
  write("hub/acme/styles/a.safetensors", adapter_of('='));
  write("hub/acme/styles/in/b.safetensors", adapter_of('>'));
  write("hub/acme/peft/adapter_model.safetensors", adapter_of('='));
  write("hub/acme/peft/adapter_config.json", R"({"r": 1, "lora_alpha": 8})");
  write("hub/acme/peft/checkpoint-1/adapter_model.safetensors", adapter_of('>'));
  const auto lora = [](const std::string& value) {
    return Arguments{"--set=request.lora=" + value};
  };
  expect_failure(run_job(lora("acme/styles")), 2, {"weight_name: a.safetensors, in/b.safetensors"});
  expect_failure(run_job(lora("{path='acme/styles', weight_name='../peft/a.safetensors'}")), 2,
                 {"acme/styles has no ../peft/a.safetensors"});
  expect_failure(run_job(lora("{path='acme/peft', scael=1}")), 2, {"scael"});
  EXPECT_THAT(take_downloaded(), IsEmpty());

  picture();
  take_requests();
  for (const std::string value : {"'@/peft'", "'@/styles/a.safetensors'",
                                  "{path='@/styles', weight_name='in/b.safetensors'}"}) {
    const auto under = [&](const char* owner) {
      return lora(boost::replace_first_copy(value, "@", owner));
    };
    EXPECT_TRUE(picture(under("acme")) == picture(under("hub/acme"))) << value;
  }
  EXPECT_THAT(take_downloaded(),
              ElementsAre("a.safetensors", "adapter_model.safetensors", "in/b.safetensors"));
}

TEST_F(OnHub, ACachedModelRunsWithoutTheHub) {
  set_variable("HF_HUB_CACHE", path("elsewhere"));
  set_variable("HF_HUB_OFFLINE", "true");
  expect_failure(run_job(), 2, {"acme/dev", path("elsewhere"), "HF_HUB_OFFLINE is set"});
  EXPECT_THAT(take_requests(), IsEmpty());
  set_variable("HF_HUB_OFFLINE", "");
  const std::string expected = picture();
  EXPECT_FALSE(fs::exists(path("huggingface")));

  arrange({{"outage", true}});
  EXPECT_TRUE(picture() == expected);
  EXPECT_THAT(read_file(path("stderr")), HasSubstr("warning: using the cached acme/dev"));
  fs::remove(path("elsewhere/models--acme--dev/blobs/" + hash_of(kVae)));
  expect_failure(run_job(), 2, {"acme/dev/vae: the cache has no weights", "cannot be reached"});
}

TEST_F(OnHub, ANewCommitFetchesWhatChangedAndTheOldOneStaysUsable) {
  const std::string before = picture();
  const std::string old_commit = commit();
  json config = read_json(references() / "dev/vae/config.json");
  config["scaling_factor"] = 0.25;
  write("hub/acme/dev/vae/config.json", config.dump());
  EXPECT_EQ(weft({"plan", "job.toml"}).status, 0);
  EXPECT_EQ(commit(), old_commit);  // which, unlike the new one, can run offline

  take_requests();
  EXPECT_FALSE(picture() == before);
  EXPECT_NE(commit(), old_commit);
  arrange({{"tags", {{"releases/v1", old_commit}}}});
  EXPECT_TRUE(picture({"--model", "acme/dev@releases%2Fv1"}) == before);
  EXPECT_EQ(read_file(path(kCached + "refs/releases/v1")), old_commit);
  EXPECT_THAT(take_downloaded(), IsEmpty());
  set_variable("HF_HUB_OFFLINE", "1");
  EXPECT_TRUE(picture({"--model", "acme/dev@" + old_commit}) == before);
}

TEST_F(OnHub, RanksShareOneCommitAndEachFileIsFetchedOnce) {
  const auto expect_one_look_up = [&] {
    std::multiset<std::string> asked;
    for (const json& request : take_requests()) {
      const std::string url = request["path"];
      if (request["server"] == "storage" || url.starts_with("/api/models")) {
        asked.insert(url);
      }
    }
    EXPECT_EQ(asked.count("/api/models/acme/dev/revision/main"), 1);
    EXPECT_EQ(asked.size(), 7);  // and five files of weights, and a tokenizer's
  };
  picture({"--ranks", "2"});
  expect_one_look_up();
  fs::remove_all(path("huggingface"));
  for (const Finished& rank : run_ranks({"run", "job.toml"}, {"run", "job.toml"})) {
    EXPECT_EQ(rank.status, 0) << rank.err;
  }
  expect_one_look_up();
}

}  // namespace
}  // namespace weft::test
