#pragma once

#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

namespace weft {

/// A job as its user wrote it, before it is checked. Its paths are absolute, its Hugging Face ids
/// begin with hf://, and `request` is always a list.
class JobDocument {
 public:
  /// A job with one empty request, for the command line to fill in.
  JobDocument();
  static JobDocument from_toml(const std::filesystem::path& file);

  /// Sets a dotted key. `request.seed` is every request's, and `request.0.seed` the first one's.
  void set(const std::string& key, const nlohmann::json& value);
  /// KEY=VALUE. A value that is not TOML is text.
  void set(const std::string& assignment);
  /// Leaves one empty request, and no defaults.
  void drop_requests();
  /// Removes the job's [cache] table, and its requests'.
  void drop_caches();
  /// Gives a random seed to each request that has none.
  void choose_seeds();

  /// For the ranks, which must not choose seeds again.
  nlohmann::json save() const;
  static JobDocument restore(const nlohmann::json& saved);
  /// Takes over the keys that may differ between machines: the model's paths, and the threads.
  void keep_local_keys_of(const JobDocument& own);
  /// The tables without those keys, and without the outputs, which only rank 0 writes.
  nlohmann::json shared_tables() const;

  /// Whether it holds a Hugging Face id.
  bool names_hub() const;
  const nlohmann::json& tables() const { return tables_; }
  /// The job file as it was named; empty if there is none.
  const std::filesystem::path& file() const { return file_; }

 private:
  void resolve_paths(const std::filesystem::path& base);

  nlohmann::json tables_;
  std::filesystem::path file_;
};

}  // namespace weft
