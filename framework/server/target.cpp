#include "framework/server/target.h"

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <charconv>

namespace weft {

namespace {

std::vector<std::string> split(const std::string& text, const char* mark) {
  std::vector<std::string> parts;
  return boost::split(parts, text, boost::is_any_of(mark));
}

std::string unescaped(const std::string& name) {
  std::string text;
  for (size_t at = 0; at < name.size(); ++at) {
    auto letter = static_cast<uint8_t>(name[at]);
    if (letter == '%' && at + 2 < name.size()) {
      std::from_chars(&name[at + 1], &name[at + 3], letter, 16);
      at += 2;
    }
    text += static_cast<char>(letter);
  }
  return text;
}

}  // namespace

Target::Target(const std::string& text) {
  const std::vector<std::string> halves = split(text, "?");
  path = halves.front();
  std::ranges::transform(split(path, "/"), std::back_inserter(names), unescaped);
  for (const std::string& pair : split(halves.size() > 1 ? halves[1] : "", "&")) {
    query[pair.substr(0, pair.find('='))] = unescaped(pair.substr(pair.find('=') + 1));
  }
}

bool Target::fits(const std::string& pattern) const {
  return std::ranges::equal(names, split(pattern, "/"), [](const auto& name, const auto& wanted) {
    return wanted == "*" || name == wanted;
  });
}

}  // namespace weft
