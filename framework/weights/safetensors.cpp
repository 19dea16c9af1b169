#include "framework/weights/safetensors.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <c10/util/accumulate.h>
#include <c10/util/safe_numerics.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "weft/error.h"

namespace weft {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kLargestHeader = 100'000'000;  // the format's own limit

const std::map<std::string, at::ScalarType>& float_formats() {
  static const std::map<std::string, at::ScalarType> formats = {
      {"F64", at::kDouble}, {"F32", at::kFloat}, {"BF16", at::kBFloat16}, {"F16", at::kHalf}};
  return formats;
}

}  // namespace

SafetensorsFile::SafetensorsFile(std::filesystem::path path)
    : path_(std::move(path)), file_(std::make_shared<MappedFile>(path_)) {
  try {
    read_header();
  } catch (const nlohmann::json::exception& error) {
    throw InputError(path_.string(), ": its safetensors header is damaged: ", error.what());
  }
}

void SafetensorsFile::read_header() {
  const std::string_view bytes = file_->bytes();
  if (bytes.starts_with("version https://git-lfs")) {
    throw InputError(path_.string(),
                     ": a Git LFS pointer in place of the weights; run git lfs pull");
  }
  uint64_t header_size = 0;
  bytes.copy(reinterpret_cast<char*>(&header_size), sizeof header_size);
  if (header_size > kLargestHeader) {
    throw InputError(path_.string(), ": not a safetensors file: its header would be ", header_size,
                     " bytes, and the limit is ", kLargestHeader);
  }
  const auto require_length = [&](uint64_t start, uint64_t length, const std::string& part) {
    if (start > bytes.size() || length > bytes.size() - start) {
      throw InputError(path_.string(), ": truncated: ", part, " ends at byte ", start + length,
                       ", but the file has ", bytes.size());
    }
  };
  require_length(sizeof header_size, header_size, "the header");
  const uint64_t data_start = sizeof header_size + header_size;

  const auto header = nlohmann::json::parse(bytes.substr(sizeof header_size, header_size));
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") {
      metadata_ = item.value().is_null() ? Metadata() : item.value().get<Metadata>();
      continue;
    }
    const auto [begin, end] = item.value().at("data_offsets").get<std::array<uint64_t, 2>>();
    require_length(data_start, std::max(begin, end), "tensor " + item.key());
    entries_[item.key()] = {item.value().at("dtype"), item.value().at("shape"),
                            bytes.substr(data_start + begin, end - std::min(begin, end))};
  }
}

Tensor SafetensorsFile::read(const std::string& name) const {
  const Entry& entry = entries_.at(name);
  const auto format = float_formats().find(entry.dtype);
  if (format == float_formats().end()) {
    throw InputError(path_.string(), ": tensor ", name, " is stored as ", entry.dtype,
                     "; expected F32, BF16, F16 or F64");
  }
  const size_t item_size = at::elementSize(format->second);
  uint64_t count = 0;
  if (c10::safe_multiplies_u64(entry.shape, &count) || count > entry.bytes.size() ||
      count * item_size != entry.bytes.size()) {
    throw InputError(path_.string(), ": tensor ", name, " is ", entry.dtype, " ",
                     at::IntArrayRef(entry.shape), ", which does not fit its ", entry.bytes.size(),
                     " bytes");
  }
  if (reinterpret_cast<uintptr_t>(entry.bytes.data()) % item_size != 0) {
    // Old writers did not pad the header.
    Tensor aligned = at::empty(entry.shape, format->second);
    std::memcpy(aligned.data_ptr(), entry.bytes.data(), entry.bytes.size());
    MappedFile::forget(entry.bytes);
    return aligned;
  }
  return at::from_blob(
      const_cast<char*>(entry.bytes.data()), entry.shape,
      [mapping = file_, bytes = entry.bytes](void* /*data*/) { MappedFile::forget(bytes); },
      format->second);
}

std::string encode_safetensors_header(const std::map<std::string, TensorLayout>& layouts,
                                      const Metadata& metadata) {
  nlohmann::json header = {{"__metadata__", metadata}};
  size_t end = 0;
  for (const auto& named : layouts) {
    const TensorLayout& layout = named.second;
    const auto format = std::ranges::find_if(
        float_formats(), [&](const auto& each) { return each.second == layout.dtype; });
    TORCH_CHECK(format != float_formats().end(), "cannot save ", layout.dtype);
    const size_t begin = end;
    end += c10::multiply_integers(layout.shape) * at::elementSize(layout.dtype);
    header[named.first] = {
        {"dtype", format->first}, {"shape", layout.shape}, {"data_offsets", {begin, end}}};
  }
  std::string text = header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t header_size = text.size();
  return std::string(reinterpret_cast<const char*>(&header_size), sizeof header_size) + text;
}

std::string_view bytes_of(const Tensor& tensor) {
  TORCH_CHECK(tensor.is_cpu() && tensor.is_contiguous(), "expected a contiguous host tensor");
  return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

std::string encode_safetensors(const NamedTensors& tensors, const Metadata& metadata) {
  std::map<std::string, TensorLayout> layouts;
  for (const auto& [name, tensor] : tensors) {
    layouts[name] = {tensor.scalar_type(), tensor.sizes().vec()};
  }
  std::string bytes = encode_safetensors_header(layouts, metadata);
  for (const auto& [name, tensor] : tensors) {
    bytes += bytes_of(tensor.contiguous());
  }
  return bytes;
}

}  // namespace weft
