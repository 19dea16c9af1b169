#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "framework/plugins/registry.h"

namespace weft {

enum class Phases : std::uint8_t { all, decoding };

/// A model in diffusers' layout: model_index.json, and a folder for each part that it names.
/// ControlNets may lie elsewhere. Of those on the hub, all but the weights are fetched at once.
class ModelFolder : public ModelInfo {
 public:
  ModelFolder(const std::filesystem::path& place, const Registry& registry, Phases phases,
              const std::vector<std::filesystem::path>& controlnets);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path path_of(const std::string& part) const;
  /// The part's folder, with its weights fetched if need be.
  std::filesystem::path weights_of(const std::string& part) const;
  /// Of its folder or repository, or a part's. Unlike a path, it may go into a picture's metadata.
  std::string name(const std::string& part = "") const;
  std::string index_file() const { return path_ / "model_index.json"; }
  std::string pipeline_class() const;
  std::string class_of(const std::string& part) const;

  Settings index() const override;
  bool has(const std::string& component) const override;
  Settings config(const std::string& component) const override;
  std::shared_ptr<const Tokenizer> tokenizer(const std::string& name) const override;
  std::vector<std::shared_ptr<const Picture>> pictures(const Settings& request,
                                                       const std::string& key,
                                                       size_t most) const override;
  std::shared_ptr<const Clip> clip(const Settings& request, const std::string& key,
                                   int64_t most_frames) const override;
  std::optional<StoredLatents> latents(const Settings& request,
                                       const std::string& key) const override;

 private:
  /// A folder as the job names it, and as it lies on this machine.
  struct Folder {
    std::filesystem::path place;
    std::filesystem::path path;
  };

  Folder folder_of(const std::string& part) const;
  Settings read_config(const std::string& component) const;

  std::filesystem::path place_;
  std::filesystem::path path_;
  const Registry* registry_;
  Phases phases_;
  nlohmann::json index_;
  std::map<std::string, Folder> controlnets_;
  // Each request and each sibling pipeline asks for these again.
  mutable std::map<std::string, Settings> configs_;
  mutable std::map<std::string, std::shared_ptr<const Tokenizer>> tokenizers_;
};

}  // namespace weft
