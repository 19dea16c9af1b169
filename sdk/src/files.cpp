#include "weft/files.h"

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "weft/error.h"

namespace weft {
namespace {

/// Gives the place of each byte of JSON that is not within quotes.
template <class Visit>
void for_each_unquoted(std::string_view text, Visit visit) {
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted) {
      visit(i);
    }
  }
}

/// Python writes Infinity, which JSON lacks, into some schedulers' configs.
std::string with_finite_numbers(std::string text) {
  constexpr std::string_view kInfinity = "Infinity";
  constexpr std::string_view kLargest = "1.79e308";  // as long
  for_each_unquoted(text, [&](size_t i) {
    if (text[i] == 'I' && std::string_view(text).substr(i).starts_with(kInfinity)) {
      kLargest.copy(&text[i], kLargest.size());
    }
  });
  return text;
}

}  // namespace

void require_modest_json(std::string_view text, const std::string& origin, int64_t most_values) {
  constexpr int64_t kDeepest = 64;
  int64_t depth = 0;
  int64_t values = 0;
  for_each_unquoted(text, [&](size_t i) {
    const bool opens = text[i] == '[' || text[i] == '{';
    depth += opens ? 1 : text[i] == ']' || text[i] == '}' ? -1 : 0;
    values += opens || text[i] == ',' ? 1 : 0;
    if (depth > kDeepest || values > most_values) {
      throw InputError(origin, ": expected JSON of at most ", most_values, " values, at most ",
                       kDeepest, " deep");
    }
  });
}

std::string read_file(const std::filesystem::path& file, size_t most_mib) {
  const auto require_room = [&](size_t size) {
    if (size > most_mib << 20) {
      throw InputError(file.string(), ": larger than the limit of ", most_mib, " MiB");
    }
  };
  std::error_code has_no_size;  // as a pipe
  const size_t size = file_size(file, has_no_size);
  require_room(has_no_size ? 0 : size);
  std::ifstream stream(file, std::ios::binary);
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (stream.read(chunk.data(), chunk.size()).gcount() > 0) {
    require_room(bytes.size() + stream.gcount());
    bytes.append(chunk.data(), stream.gcount());
  }
  if (!stream.eof()) {
    throw InputError(file.string(), ": cannot be read: ", std::strerror(errno));
  }
  return bytes;
}

nlohmann::json read_json(const std::filesystem::path& file) {
  constexpr size_t kMostMiB = 64;
  const std::string text = with_finite_numbers(read_file(file, kMostMiB));
  require_modest_json(text, file);
  nlohmann::json document;
  try {
    document = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    throw InputError(file.string(), ": not valid JSON: ", error.what());
  }
  if (!document.is_object()) {
    throw InputError(file.string(), ": expected a JSON object, found ", document.type_name());
  }
  return document;
}

}  // namespace weft
