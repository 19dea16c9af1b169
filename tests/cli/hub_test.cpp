#include <fcntl.h>
#include <sys/file.h>

#include <boost/algorithm/string/replace.hpp>
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "framework/job/job_document.h"
#include "framework/media/descriptor.h"
#include "tests/support/launch.h"
#include "weft/error.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using Names = std::set<std::string>;

constexpr const char* kToken = "hf_secret123";
const std::string kVae = "vae/diffusion_pytorch_model.safetensors";
const std::string kShard = "transformer/diffusion_pytorch_model-00001-of-00002.safetensors";
const std::string kCached = "huggingface/hub/models--acme--dev/";

Names files_in(const fs::path& folder) {
  Names names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_directory()) {
      names.insert(entry.path().lexically_relative(folder));
    }
  }
  return names;
}

/// A LoRA for one layer of the dev twin, all of whose bytes are the same.
std::string adapter_of(char byte) {
  const json config = read_json(references() / "dev/transformer/config.json");
  const int width =
      config["num_attention_heads"].get<int>() * config["attention_head_dim"].get<int>();
  const int size = 4 * width;
  const std::string layer = "transformer.transformer_blocks.0.attn.to_v";
  const std::string header =
      json{{layer + ".lora_A.weight",
            {{"dtype", "F32"}, {"shape", {1, width}}, {"data_offsets", {0, size}}}},
           {layer + ".lora_B.weight",
            {{"dtype", "F32"}, {"shape", {width, 1}}, {"data_offsets", {size, 2 * size}}}}}
          .dump();
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header +
         std::string(size_t{2} * size, byte);
}

class Ids : public Workspace {};

TEST_F(Ids, AreOnlyWhatCannotBeALocalPath) {
  write("jobs/here/file", "");
  write("jobs/job.toml", R"(
    model.path = "acme/dev@v1"
    model.controlnet = ["acme/canny", "here/canny", "./acme/canny", "a/b/c", "hf://here/canny"]
    model.files = { vae = "acme/files/in/vae.gguf", a = "lora/typo.safetensors", b = "acme/files" }
    defaults.lora = "acme/style"
    [[request]]
    lora = { path = "acme/style@refs/pr/2/a b.safetensors", target = "x/y" }
    [[request]]
    lora = ["lora/typo.safetensors", { path = "acme/style" }, "acme/../b.safetensors", "~/a"])");
  JobDocument job = JobDocument::from_toml(path("jobs/job.toml"));
  fs::create_directory(path("acme"));
  const fs::path before = fs::current_path();
  fs::current_path(path(""));
  job.set("model.files.c=acme/files/c.gguf");  // which resolves the others again, from here
  job.set("model.files.d=here/files/d.gguf");
  fs::current_path(before);

  const auto local = [&](const char* name) { return path("jobs") / name; };
  const json& tables = job.tables();
  EXPECT_EQ(tables["model"], json({{"path", "hf://acme/dev@v1"},
                                   {"controlnet",
                                    {"hf://acme/canny", local("here/canny"), local("./acme/canny"),
                                     local("a/b/c"), "hf://here/canny"}},
                                   {"files",
                                    {{"vae", "hf://acme/files/in/vae.gguf"},
                                     {"a", local("lora/typo.safetensors")},
                                     {"b", local("acme/files")},
                                     {"c", fs::canonical(path("acme")) / "files/c.gguf"},
                                     {"d", "hf://here/files/d.gguf"}}}}));
  EXPECT_EQ(tables["defaults"]["lora"], "hf://acme/style");
  EXPECT_EQ(tables["request"][0]["lora"],
            json({{"path", "hf://acme/style@refs/pr/2/a b.safetensors"}, {"target", "x/y"}}));
  EXPECT_EQ(tables["request"][1]["lora"], json({local("lora/typo.safetensors"),
                                                {{"path", "hf://acme/style"}},
                                                local("acme/../b.safetensors"),
                                                concat(std::getenv("HOME"), "/a")}));
}

/// The dev twin lies on a mock of the hub, as acme/dev.
class OnHub : public LaunchWorkspace {
 protected:
  OnHub() {
    publish("dev", references() / "dev");
    arrange(json::object());
    start_mock();
    write_job();
    std::string job = read_file(path("job.toml"));
    write("job.toml", job.replace(0, job.find('\n'), "model.path = 'acme/dev'"));
    set_variable("HF_HUB_OFFLINE", "0");
    set_variable("HF_TOKEN_PATH", path("huggingface/token"));
    set_variable("HF_HUB_ETAG_TIMEOUT", "60");
    set_variable("no_proxy", "*");
  }
  ~OnHub() override { stop_mock(); }

  void start_mock(Arguments more = {}) {
    more.insert(more.begin(), {WEFT_PYTHON, WEFT_MOCK_HUB, path("hub")});
    mock_ = spawn(more, "mock-");
    EXPECT_TRUE(prints(" is ready", "mock-"));
    std::ifstream(path("mock-stderr")) >> endpoint;
    set_variable("HF_ENDPOINT", endpoint);
  }

  void stop_mock() const {
    kill(mock_, SIGKILL);
    wait_for(mock_, "mock-");
  }

  void publish(const std::string& name, const fs::path& source) const {
    fs::create_directories(path("hub/acme/" + name).parent_path());
    fs::copy(source, path("hub/acme/" + name), fs::copy_options::recursive);
  }

  /// See mock_hub.py.
  void arrange(const json& faults) const { write("hub/faults.json", faults.dump()); }
  void arrange_for(const std::string& file, const Arguments& faults) const {
    arrange({{"files", {{file, faults}}}});
  }

  /// Since the last call.
  std::vector<json> take_requests() const {
    std::vector<json> requests;
    std::ifstream log(path("hub/log"));
    for (std::string line; std::getline(log, line);) {
      requests.push_back(json::parse(line));
    }
    fs::remove(path("hub/log"));
    return requests;
  }

  /// The Range header of each download of a file of weights, by the file's name.
  std::map<std::string, Arguments> take_downloads() const {
    std::map<std::string, Arguments> ranges;
    for (const json& request : take_requests()) {
      const std::string url = request["path"];
      if (request["server"] == "storage" && !url.ends_with("spiece.model")) {
        ranges[url.substr(url.find('/', 1) + 1)].push_back(request["range"]);
      }
    }
    return ranges;
  }

  Names take_downloaded() const {
    Names names;
    for (const auto& download : take_downloads()) {
      names.insert(download.first);
    }
    return names;
  }

  std::string commit() const { return read_file(path(kCached + "refs/main")); }
  fs::path snapshot() const { return path(kCached + "snapshots/" + commit()); }
  std::string hash_of(const std::string& name) const {
    return tool({"sha256sum", "hub/acme/dev/" + name}).substr(0, 64);
  }
  fs::path draft_of(const std::string& name) const {
    return path(kCached + "blobs/" + hash_of(name) + ".incomplete");
  }
  static uint64_t size_of(const std::string& name) {
    return fs::file_size(references() / "dev" / name);
  }

  /// The picture, which holds the model's name too.
  std::string picture(Arguments more = {}) const {
    more.emplace_back("--overwrite");
    const Finished run = run_job(more);
    EXPECT_EQ(run.status, 0) << run.err;
    std::string bytes = read_file(path("out/picture.png"));
    fs::remove_all(path("out"));
    return bytes;
  }
  std::string local_picture() const { return picture({"--model", references() / "dev"}); }

  /// Runs statements with huggingface_hub's names at hand.
  std::string in_python(const std::string& statements) const {
    return tool({"env", "HF_HUB_CACHE=huggingface/hub", "HF_HUB_DISABLE_TELEMETRY=1", WEFT_PYTHON,
                 "-c",
                 "from huggingface_hub import constants, errors, hf_hub_download, scan_cache_dir, "
                 "snapshot_download\n" +
                     statements});
  }

  std::string endpoint;

 private:
  pid_t mock_ = 0;
};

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

TEST_F(OnHub, AnInterruptedDownloadIsResumed) {
  arrange_for(kShard, {"stall"});
  const fs::path draft = draft_of(kShard);
  const uint64_t half = size_of(kShard) / 2;
  const pid_t process = start({"run", "job.toml"});
  EXPECT_TRUE(eventually([&] { return fs::exists(draft) && fs::file_size(draft) == half; }));
  kill(process, SIGINT);
  expect_failure(wait_for(process), 130, {"interrupted"});
  EXPECT_FALSE(fs::is_symlink(snapshot() / kShard));

  take_requests();
  EXPECT_TRUE(picture() == local_picture());
  EXPECT_THAT(take_downloads()[kShard], ElementsAre(concat("bytes=", half, "-")));
  EXPECT_FALSE(fs::exists(draft));
}

TEST_F(OnHub, FaultsOnTheWayAreOutlived) {
  const std::string encoder = "text_encoder/model.safetensors";
  arrange({{"files",
            {{kShard, Arguments(6, "cut")},  // more than the attempts, but each gets further
             {kVae, Arguments{"stall", "whole"}},
             {encoder, {"busy", "long", "corrupt"}},
             {"vae/config.json", {"corrupt"}}}}});
  set_variable("HF_HUB_DOWNLOAD_TIMEOUT", "1");
  EXPECT_TRUE(picture() == local_picture());
  auto ranges = take_downloads();
  EXPECT_EQ(Names(ranges[kShard].begin(), ranges[kShard].end()).size(), 7);
  EXPECT_THAT(ranges[kVae], ElementsAre("", concat("bytes=", size_of(kVae) / 2, "-")));
  EXPECT_THAT(ranges[encoder], ElementsAre("", "", "", ""));
  for (const std::string& name : files_in(snapshot())) {
    EXPECT_TRUE(read_file(snapshot() / name) == read_file(references() / "dev" / name)) << name;
  }
}

TEST_F(OnHub, WhatStaysCorruptNeverEntersTheCache) {
  arrange_for(kVae, {"corrupt", "corrupt"});
  const std::string hash = hash_of(kVae);
  expect_failure(run_job(), 1, {"acme/dev/" + kVae, "corrupt", "expected hash " + hash});
  EXPECT_THAT(names_in(kCached + "blobs"), Each(Not(HasSubstr(hash))));
  EXPECT_FALSE(fs::is_symlink(snapshot() / kVae));
}

TEST_F(OnHub, ABlobThatAnotherProgramHasLockedIsLeftToIt) {
  const std::string hash = hash_of(kVae);
  const std::string lock = "huggingface/hub/.locks/models--acme--dev/" + hash + ".lock";
  const fs::path last = path(kCached + "blobs/" + hash_of("text_encoder_2/model.safetensors"));
  write(lock, "");
  const Descriptor held(open(path(lock).c_str(), O_RDWR | O_CLOEXEC));
  ASSERT_EQ(flock(held.number(), LOCK_EX), 0);
  const pid_t process = start({"run", "job.toml"});
  EXPECT_TRUE(eventually([&] { return fs::exists(last); }));
  fs::copy(references() / "dev" / kVae, path(kCached + "blobs/" + hash));
  flock(held.number(), LOCK_UN);
  EXPECT_EQ(wait_for(process).status, 0);
  EXPECT_FALSE(take_downloaded().contains(kVae));
}

TEST_F(OnHub, TheTokenGoesToTheHubAloneAndRefusalsSayWhatToDo) {
  arrange({{"gated", kToken}});
  expect_failure(run_job(), 2,
                 {"gated", "accept its terms at " + endpoint + "/acme/dev", "HF_TOKEN"});
  expect_failure(run_job({"--model", "acme/devv"}), 2,
                 {"acme/devv is not a local path", "no such repository", "HF_TOKEN"});
  expect_failure(run_job({"--model", "acme/dev@none"}), 2, {"acme/dev@none", "no such branch"});

  write("huggingface/token", concat(kToken, "\n"));
  set_variable("HF_TOKEN", "hf_other");
  const Finished stranger = run_job();  // the mock's refusal quotes the token
  expect_failure(stranger, 2, {"gated", "with the token's account"});
  EXPECT_THAT(stranger.err, Not(HasSubstr("hf_other")));
  expect_failure(run_job({"--model", "acme/devv"}), 2, {"the token cannot read it"});

  set_variable("HF_TOKEN", "");
  take_requests();
  picture();
  Names seen;
  for (const json& request : take_requests()) {
    seen.insert(concat(request["server"], request["authorization"]));
  }
  EXPECT_THAT(seen, ElementsAre(concat(R"("hub""Bearer )", kToken, '"'), R"("storage""")"));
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

TEST_F(OnHub, WhatTheDiskCannotHoldIsRefused) {
  ASSERT_EQ(weft({"plan", "job.toml"}).status, 0);
  arrange({{"size", uint64_t{1} << 55}});
  expect_failure(run_job(), 2, {"GiB to download", "has room for", "HF_HOME"});
  EXPECT_THAT(take_downloaded(), IsEmpty());
}

TEST_F(OnHub, NamesAndHashesCannotLeadOutOfTheCache) {
  arrange({{"listing", {{"sha", "../../../../escaped"}}}});
  expect_failure(run_job(), 2, {"did not answer with a commit"});
  arrange({{"etag", "../../../../escaped"}});
  expect_failure(run_job(), 2, {"model_index.json", "no size and hash"});
  expect_failure(run_job({"--model", "hf://acme/dev@../../escaped"}), 2,
                 {"expected hf://OWNER/NAME"});

  json index = read_json(references() / "dev/model_index.json");
  index["../../../../.."] = index["tokenizer"];
  write("hub/acme/dev/model_index.json", index.dump());
  arrange({{"listing",
            {{"siblings",
              {{{"rfilename", "model_index.json"}}, {{"rfilename", "../../../../../escaped"}}}}}}});
  EXPECT_EQ(run_job().status, 2);
  EXPECT_THAT(files_in(path("")), Each(Not(HasSubstr("escaped"))));
  EXPECT_THAT(read_file(path("hub/log")), Not(HasSubstr("escaped")));
}

TEST_F(OnHub, HttpsNeedsATrustedCertificateAndIsNeverLeft) {
  ASSERT_EQ(weft({"plan", "job.toml"}).status, 0);
  tool({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=mock", "-addext",
        "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "certificate.pem"});
  write("both.pem", read_file(path("key.pem")) + read_file(path("certificate.pem")));
  stop_mock();
  start_mock({"--certificate", "both.pem"});
  take_requests();
  expect_failure(run_job(), 2, {"cannot be reached", "certificate"});
  set_variable("SSL_CERT_FILE", path("certificate.pem"));
  expect_failure(run_job(), 2, {"redirects to an address that is not https"});  // as its storage is
  EXPECT_THAT(take_downloaded(), IsEmpty());
}

}  // namespace
}  // namespace weft::test
