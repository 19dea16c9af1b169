#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "framework/weights/renaming.h"
#include "framework/weights/tensor_file.h"
#include "framework/weights/tensor_source.h"

namespace weft {

/// One file, or the file or the shards in a component's folder.
std::vector<TensorFile> open_weight_files(const std::filesystem::path& place);

/// A component's files, as the tensors that diffusers would have.
class Checkpoint : public TensorSource {
 public:
  /// Takes the names as they are.
  explicit Checkpoint(const std::filesystem::path& place);
  /// Takes the names as they are or as the table says, and under any of its prefixes, whichever
  /// `rehearse` accepts. If it accepts none, the error is that of the one that got furthest.
  void fit(const NameTable& table, const std::function<void()>& rehearse);
  /// The folder's index of shards or its single file, if it has either.
  static std::optional<std::filesystem::path> find(const std::filesystem::path& folder);

  StoredRows read(const std::string& name, at::IntArrayRef shape) override;
  bool contains(const std::string& path) const override;
  void leave_unused(const std::string& path) override;
  void refuse_leftovers() const override;

 private:
  struct Stored {
    const TensorFile* file;
    std::string name;
    std::string scale;  // empty if it has none
    RowShare share;
    bool accounted_for = false;
  };

  void name_tensors(const std::string& prefix, const std::vector<Rename>& renames);
  void add(const TensorFile& file, const std::string& stored, const OwnName& own);

  std::filesystem::path path_;
  std::vector<TensorFile> files_;
  std::map<std::string, Stored> tensors_;
};

}  // namespace weft
