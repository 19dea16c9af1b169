#include "framework/weights/safetensors.h"

#include <c10/util/accumulate.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "framework/system/text.h"
#include "weft/files.h"

namespace weft {

SafetensorsFile::SafetensorsFile(std::filesystem::path file) : TensorFile(std::move(file)) {
  try {
    read_header();
  } catch (const nlohmann::json::exception& error) {
    throw InputError(path().string(), ": its safetensors header is damaged: ", error.what());
  }
}

void SafetensorsFile::read_header() {
  constexpr uint64_t kLargestHeader = 100'000'000;  // the format's own limit
  constexpr int64_t kMostValues = 1'000'000;        // about 100,000 tensors
  if (contents().starts_with("version https://git-lfs")) {
    throw InputError(path().string(),
                     ": a Git LFS pointer in place of the weights; run git lfs pull");
  }
  uint64_t header_size = 0;
  contents().copy(reinterpret_cast<char*>(&header_size), sizeof header_size);
  if (header_size > kLargestHeader) {
    throw InputError(path().string(), ": not a safetensors file: its header would be ", header_size,
                     " bytes, and the limit is ", kLargestHeader);
  }
  const std::string_view text = span(sizeof header_size, header_size, "the header");
  require_modest_json(text, path().string() + ": its header", kMostValues);
  const auto header = nlohmann::json::parse(text);
  const uint64_t data_start = sizeof header_size + header_size;
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") {
      set_metadata(item.value().is_null() ? Metadata() : item.value().get<Metadata>());
      continue;
    }
    const auto [begin, end] = item.value().at("data_offsets").get<std::array<uint64_t, 2>>();
    const std::string_view data = span(data_start, std::max(begin, end), "tensor " + item.key());
    add(item.key(), {item.value().at("dtype"), item.value().at("shape"), data.substr(begin)});
  }
}

std::string encode_safetensors_header(const std::map<std::string, TensorLayout>& layouts,
                                      const Metadata& metadata) {
  nlohmann::json header = {{"__metadata__", metadata}};
  size_t end = 0;
  for (const auto& [name, layout] : layouts) {
    const size_t begin = end;
    end += c10::multiply_integers(layout.shape) * at::elementSize(layout.dtype);
    header[name] = {{"dtype", stored_name_of(layout.dtype)},
                    {"shape", layout.shape},
                    {"data_offsets", {begin, end}}};
  }
  std::string text = json_text(header);
  text.resize(round_up(std::ssize(text), 8), ' ');
  const uint64_t header_size = text.size();
  return std::string(reinterpret_cast<const char*>(&header_size), sizeof header_size) + text;
}

std::string_view bytes_of(const Tensor& tensor) {
  TORCH_CHECK(tensor.is_cpu() && tensor.is_contiguous(), "expected a contiguous host tensor");
  return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

}  // namespace weft
