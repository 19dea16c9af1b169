#include <fcntl.h>
#include <sys/file.h>

#include "framework/system/descriptor.h"
#include "tests/support/hub_workspace.h"

namespace weft::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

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
