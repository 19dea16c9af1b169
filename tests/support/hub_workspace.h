#pragma once

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/support/launch.h"
#include "weft/error.h"
#include "weft/files.h"

namespace weft::test {

/// The dev twin lies on a mock of the hub, as acme/dev.
class OnHub : public LaunchWorkspace {
 protected:
  using json = nlohmann::json;
  using Names = std::set<std::string>;

  static constexpr const char* kToken = "hf_secret123";
  static inline const std::string kVae = "vae/diffusion_pytorch_model.safetensors";
  static inline const std::string kShard =
      "transformer/diffusion_pytorch_model-00001-of-00002.safetensors";
  static inline const std::string kCached = "huggingface/hub/models--acme--dev/";

  static Names files_in(const fs::path& folder) {
    Names names;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      if (!entry.is_directory()) {
        names.insert(entry.path().lexically_relative(folder));
      }
    }
    return names;
  }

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

}  // namespace weft::test
