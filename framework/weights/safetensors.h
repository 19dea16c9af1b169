#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "framework/weights/mapped_file.h"
#include "weft/tensor.h"

namespace weft {

using Metadata = std::map<std::string, std::string>;

/// A mapped safetensors file whose header has been checked against its length.
class SafetensorsFile {
 public:
  struct Entry {
    std::string dtype;
    std::vector<int64_t> shape;
    std::string_view bytes;
  };

  explicit SafetensorsFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  const std::map<std::string, Entry>& entries() const { return entries_; }
  const Metadata& metadata() const { return metadata_; }
  /// A read-only view of floating-point values. Its pages leave memory when it is dropped.
  Tensor read(const std::string& name) const;

 private:
  void read_header();

  std::filesystem::path path_;
  std::shared_ptr<MappedFile> file_;
  std::map<std::string, Entry> entries_;
  Metadata metadata_;
};

struct TensorLayout {
  at::ScalarType dtype;
  std::vector<int64_t> shape;
};

/// What comes before the values, which follow in the order of the tensors' names.
std::string encode_safetensors_header(const std::map<std::string, TensorLayout>& layouts,
                                      const Metadata& metadata);
/// The memory of a contiguous host tensor.
std::string_view bytes_of(const Tensor& tensor);
/// The bytes of a safetensors file that holds these host tensors.
std::string encode_safetensors(const NamedTensors& tensors, const Metadata& metadata);

}  // namespace weft
