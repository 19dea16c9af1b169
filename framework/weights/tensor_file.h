#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "framework/system/mapped_file.h"
#include "framework/weights/stored_rows.h"
#include "weft/error.h"

namespace weft {

using Metadata = std::map<std::string, std::string>;

/// A mapped file of tensors whose header has been checked against its length.
class TensorFile {
 public:
  struct Entry {
    std::string dtype;  // "BF16", "F8_E4M3", "Q8_0"
    std::vector<int64_t> shape;
    std::string_view bytes;
  };

  const std::filesystem::path& path() const { return path_; }
  const std::map<std::string, Entry>& entries() const { return entries_; }
  const Metadata& metadata() const { return metadata_; }

  /// A read-only view. Its pages leave memory when it is dropped. `scale` names a tensor that
  /// multiplies all the values, or each row.
  StoredRows rows(const std::string& name, const std::string& scale = "") const;
  /// The same as floating-point values, in the tensor's shape.
  Tensor read(const std::string& name) const {
    return rows(name).values().view(entries_.at(name).shape);
  }

  template <class... Parts>
  InputError error(const std::string& tensor, const Parts&... problem) const {
    return InputError(path_.string(), ": tensor ", tensor, problem...);
  }

 protected:
  explicit TensorFile(std::filesystem::path path)
      : path_(std::move(path)), file_(std::make_shared<MappedFile>(path_)) {}

  std::string_view contents() const { return file_->bytes(); }
  /// Throws if the file ends before this `part` of it.
  std::string_view span(uint64_t start, uint64_t length, const std::string& part) const;
  void add(const std::string& name, Entry entry);
  void set_metadata(Metadata metadata) { metadata_ = std::move(metadata); }
  /// Throws if the format is not one that can be read, or the shape cannot be in it.
  uint64_t size_of(const std::string& name, const Entry& entry) const;

 private:
  Tensor view(std::string_view bytes, at::ScalarType dtype) const;
  Tensor row_scales(const std::string& name, int64_t height) const;

  std::filesystem::path path_;
  std::shared_ptr<MappedFile> file_;
  std::map<std::string, Entry> entries_;
  Metadata metadata_;
};

/// The name that files have for a format that is not packed.
std::string stored_name_of(at::ScalarType dtype);

/// Whether two shapes differ only by axes of length one.
bool are_alike(at::IntArrayRef one, at::IntArrayRef other);

}  // namespace weft
