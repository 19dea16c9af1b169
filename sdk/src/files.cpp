#include "weft/files.h"

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "weft/error.h"

namespace weft {
namespace {

/// Python writes Infinity, which JSON lacks, into some schedulers' configs.
std::string with_finite_numbers(std::string text) {
  constexpr std::string_view kInfinity = "Infinity";
  constexpr std::string_view kLargest = "1.79e308";  // as long
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && text[i] == 'I' &&
               std::string_view(text).substr(i).starts_with(kInfinity)) {
      text.replace(i, kInfinity.size(), kLargest);
    }
  }
  return text;
}

}  // namespace

std::string read_file(const std::filesystem::path& file) {
  constexpr size_t kLimitMiB = 256;
  std::ifstream stream(file, std::ios::binary);
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (stream.read(chunk.data(), chunk.size()).gcount() > 0) {
    bytes.append(chunk.data(), stream.gcount());
    if (bytes.size() > kLimitMiB << 20) {
      throw InputError(file.string(), ": larger than the limit of ", kLimitMiB, " MiB");
    }
  }
  if (!stream.eof()) {
    throw InputError(file.string(), ": cannot be read: ", std::strerror(errno));
  }
  return bytes;
}

nlohmann::json read_json(const std::filesystem::path& file) {
  nlohmann::json document;
  try {
    document = nlohmann::json::parse(with_finite_numbers(read_file(file)));
  } catch (const nlohmann::json::exception& error) {
    throw InputError(file.string(), ": not valid JSON: ", error.what());
  }
  if (!document.is_object()) {
    throw InputError(file.string(), ": expected a JSON object, found ", document.type_name());
  }
  return document;
}

}  // namespace weft
