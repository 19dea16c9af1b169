#include "framework/job/toml_text.h"

#include <toml++/toml.h>

#include "weft/error.h"
#include "weft/files.h"

namespace weft {

namespace {

using nlohmann::json;

/// The length of the comment or the quoted text at the start, if there is one.
size_t inert_length(std::string_view text) {
  const char mark = text.front();
  if (mark == '#') {
    return std::min(text.find('\n'), text.size());
  }
  if (mark != '"' && mark != '\'') {
    return 0;
  }
  const std::string fence(text.starts_with(std::string(3, mark)) ? 3 : 1, mark);
  size_t end = fence.size();
  while (end < text.size() && !text.substr(end).starts_with(fence)) {
    end += mark == '"' && text[end] == '\\' ? 2 : 1;
  }
  return std::min(text.find_first_not_of(mark, end), text.size());
}

/// toml++ limits neither, and would run out of stack or of memory.
void require_modest_toml(std::string_view text, const std::string& origin) {
  constexpr int64_t kMostValues = 1'000'000;
  for (int64_t parts = 1, values = 0; !text.empty();
       text.remove_prefix(std::max(inert_length(text), 1UZ))) {
    const char mark = text.front();
    parts = mark == '.' ? parts + 1 : std::string_view("=,\n").contains(mark) ? 1 : parts;
    values += std::string_view("=,[.").contains(mark) ? 1 : 0;
    if (parts > kMostKeyParts || values > kMostValues) {
      throw InputError(origin, ": expected at most ", kMostValues, " values, and keys of at most ",
                       kMostKeyParts, " parts");
    }
  }
}

json to_json(const toml::node& node) {
  return node.visit([]<class Node>(const Node& value) -> json {
    if constexpr (toml::is_table<Node>) {
      json table = json::object();
      for (const auto& [key, item] : value) {
        table[std::string(key.str())] = to_json(item);
      }
      return table;
    } else if constexpr (toml::is_array<Node>) {
      json list = json::array();
      std::ranges::transform(value, std::back_inserter(list), to_json);
      return list;
    } else if constexpr (toml::is_date<Node> || toml::is_time<Node> || toml::is_date_time<Node>) {
      return concat(*value);
    } else {
      return *value;
    }
  });
}

}  // namespace

json read_toml(const std::filesystem::path& file) {
  constexpr size_t kMostMiB = 64;
  const std::string text = read_file(file, kMostMiB);
  require_modest_toml(text, file);
  try {
    return to_json(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw InputError(file.string(), ":", error.source().begin.line, ":",
                     error.source().begin.column, ": not valid TOML: ", error.description());
  }
}

json toml_value_or_text(const std::string& text) {
  try {
    require_modest_toml(text, "");
    const toml::table table = toml::parse("value = " + text);
    return table.size() == 1 ? to_json(*table.get("value")) : json(text);
  } catch (const std::runtime_error&) {
    return text;
  }
}

}  // namespace weft
