#include "framework/server/form.h"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <optional>

#include "weft/error.h"

namespace weft {
namespace {

using nlohmann::json;

constexpr int kDeepest = 8;
constexpr int kMostValues = 10'000;
constexpr size_t kLongestPartHeader = 2048;

/// Keeps a body from making a table that is too deep to walk, or many times its own size.
class Allowance {
 public:
  void spend(int64_t depth) {
    if (depth > kDeepest || ++values_ > kMostValues) {
      throw InputError("expected at most ", kMostValues, " values, at most ", kDeepest, " deep");
    }
  }

  /// What is not JSON gives a discarded value.
  json parse(std::string_view text) {
    const auto count = [this](int depth, json::parse_event_t /*event*/, json& /*value*/) {
      spend(depth);
      return true;
    };
    return json::parse(text, count, /*allow_exceptions=*/false);
  }

 private:
  int values_ = 0;
};

/// Of a header such as `form-data; name="image"; filename="a.png"`.
std::optional<std::string> parameter(std::string_view header, const std::string& name) {
  for (size_t at = header.find(';'); at != std::string::npos; at = header.find(';', at + 1)) {
    std::string rest = boost::trim_left_copy(std::string(header.substr(at + 1)));
    if (boost::istarts_with(rest, name + "=")) {
      rest.erase(0, name.size() + 1);
      return rest.starts_with('"') ? rest.substr(1, rest.find('"', 1) - 1)
                                   : rest.substr(0, rest.find_first_of("; \r"));
    }
  }
  return std::nullopt;
}

/// A form has no types. These stay text even where they read as a number.
bool is_text(const std::string& name) {
  return name.starts_with("prompt") || name.starts_with("negative_prompt") ||
         name.ends_with("[name]") || name == "model" || name == "user" || name == "request_id";
}

json value_of(const std::string& name, std::string_view text, Allowance& allowance) {
  try {
    std::ignore = json({name, text}).dump();
  } catch (const json::type_error&) {
    throw InputError("a field of the form is not UTF-8 text");
  }
  json typed = is_text(name) ? json(text) : allowance.parse(text);
  return typed.is_discarded() ? json(text) : typed;
}

/// Where a field belongs: `cache[method]` in a table, `image[]` at the end of a list, and
/// `lora[][scale]` in the list's first table that has no `scale` yet.
json& place_of(const std::string& name, json& fields, Allowance& allowance) {
  std::vector<std::string> steps;
  boost::split(steps, boost::erase_all_copy(name, "]"), boost::is_any_of("["));
  allowance.spend(std::ssize(steps));
  json* node = &fields;
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    if (!node->is_null() && !(step->empty() ? node->is_array() : node->is_object())) {
      throw InputError(name, ": does not fit the fields before it");
    }
    if (!step->empty()) {
      node = &(*node)[*step];
      continue;
    }
    const auto has_room = [&](const json& item) {
      return step + 1 != steps.end() && item.is_object() && !item.contains(step[1]);
    };
    const auto item = std::find_if(node->begin(), node->end(), has_room);
    node = item != node->end() ? &*item : &node->emplace_back();
  }
  if (!node->is_null()) {
    throw InputError(name, ": is given twice; the items of a list are called ", name, "[]");
  }
  return *node;
}

void add_part(std::string_view part, json& fields, Allowance& allowance) {
  const size_t gap = part.substr(0, kLongestPartHeader).find("\r\n\r\n");
  const std::string_view header = part.substr(0, gap);
  if (gap == std::string::npos) {
    throw InputError("expected a header of at most ", kLongestPartHeader,
                     " bytes in each part of the form");
  }
  const auto name = parameter(header, "name");
  if (!name) {
    throw InputError("a part of the form has no name");
  }
  const std::string_view content = part.substr(gap + 4);
  json value = parameter(header, "filename")
                   ? json::binary(std::vector<uint8_t>(content.begin(), content.end()))
                   : value_of(*name, content, allowance);
  place_of(*name, fields, allowance) = std::move(value);
}

json read_form(const std::string& boundary, std::string_view body, Allowance& allowance) {
  const std::string divider = "\r\n--" + boundary;
  const auto find = [&](std::string_view text) {  // memmem takes linear time on any input
    const void* found = memmem(body.data(), body.size(), text.data(), text.size());
    if (boundary.empty() || found == nullptr) {
      throw InputError("the form does not end with the boundary that Content-Type names");
    }
    return static_cast<const char*>(found) - body.data();
  };
  json fields = json::object();
  body.remove_prefix(find(divider.substr(2)) + divider.size() - 2);
  while (!body.starts_with("--")) {
    const size_t end = find(divider);
    add_part(body.substr(0, end), fields, allowance);
    body.remove_prefix(end + divider.size());
  }
  return fields;
}

}  // namespace

json read_fields(const std::string& content_type, std::string_view body) {
  Allowance allowance;
  if (boost::istarts_with(content_type, "multipart/form-data")) {
    return read_form(parameter(content_type, "boundary").value_or(""), body, allowance);
  }
  // A page can send other types to any site without asking its leave.
  if (!boost::istarts_with(content_type, "application/json")) {
    throw InputError("expected a Content-Type of application/json or multipart/form-data");
  }
  json fields = allowance.parse(body);
  if (!fields.is_object()) {
    throw InputError("the body is not a JSON object");
  }
  return fields;
}

}  // namespace weft
