#pragma once

#include <filesystem>
#include <list>
#include <optional>

#include "framework/weights/safetensors.h"
#include "framework/weights/tensor_source.h"

namespace weft {

/// The safetensors file, or the shards, in a component's folder.
class Checkpoint : public TensorSource {
 public:
  explicit Checkpoint(const std::filesystem::path& folder);
  /// The folder's index of shards or its single file, if it has either.
  static std::optional<std::filesystem::path> find(const std::filesystem::path& folder);

  const std::list<SafetensorsFile>& files() const { return files_; }

  Tensor read(const std::string& name, at::IntArrayRef shape) override;
  bool contains(const std::string& path) const override;
  void leave_unused(const std::string& path) override;
  void refuse_leftovers() const override;

 private:
  struct Stored {
    const SafetensorsFile* file;
    bool accounted_for = false;
  };

  void add_file(const std::filesystem::path& path);

  std::filesystem::path path_;
  std::list<SafetensorsFile> files_;
  std::map<std::string, Stored> tensors_;
};

}  // namespace weft
