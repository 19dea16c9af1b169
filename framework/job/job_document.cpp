#include "framework/job/job_document.h"

#include <algorithm>
#include <random>

#include "framework/hub/address.h"
#include "framework/job/input_keys.h"
#include "framework/job/toml_text.h"
#include "framework/system/environment.h"
#include "framework/system/text.h"
#include "weft/error.h"

namespace weft {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::array kLocalKeys = {std::pair("model", "path"), std::pair("model", "controlnet"),
                                   std::pair("model", "files"), std::pair("parallel", "threads")};

void erase_key(json& tables, const char* table, const char* key) {
  if (tables.contains(table) && tables[table].is_object()) {
    tables[table].erase(key);
  }
}

/// Follows `rest`, the part of `key` that lies below `node`.
void assign(json& node, std::string_view rest, const json& value, const std::string& key) {
  const size_t dot = rest.find('.');
  const std::string_view name = rest.substr(0, dot);
  json* child = nullptr;
  if (node.is_array()) {
    const auto index = number_in<size_t>(name);
    if (!index) {
      for (json& item : node) {
        assign(item, rest, value, key);
      }
      return;
    }
    if (*index >= node.size()) {
      throw InputError("--set ", key, ": there are ", node.size(), " items, counted from 0");
    }
    child = &node[*index];
  } else if (node.is_object() || node.is_null()) {
    child = &node[std::string(name)];
  } else {
    throw InputError("--set ", key, ": what comes before ", name, " is not a table");
  }
  if (dot == std::string_view::npos) {
    *child = value;
  } else {
    assign(*child, rest.substr(dot + 1), value, key);
  }
}

void require_request_list(json& requests, const std::string& origin) {
  if (requests.is_object() || requests.is_null()) {
    requests = json::array({requests.is_null() ? json::object() : requests});
  }
  if (!requests.is_array() || requests.empty() ||
      !std::ranges::all_of(requests, [](const json& each) { return each.is_object(); })) {
    throw InputError(origin, ": request: expected a [request] table, or [[request]] tables");
  }
}

void visit_requests(json& tables, const std::function<void(json& request)>& visit) {
  if (tables.contains("defaults")) {
    visit(tables["defaults"]);
  }
  std::ranges::for_each(tables["request"], visit);
}

/// The paths that may be Hugging Face ids.
void visit_places(json& tables, const std::function<void(std::string& place, Takes takes)>& visit) {
  const auto taking = [&](Takes takes) {
    return [&visit, takes](std::string& place) { visit(place, takes); };
  };
  if (tables.contains("model")) {
    visit_paths(tables["model"], "path", taking(Takes::repository));
    visit_paths(tables["model"], "controlnet", taking(Takes::repository));
    visit_paths(tables["model"], "files", taking(Takes::file));
  }
  if (tables.contains("serve") && tables["serve"].contains("adapters")) {
    for (json& listed : tables["serve"]["adapters"]) {
      json request = {{kAdaptersKey, listed}};
      visit_adapters(request, taking(Takes::either));
      listed = request[kAdaptersKey];
    }
  }
  visit_requests(tables, [&](json& request) { visit_adapters(request, taking(Takes::either)); });
}

}  // namespace

JobDocument::JobDocument() : tables_({{"request", json::array({json::object()})}}) {}

JobDocument JobDocument::from_toml(const fs::path& file) {
  JobDocument document;
  document.file_ = file;
  document.tables_ = read_toml(file);
  require_request_list(document.tables_["request"], file);
  document.resolve_paths(fs::absolute(file).parent_path());
  return document;
}

void JobDocument::set(const std::string& key, const json& value) {
  try {
    std::ignore = json({key, value}).dump();
  } catch (const json::type_error&) {
    throw InputError("the value given for ", key, " is not UTF-8 text");
  }
  if (std::ranges::count(key, '.') >= kMostKeyParts) {
    throw InputError("--set: expected a key of at most ", kMostKeyParts, " parts");
  }
  assign(tables_, key, value, key);
  require_request_list(tables_["request"], "--set " + key);
  resolve_paths(fs::current_path());
}

void JobDocument::set(const std::string& assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw InputError("--set ", assignment, ": expected KEY=VALUE, such as parallel.ranks=2");
  }
  set(assignment.substr(0, equals), toml_value_or_text(assignment.substr(equals + 1)));
}

void JobDocument::resolve_paths(const fs::path& base) {
  const auto resolve = [&](std::string& path) { path = base / with_home(path); };
  visit_requests(tables_, [&](json& request) {
    visit_paths(request, "output", resolve);
    visit_inputs(request, resolve);
  });
  visit_places(tables_, [&](std::string& place, Takes takes) {
    if (means_hub(place, takes, base)) {
      place.insert(0, kHubScheme);
    } else if (!is_on_hub(place)) {
      resolve(place);
    }
  });
}

bool JobDocument::names_hub() const {
  bool found = false;
  json tables = tables_;
  visit_places(tables,
               [&](const std::string& place, Takes /*takes*/) { found |= is_on_hub(place); });
  return found;
}

void JobDocument::drop_requests() {
  tables_.erase("defaults");
  tables_.update(JobDocument().tables_);
}

void JobDocument::drop_caches() {
  tables_.erase("cache");
  erase_key(tables_, "defaults", "cache");
  for (json& request : tables_["request"]) {
    request.erase("cache");
  }
}

void JobDocument::choose_seeds() {
  if (tables_.contains("defaults") && tables_["defaults"].contains("seed")) {
    return;
  }
  std::random_device entropy;
  for (json& request : tables_["request"]) {
    request.emplace("seed", entropy());
  }
}

json JobDocument::save() const { return {{"tables", tables_}, {"file", file_.string()}}; }

JobDocument JobDocument::restore(const json& saved) {
  JobDocument document;
  document.tables_ = saved["tables"];
  document.file_ = saved["file"].get<std::string>();
  return document;
}

void JobDocument::keep_local_keys_of(const JobDocument& own) {
  for (const auto& [table, key] : kLocalKeys) {
    if (own.tables_.contains(table) && own.tables_[table].contains(key)) {
      tables_[table][key] = own.tables_[table][key];
    } else {
      erase_key(tables_, table, key);
    }
  }
}

json JobDocument::shared_tables() const {
  json tables = tables_;
  for (const auto& [table, key] : kLocalKeys) {
    erase_key(tables, table, key);
  }
  erase_key(tables, "defaults", "output");
  for (json& request : tables["request"]) {
    request.erase("output");
  }
  return tables;
}

}  // namespace weft
