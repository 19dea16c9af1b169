#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "weft/error.h"

// The engine, for other programs. Link to weft::engine.
namespace weft {
inline namespace api {

struct EngineOptions {
  std::filesystem::path job_file = {};      // may be left out if `overrides` sets model.path
  std::vector<std::string> overrides = {};  // KEY=VALUE, as --set takes them
  std::vector<std::string> plugin_dirs = {};
};

struct RequestOptions {
  /// Request keys, over the job's defaults. Paths are relative to the working directory.
  nlohmann::json keys = nlohmann::json::object();
  /// "png", "jpeg", "webp", "mp4", "gif" or "safetensors" for a file. Empty for tensors.
  std::string format = {};
};

/// One picture or video.
struct Output {
  at::Tensor pixels = {};   // without a format: float32 in 0..1, [frames, height, width, 3]
  at::Tensor latents = {};  // without a format: as diffusers returns them
  std::string file = {};    // with a format: the bytes of the file
  /// Its seed, size, seconds and warnings, as in the report of `weft run`.
  nlohmann::json report = {};
};

struct Result {
  enum class Status : std::uint8_t { completed, failed, cancelled };

  std::string id;
  Status status;
  std::string error = {};            // of one that failed
  std::vector<Output> outputs = {};  // of one that completed; several if its keys ask for that
};

struct RequestProgress {
  std::string id;
  std::string stage;  // "encoding", "denoising" or "decoding"
  int64_t step;       // how many are done, of all its outputs
  int64_t steps;
};

/// A job's model, loaded on the job's mesh. The ranks are processes of the `weft` program that was
/// installed with this library. They work through the requests in the background, and are started
/// again if one dies. Any thread may call any function.
class Engine {
 public:
  /// Returns when the model is loaded. Throws an InputError if the job is at fault.
  explicit Engine(const EngineOptions& options);
  /// Ends the ranks at once.
  ~Engine();
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;

  /// Checks a request, queues it, and returns its id: `id`, or a new one. Throws an InputError if
  /// the request is at fault, or the id belongs to one whose result has not been returned yet.
  std::string add_request(const std::string& prompt, const RequestOptions& options = {},
                          const std::string& id = {});
  /// The same for each prompt, or for none if any is at fault. `ids` is empty, or has one for each.
  std::vector<std::string> add_request(const std::vector<std::string>& prompts,
                                       const RequestOptions& options = {},
                                       const std::vector<std::string>& ids = {});
  /// Without this, {"a", "b"} could mean the two ends of one string.
  std::vector<std::string> add_request(std::initializer_list<std::string> prompts,
                                       const RequestOptions& options = {},
                                       const std::vector<std::string>& ids = {}) {
    return add_request(std::vector(prompts), options, ids);
  }

  /// Waits until a request has advanced or ended, unless none is unfinished. Calls the progress
  /// callback, and returns those that have ended. Each result is returned once.
  std::vector<Result> step();
  /// Whether a result is yet to be returned by step().
  bool has_unfinished() const;
  /// Adds requests, and returns their results in the same order. Other results are left for step().
  std::vector<Result> generate(const std::vector<std::string>& prompts,
                               const RequestOptions& options = {});
  std::vector<Result> generate(std::initializer_list<std::string> prompts,
                               const RequestOptions& options = {}) {
    return generate(std::vector(prompts), options);
  }
  Result generate(const std::string& prompt, const RequestOptions& options = {}) {
    return std::move(generate({prompt}, options).front());
  }
  /// The request stops within one step, and its result says so. Returns false if it had ended.
  bool cancel(const std::string& id);

  /// It is called for every step, inside step() and generate(), and may call cancel().
  void on_progress(std::function<void(const RequestProgress&)> callback);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace api
}  // namespace weft
