#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "framework/plugins/registry.h"

namespace weft {

/// A model in diffusers' layout: model_index.json, and a folder for each part that it names.
class ModelFolder : public ModelInfo {
 public:
  ModelFolder(std::filesystem::path path, const Registry& registry);

  const std::filesystem::path& path() const { return path_; }
  /// The folder's own name, which unlike its path may go into a picture's metadata.
  std::string name() const;
  std::string index_file() const { return path_ / "model_index.json"; }
  std::string pipeline_class() const;
  std::string class_of(const std::string& part) const;

  Settings index() const override;
  bool has(const std::string& component) const override;
  Settings config(const std::string& component) const override;
  std::shared_ptr<const Tokenizer> tokenizer(const std::string& name) const override;

 private:
  std::filesystem::path path_;
  const Registry* registry_;
  nlohmann::json index_;
};

}  // namespace weft
