#pragma once

#include <map>
#include <string>
#include <vector>

namespace weft {

/// The path and the query that a request asks for.
struct Target {
  explicit Target(const std::string& text);

  /// In a pattern, * stands for one name.
  bool fits(const std::string& pattern) const;
  std::string parameter(const std::string& name, const std::string& fallback) const {
    return query.contains(name) ? query.at(name) : fallback;
  }

  std::string path;
  std::vector<std::string> names;  // of the path, unescaped
  std::map<std::string, std::string> query;
};

}  // namespace weft
